package restapi

import (
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
)

// levelSeparator joins a namespace's levels in a URL.
const levelSeparator = "\x1f"

// A kind is what a name is of, as messages spell it.
type kind string

const (
	aNamespace kind = "Namespace"
	aTable     kind = "Table"
	aView      kind = "View"
)

// A subject is what a request is about. Its name has only a namespace if it is about
// that, or about the tables or views in it.
type subject struct {
	kind kind
	name catalog.Ident
}

// String spells the name as Java's messages do, without quotes.
func (s subject) String() string {
	if s.name.Table == "" {
		return s.name.Namespace
	}
	return s.name.Namespace + "." + s.name.Table
}

// logged spells the name for the log, where it must have only one meaning.
func (s subject) logged() string {
	if s.name.Table == "" {
		return s.name.Namespace
	}
	return s.name.String()
}

// An identifier is a name as the protocol has it.
type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

func levels(namespace string) []string { return strings.Split(namespace, ".") }

// fresh reads a name that is to be given. The catalog's database joins levels with
// dots, so a level that held one would be two levels, with the rights to those.
func (id identifier) fresh(k kind) (subject, error) {
	s := subject{k, catalog.Ident{Namespace: strings.Join(id.Namespace, "."), Table: id.Name}}
	if i := slices.IndexFunc(id.Namespace, func(level string) bool { return strings.Contains(level, ".") }); i >= 0 {
		return s, badRequest("Namespace level %.300q has a dot, which this catalog keeps for separating levels", id.Namespace[i])
	}
	if k == aNamespace {
		return s, catalog.CheckNamespace(s.name.Namespace)
	}
	return s, s.name.Check()
}

// existing reads a name that is to be looked up. One that could not be given is missing.
func (id identifier) existing(k kind) (subject, error) {
	checked := k
	if id.Name == "" {
		checked = aNamespace
	}
	s, err := id.fresh(checked)
	if s.kind = k; err != nil {
		return s, s.missing()
	}
	return s, nil
}

// named reads the name of a table or view from a body.
func (id identifier) named(k kind) (subject, error) {
	if id.Name == "" {
		return subject{}, badRequest("An identifier needs a namespace and a name")
	}
	return id.existing(k)
}
