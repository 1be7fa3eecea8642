package rowio

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/keys"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// keyIndex says which delete files have each key.
type keyIndex struct {
	keys.Index
	files   map[*snapshot.Delete]int32 // numbers those that it has keys of
	latest  []int32                    // for each key's ID, the head of its chain of entries
	entries []keyEntry
	last    bool // no index of these files follows
}

type keyEntry struct{ file, earlier int32 }

func newKeyIndex() *keyIndex { return &keyIndex{files: map[*snapshot.Delete]int32{}} }

func (x *keyIndex) size() int64 { return x.Size() + int64(16<<10+4*cap(x.latest)+8*cap(x.entries)) }

func (x *keyIndex) add(columns []arrow.Array, from *snapshot.Delete) {
	file, known := x.files[from]
	if !known {
		file = int32(len(x.files))
		x.files[from] = file
	}
	ids := make([]int32, columns[0].Len())
	for range x.Assign(ids, columns, nil) {
		x.latest = append(x.latest, keys.Absent)
	}
	for _, id := range ids {
		x.entries = append(x.entries, keyEntry{file, x.latest[id]})
		x.latest[id] = int32(len(x.entries) - 1)
	}
}

var idBuffers = sync.Pool{New: func() any { return new([]int32) }}

// filesAmong says, of each of the index's files by its number, whether it is one of deletes.
func (x *keyIndex) filesAmong(deletes []*snapshot.Delete) []bool {
	among := make([]bool, len(x.files))
	for _, d := range deletes {
		if file, known := x.files[d]; known {
			among[file] = true
		}
	}
	return among
}

// locator finds, in batches of key columns, the rows whose key is in a file that applies.
func (x *keyIndex) locator(key *deleteKey, applies []bool) locator {
	return func(part *datafile.Part, b arrow.RecordBatch) []int64 {
		buffer := idBuffers.Get().(*[]int32)
		defer idBuffers.Put(buffer)
		*buffer = slices.Grow((*buffer)[:0], int(b.NumRows()))[:b.NumRows()]
		x.Find(*buffer, key.of(b))
		rows := []int32{}
		for row, id := range *buffer {
			if id == keys.Absent {
				continue
			}
			for at := x.latest[id]; at != keys.Absent; at = x.entries[at].earlier {
				if applies[x.entries[at].file] {
					rows = append(rows, int32(row))
					break
				}
			}
		}
		return part.Positions(rows)
	}
}

// A deleteKey is the key columns of equality deletes, within their structs.
type deleteKey struct {
	columns *schema.Schema
	paths   [][]int
}

func (k *deleteKey) of(b arrow.RecordBatch) []arrow.Array {
	leaves := make([]arrow.Array, len(k.paths))
	for i, path := range k.paths {
		leaves[i] = column.Leaf(b, path)
	}
	return leaves
}

// keyOf takes each column from the scan's schema or, if it was dropped, from the
// last that had it. Data and delete files are both read in that type.
func (r *deleteReader) keyOf(d *snapshot.Delete) (*deleteKey, error) {
	key, fields := new(deleteKey), []schema.Field(nil)
	for _, id := range d.EqualityIDs {
		s := r.options.Schema
		c, ok := schema.FindID(s, id)
		if !ok {
			var err error
			if s, err = r.meta.SchemaWith(id); err != nil {
				return nil, err
			} else if s == nil {
				return nil, fmt.Errorf("delete file %s compares field %d, which no schema of the table has outside lists and maps", d.Path, id)
			}
			c, _ = schema.FindID(s, id)
		}
		var path []int
		if fields, path, ok = withField(fields, s.Fields(), c.Path); !ok {
			return nil, fmt.Errorf("delete file %s compares column %q, which is not a single value: %w", d.Path, c.FullName, errors.ErrUnsupported)
		}
		key.paths = append(key.paths, path)
	}
	key.columns = iceberg.NewSchema(0, fields...)
	return key, nil
}

// withField adds to fields the primitive at a path through the structs of from, and
// returns its path there. All become optional: a file may predate any of them.
func withField(fields, from []schema.Field, path []int) (_ []schema.Field, added []int, ok bool) {
	f := from[path[0]]
	f.Required = false
	if len(path) == 1 {
		return append(fields, f), []int{len(fields)}, schema.KindOf(f.Type).IsPrimitive()
	}
	at := slices.IndexFunc(fields, func(other schema.Field) bool { return other.ID == f.ID })
	if at < 0 {
		at, fields = len(fields), append(fields, schema.Field{ID: f.ID, Name: f.Name, Type: &schema.StructType{}, InitialDefault: f.InitialDefault})
	}
	children, below, ok := withField(schema.Children(fields[at].Type), schema.Children(f.Type), path[1:])
	fields[at].Type = &schema.StructType{FieldList: children}
	return fields, append([]int{at}, below...), ok && schema.KindOf(f.Type) == schema.KindStruct
}
