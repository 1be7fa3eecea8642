package rowio

import (
	"context"
	"errors"
	"fmt"
	"iter"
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

// An equalityGroup is the equality delete files that have the same key columns and
// partition. They share an index, so a row costs one look-up however many there are.
type equalityGroup struct {
	files []*snapshot.Delete
	index *shared[*keyIndex]
	// tooLarge is set, during a use of index, if the keys of all the files do not fit.
	tooLarge bool
}

type equalityScope struct {
	specID      int
	tuple, keys string
}

func joinGroup(groups map[equalityScope]*equalityGroup, d *snapshot.Delete) *equalityGroup {
	in := equalityScope{d.SpecID, d.Partition.Key(), fmt.Sprint(d.EqualityIDs)}
	if groups[in] == nil {
		groups[in] = &equalityGroup{index: newShared[*keyIndex]()}
	}
	groups[in].files = append(groups[in].files, d)
	return groups[in]
}

// equalRows returns the rows that a task's equality deletes remove, or nil.
func (r *deleteReader) equalRows(ctx context.Context, t snapshot.Task, only *Positions) (*Positions, error) {
	var groups []*equalityGroup
	own := map[*equalityGroup][]*snapshot.Delete{}
	for _, d := range t.Deletes {
		if g := r.groups[d]; g != nil {
			if own[g] == nil {
				groups = append(groups, g)
			}
			own[g] = append(own[g], d)
		}
	}
	if groups == nil {
		return nil, nil
	}
	found := new(Positions)
	t.Deletes = nil
	for _, g := range groups {
		key, err := r.keyOf(own[g][0])
		if err != nil {
			return nil, err
		}
		o := ReadOptions{Schema: r.options.Schema, Filter: r.options.Filter, Projection: key.columns, Only: []*Positions{only}}
		for index, err := range r.indexes(ctx, g, key, own[g]) {
			if err != nil {
				return nil, err
			}
			for rows, err := range r.readAside(ctx, []snapshot.Task{t}, o, index.locator(key, own[g])) {
				if err != nil {
					return nil, err
				}
				for _, position := range rows.Positions {
					found.Add(uint64(position))
				}
			}
		}
	}
	return found, nil
}

// indexes yields indexes that between them have all the keys of own, some files of
// a group: the group's one if it fits the budget.
func (r *deleteReader) indexes(ctx context.Context, g *equalityGroup, key *deleteKey, own []*snapshot.Delete) iter.Seq2[*keyIndex, error] {
	return func(yield func(*keyIndex, error) bool) {
		whole, err := g.index.use(ctx, len(own), &r.room, func() (*keyIndex, int64, error) {
			if g.tooLarge {
				return nil, 0, nil
			}
			for x, err := range r.buildIndexes(ctx, key, g.files) {
				if err != nil {
					return nil, 0, err
				}
				if x.last && x.size() <= r.room.Load() {
					return x, x.size(), nil
				}
				break
			}
			g.tooLarge = true
			return nil, 0, nil
		})
		if whole != nil || err != nil {
			yield(whole, err)
			return
		}
		r.buildIndexes(ctx, key, own)(yield)
	}
}

// buildIndexes yields the keys of files, in as few indexes as the budget allows.
func (r *deleteReader) buildIndexes(ctx context.Context, key *deleteKey, files []*snapshot.Delete) iter.Seq2[*keyIndex, error] {
	return func(yield func(*keyIndex, error) bool) {
		if err := r.indexing.Acquire(ctx, 1); err != nil {
			yield(nil, err)
			return
		}
		defer r.indexing.Release(1)
		x := &keyIndex{files: files}
		for rows, err := range r.readDeleteFiles(ctx, key.columns, files...) {
			if err != nil {
				yield(nil, err)
				return
			}
			// Its tables grow by doubling.
			if len(x.entries) > 0 && 2*x.size() > r.options.Budget/4 {
				if x.Seal(); !yield(x, nil) {
					return
				}
				x = &keyIndex{files: files}
			}
			x.add(key.of(rows.Batch), rows.Task)
		}
		x.last = true
		x.Seal()
		yield(x, nil)
	}
}

// keyIndex says which delete files have each key.
type keyIndex struct {
	keys.Index
	files   []*snapshot.Delete
	latest  []int32 // for each key's ID, the head of its chain of entries
	entries []keyEntry
	last    bool // no index of these files follows
}

type keyEntry struct{ file, earlier int32 }

func (x *keyIndex) size() int64 { return x.Size() + int64(16<<10+4*cap(x.latest)+8*cap(x.entries)) }

func (x *keyIndex) add(columns []arrow.Array, file int) {
	ids := make([]int32, columns[0].Len())
	for range x.Assign(ids, columns, nil) {
		x.latest = append(x.latest, keys.Absent)
	}
	for _, id := range ids {
		x.entries = append(x.entries, keyEntry{int32(file), x.latest[id]})
		x.latest[id] = int32(len(x.entries) - 1)
	}
}

var idBuffers = sync.Pool{New: func() any { return new([]int32) }}

// locator finds, in batches of key columns, the rows whose key is in one of own.
func (x *keyIndex) locator(key *deleteKey, own []*snapshot.Delete) locator {
	applies := make(map[*snapshot.Delete]bool, len(own))
	for _, d := range own {
		applies[d] = true
	}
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
				if applies[x.files[x.entries[at].file]] {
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
		at, fields = len(fields), append(fields, schema.Field{ID: f.ID, Name: f.Name, Type: &schema.StructType{}})
	}
	children, below, ok := withField(schema.Children(fields[at].Type), schema.Children(f.Type), path[1:])
	fields[at].Type = &schema.StructType{FieldList: children}
	return fields, append([]int{at}, below...), ok && schema.KindOf(f.Type) == schema.KindStruct
}
