package glue

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lakekit/lakekit/catalog"
)

const maxNameBytes = 255

// checkAddressable refuses a name that Glue would not store as it is. Glue folds
// case, so two spellings would otherwise be one table.
func checkAddressable(names ...string) error {
	for _, name := range names {
		if name == "" || len(name) > maxNameBytes || !utf8.ValidString(name) ||
			name != strings.ToLower(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("%w %q: a name in Glue is 1 to %d bytes of lower-case text", catalog.ErrName, name, maxNameBytes)
		}
	}
	return nil
}

// checkNewName refuses to make what Spark and Athena could not open by default.
func (s *store) checkNewName(name string) error {
	plain := strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	if err := checkAddressable(name); err != nil || plain || s.anyName {
		return err
	}
	return fmt.Errorf("%w %q: a new name in Glue has only a-z, 0-9 and _, unless glue.skip-name-validation is true", catalog.ErrName, name)
}

func (s *store) checkNewNamespace(namespace string) error {
	if strings.Contains(namespace, ".") {
		return fmt.Errorf("%w %q: namespaces in Glue do not nest", catalog.ErrName, namespace)
	}
	return s.checkNewName(namespace)
}
