package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lakekit/lakekit/internal/lex"
)

// maxNameLength is the width of the name columns that all engines share.
const maxNameLength = 255

// ErrName reports text that cannot name a table or namespace.
var ErrName = errors.New("invalid name")

// An Ident names a table.
type Ident struct {
	Namespace string // with dots between its levels
	Table     string
}

// ParseIdent reads "namespace.table". The last dot ends the namespace, so a
// table name that has a dot goes in double quotes: sales."2026.q1".
func ParseIdent(text string) (Ident, error) {
	parts := strings.Split(text, ".")
	if strings.Contains(text, `"`) {
		tokens := lex.New(text)
		parts = tokens.Path()
		if err := tokens.End(); err != nil {
			return Ident{}, fmt.Errorf("%w %q: %w", ErrName, text, err)
		}
	}
	last := len(parts) - 1
	if last < 1 {
		return Ident{}, fmt.Errorf("%w %q: a table is named as namespace.table", ErrName, text)
	}
	name := Ident{strings.Join(parts[:last], "."), parts[last]}
	return name, name.Check()
}

// String returns the name as [ParseIdent] reads it.
func (n Ident) String() string {
	if !strings.ContainsAny(n.Table, `."`) && !strings.Contains(n.Namespace, `"`) {
		return n.Namespace + "." + n.Table
	}
	parts := append(strings.Split(n.Namespace, "."), n.Table)
	for i, part := range parts {
		parts[i] = lex.QuoteName(part)
	}
	return strings.Join(parts, ".")
}

// Check fails with [ErrName] unless a new table can have the name.
func (n Ident) Check() error {
	if err := CheckNamespace(n.Namespace); err != nil {
		return err
	}
	return checkName("table", n.Table)
}

// CheckNamespace fails with [ErrName] unless a new namespace can have the name.
func CheckNamespace(namespace string) error {
	if slices.Contains(strings.Split(namespace, "."), "") {
		return fmt.Errorf("%w: namespace %q has an empty part", ErrName, namespace)
	}
	return checkName("namespace", namespace)
}

func checkName(what, name string) error {
	switch length := utf8.RuneCountInString(name); {
	case length == 0 || length > maxNameLength:
		return fmt.Errorf("%w: a %s name has 1 to %d characters, not %d", ErrName, what, maxNameLength, length)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("%w: %s %q has a control character, or is not UTF-8", ErrName, what, name)
	}
	return nil
}
