package snapshot

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/schema"
)

// deleteIndex finds the deletes of a data file. Each of its lists is oldest first.
type deleteIndex struct {
	byPath      map[string][]*Delete // position deletes and vectors of one file
	byPartition map[scope][]*Delete
	global      []*Delete         // equality deletes of unpartitioned specs
	keys        map[int]keyColumn // by field ID
}

// scope is a partition of a spec.
type scope struct {
	specID int
	tuple  string
}

type keyColumn struct {
	field int // its place among the columns whose metrics are read
	kind  schema.Kind
}

func (p *planner) newDeleteIndex(all []*Delete) (*deleteIndex, error) {
	x := &deleteIndex{byPath: map[string][]*Delete{}, byPartition: map[scope][]*Delete{}, keys: map[int]keyColumn{}}
	slices.SortStableFunc(all, func(a, b *Delete) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) })
	for _, d := range all {
		spec, err := p.meta.SpecByID(d.SpecID)
		if err != nil {
			return nil, err
		}
		for _, id := range d.EqualityIDs {
			if _, ok := x.keys[id]; !ok {
				if x.keys[id], err = p.keyColumn(id); err != nil {
					return nil, err
				}
			}
		}
		switch {
		case d.ReferencedDataFile != "":
			x.byPath[d.ReferencedDataFile] = append(x.byPath[d.ReferencedDataFile], d)
		case d.Content == manifest.EqualityDeletes && spec.IsUnpartitioned():
			x.global = append(x.global, d)
		default:
			in := scope{d.SpecID, d.Partition.Key()}
			x.byPartition[in] = append(x.byPartition[in], d)
		}
	}
	return x, nil
}

// since returns the deletes whose sequence number is at least n.
func since(deletes []*Delete, n int64) []*Delete {
	i, _ := slices.BinarySearchFunc(deletes, n, func(d *Delete, n int64) int { return cmp.Compare(d.SequenceNumber, n) })
	return deletes[i:]
}

// attach gives a task its deletes. metrics gives the ranges of its file's columns.
func (x *deleteIndex) attach(t *Task, metrics func(field int) filter.Range) error {
	in := scope{t.SpecID, t.Partition.Key()}
	own := since(x.byPath[t.Path], t.SequenceNumber)
	vector, err := vectorAmong(own, t.Path, in)
	if err != nil {
		return err
	}
	for _, candidates := range [...][]*Delete{own, since(x.byPartition[in], t.SequenceNumber), since(x.global, t.SequenceNumber)} {
		for i, d := range candidates {
			switch {
			case d.Content == manifest.EqualityDeletes:
				if d.SequenceNumber == t.SequenceNumber || !x.mayShareKeys(d, metrics) {
					continue
				}
			case vector != nil && d != vector, !d.mayName(t.Path):
				continue
			}
			if d.refusal != nil {
				return d.refusal
			}
			// A change stream leaves thousands of deletes that each reach all older files. So
			// long as a task's are neighbours in the index, it shares that list.
			if n := len(t.Deletes); n == 0 || n <= i && &t.Deletes[0] == &candidates[i-n] {
				t.Deletes = candidates[i-n : i+1 : i+1]
			} else {
				t.Deletes = append(t.Deletes, d)
			}
		}
	}
	return nil
}

// vectorAmong returns the vector among the deletes that name a data file, if there
// is one. It refuses what engines would each read in their own way.
func vectorAmong(deletes []*Delete, path string, in scope) (vector *Delete, _ error) {
	for _, d := range deletes {
		switch {
		case in != scope{d.SpecID, d.Partition.Key()}:
			return nil, fmt.Errorf("delete file %s names data file %s, but their manifests put them in different partitions", d.Path, path)
		case !d.IsVector():
		case vector != nil:
			return nil, fmt.Errorf("data file %s has two deletion vectors, in %s and %s, and may have only one", path, vector.Path, d.Path)
		default:
			vector = d
		}
	}
	return vector, nil
}

func (d *Delete) mayName(path string) bool {
	return path >= string(d.paths.Lower) && (d.paths.Upper == nil || path <= string(d.paths.Upper))
}

func (x *deleteIndex) mayShareKeys(d *Delete, metrics func(field int) filter.Range) bool {
	for i, id := range d.EqualityIDs {
		if key := x.keys[id]; !d.keys[i].Meets(key.kind, metrics(key.field)) {
			return false
		}
	}
	return true
}
