package catalog

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/storage"
)

// NamespaceFolder returns the folder of a warehouse in which a namespace's new tables
// and views go. Each has its own, since rights to files are given by folder.
func NamespaceFolder(warehouse, namespace string) string {
	folder := folderName(namespace)
	// Only a folder with a hash has "--", so no name can spell another's.
	if folder != namespace || strings.Contains(folder, "--") {
		sum := sha256.Sum256([]byte(namespace))
		folder = fmt.Sprintf("%s--%x", folder, sum[:8])
	}
	return storage.Join(warehouse, folder)
}

// NewFolder picks a location below parent for a new table or view, and creates nothing.
func NewFolder(parent, name string) string {
	// A name can be renamed away and used again. If two tables then shared a
	// folder, cleaning up either would delete the other's files.
	unique := uuid.New()
	return storage.Join(parent, fmt.Sprintf("%s-%x", folderName(name), unique[:6]))
}

// folderName returns a short form of a name that is one harmless path element
// in every store and engine. Different names may share one.
func folderName(name string) string {
	const most = 64
	safe := strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) || r == '-' {
			return r
		}
		return '_'
	}, name)
	return safe[:min(len(safe), most)]
}
