package schema

import (
	"iter"
	"runtime"
	"strings"
	"sync"
	"weak"

	"github.com/apache/iceberg-go"
)

// formerNames returns, by field ID, the names that a column has had and that no
// other has taken since. It is nil for a schema without a past.
type formerNames func() map[int][]string

// pasts holds what [Schema], being iceberg-go's type, has no field for. An entry
// lasts as long as its schema.
var pasts sync.Map // weak.Pointer[Schema] to formerNames

// SetPast tells s of the schemas that came before it, newest first. Structs, Arrow
// batches and files can then call a column of s by a former name, until another
// column takes that name. Past is not read until a name is missed, and must hold
// no reference to s. The schemas of a table's metadata already know their past.
func SetPast(s *Schema, past iter.Seq[*Schema]) {
	fields := s.Fields()
	setFormerNames(s, sync.OnceValue(func() map[int][]string { return findFormerNames(fields, past) }))
}

func setFormerNames(s *Schema, names formerNames) {
	key := weak.Make(s)
	pasts.Store(key, names)
	runtime.AddCleanup(s, func(key weak.Pointer[Schema]) { pasts.Delete(key) }, key)
}

func formerNamesOf(s *Schema) formerNames {
	if s == nil {
		return nil
	}
	found, _ := pasts.Load(weak.Make(s))
	names, _ := found.(formerNames)
	return names
}

// Derive returns a schema of other fields and key columns than s. Those that s has
// too keep their former names.
func Derive(s *Schema, keyIDs []int, fields []Field) *Schema {
	return partOf(s, iceberg.NewSchemaWithIdentifiers(s.ID, keyIDs, fields...))
}

// partOf returns part, whose columns keep the former names that they have in whole.
func partOf(whole, part *Schema) *Schema {
	if names := formerNamesOf(whole); names != nil {
		setFormerNames(part, names)
	}
	return part
}

// findFormerNames gives each name to the column that had it last, even if that has
// been dropped: values meant for it must not land in another.
func findFormerNames(current []Field, past iter.Seq[*Schema]) map[int][]string {
	type place struct {
		parentID int
		name     string
	}
	names, takenAt, age := map[int][]string{}, map[place]int{}, 0
	claim := func(fields []Field) {
		for _, n := range appendNodes(nil, nil, fields) {
			at := place{n.parentID(), strings.ToLower(n.Name)}
			if when, taken := takenAt[at]; taken && when < age {
				continue
			}
			if takenAt[at] = age; age > 0 {
				names[n.ID] = append(names[n.ID], n.Name)
			}
		}
		age++
	}
	claim(current)
	for s := range past {
		claim(s.Fields())
	}
	return names
}

// indexOfMember is the one rule by which a name in rows finds its column among
// fields of s: a current name, or else a former one. It returns -1 for neither.
func indexOfMember(s *Schema, fields []Field, name string) int {
	if i := indexOfName(fields, name); i >= 0 {
		return i
	}
	former := formerNamesOf(s)
	if former == nil {
		return -1
	}
	var aliases []Field
	var positions []int
	for i, f := range fields {
		for _, alias := range former()[f.ID] {
			aliases, positions = append(aliases, Field{Name: alias}), append(positions, i)
		}
	}
	if i := indexOfName(aliases, name); i >= 0 {
		return positions[i]
	}
	return -1
}

// Member returns the position of the column that a file calls name, which may be
// a former name. The fields are those of s, or of a struct in it.
func Member(s *Schema, fields []Field, name string) (int, error) {
	i := indexOfMember(s, fields, name)
	if i < 0 {
		return 0, errNoneCalled(name, fields)
	}
	return i, nil
}
