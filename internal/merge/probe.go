package merge

import (
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/keys"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/schema"
)

const (
	sampleRows, sampleSieveBytes = 16, 1 << 10
	// Fewer candidates than leastProbed lie in few pages, and more input than
	// mostProbed takes longer to merge than to read.
	leastProbed, mostProbed = 256, 1 << 17
)

// A probe tells from one column that a stored row differs from the input.
//
// Scattered keys touch every page of a table, and decoding those is nearly all that
// their upsert costs. But where the input gives whole rows, the stored ones serve only
// to tell whether they change, and most inputs change the same column throughout.
type probe struct {
	slot  int
	pairs *keys.Sieve // each row's key and value: a sample's while it is on trial, and then the input's
}

// fetch yields the candidates in [rowio.RewriteSchema]. Values that cannot matter may be null.
func (j *Join) fetch(table Table, candidates rowSet) iter.Seq2[rowio.Located, error] {
	return func(yield func(rowio.Located, error) bool) {
		all := rowio.RewriteSchema(j.meta)
		p, err := j.chooseProbe(table, candidates)
		if err != nil {
			yield(rowio.Located{}, err)
			return
		}
		if p == nil {
			table.read(all, candidates)(yield)
			return
		}
		undecided, wide := make(rowSet, len(candidates)), schema.ToArrow(all)
		for found, err := range table.read(j.probed(p, all), candidates) {
			if err != nil {
				yield(found, err)
				return
			}
			b := padded(found.Batch, wide)
			alike, differing := p.pairs.Sift(j.pairsIn(b, p)), rowio.Located{Task: found.Task}
			var rows []int32
			for row, position := range found.Positions {
				if len(alike) == 0 || int(alike[0]) != row {
					rows, differing.Positions = append(rows, int32(row)), append(differing.Positions, position)
					continue
				}
				alike = alike[1:]
				undecided.add(found.Task, position)
			}
			if differing.Batch = column.TakeBatch(b, rows); len(rows) > 0 && !yield(differing, nil) {
				return
			}
		}
		table.read(all, undecided)(yield)
	}
}

// chooseProbe returns a probe that decides every row of a sample, or nil.
func (j *Join) chooseProbe(table Table, candidates rowSet) (*probe, error) {
	sample, total := make(rowSet, len(candidates)), uint64(0)
	for task, rows := range candidates {
		if rows == nil {
			continue
		}
		for it, n := rows.Iterator(), total; n < sampleRows && it.HasNext(); n++ {
			sample.add(task, int64(it.Next()))
		}
		total += rows.GetCardinality()
	}
	if total < leastProbed || j.in.rows > mostProbed || j.in.partial || slices.Contains(j.from, -1) {
		return nil, nil
	}
	probes, sampled := j.probes(), keys.NewSieve(sampleSieveBytes)
	for found, err := range table.read(j.meta.Schema(), sample) {
		if err != nil {
			return nil, err
		}
		sampled.Add(j.pairsIn(found.Batch, nil))
		for _, p := range probes {
			p.pairs.Add(j.pairsIn(found.Batch, p))
		}
	}
	sampled.Seal()
	for _, p := range probes {
		p.pairs.Seal()
	}
	for b, err := range j.in.sorter.Unsorted() {
		if err != nil {
			return nil, err
		}
		if rows := sampled.Sift(j.inputPairs(b, nil)); len(rows) > 0 {
			b = column.TakeBatch(b, rows)
			probes = slices.DeleteFunc(probes, func(p *probe) bool { return len(p.pairs.Sift(j.inputPairs(b, p))) > 0 })
		}
	}
	if len(probes) == 0 {
		return nil, nil
	}
	return j.probeOfInput(probes[0].slot)
}

// probes returns an empty one for each column that could serve, the cheapest first.
func (j *Join) probes() (probes []*probe) {
	var dearer []*probe
	for i, s := range j.slots {
		k, from := schema.KindOf(s.Type), j.from[i]
		if !k.IsPrimitive() || slices.Contains(j.in.key, from) || !s.Type.Equals(j.in.slots[from].Type) {
			continue
		}
		p := &probe{i, keys.NewSieve(sampleSieveBytes)}
		if from == j.in.version || k != schema.KindString && k != schema.KindBinary {
			probes = append(probes, p)
		} else {
			dearer = append(dearer, p)
		}
	}
	return append(probes, dearer...)
}

func (j *Join) probeOfInput(slot int) (*probe, error) {
	p := &probe{slot, keys.NewSieve(j.in.Budget / 16)}
	for b, err := range j.in.sorter.Unsorted() {
		if err != nil {
			return nil, err
		}
		p.pairs.Add(j.inputPairs(b, p))
	}
	p.pairs.Seal()
	return p, nil
}

// inputPairs is pairsIn for rows of the input.
func (j *Join) inputPairs(b arrow.RecordBatch, p *probe) (columns []arrow.Array) {
	for _, slot := range j.in.key {
		columns = append(columns, j.in.leaf(b, slot))
	}
	if p == nil {
		return columns
	}
	return append(columns, j.in.leaf(b, j.from[p.slot]))
}

// pairsIn returns the key of some stored rows, and the column of the probe, if there is one.
func (j *Join) pairsIn(b arrow.RecordBatch, p *probe) (columns []arrow.Array) {
	for _, slot := range j.in.key {
		columns = append(columns, column.Leaf(b, j.pathOf(slot)))
	}
	if p == nil {
		return columns
	}
	return append(columns, column.Leaf(b, j.slots[p.slot].Path))
}

// probed returns the columns that a row which differs needs all the same: its key, its
// version, the probe's and its lineage.
func (j *Join) probed(p *probe, all *schema.Schema) *schema.Schema {
	needed := map[int]bool{j.slots[p.slot].Path[0]: true}
	for _, slot := range append([]int{j.in.version}, j.in.key...) {
		if slot >= 0 {
			needed[j.pathOf(slot)[0]] = true
		}
	}
	var fields []schema.Field
	for c, f := range all.Fields() {
		if needed[c] || c >= j.meta.Schema().NumFields() {
			fields = append(fields, f)
		}
	}
	return iceberg.NewSchema(all.ID, fields...)
}

// padded returns b, whose columns are some of those of s, with nulls for the others.
func padded(b arrow.RecordBatch, s *arrow.Schema) arrow.RecordBatch {
	columns := make([]arrow.Array, s.NumFields())
	for c := range columns {
		if at := b.Schema().FieldIndices(s.Field(c).Name); at != nil {
			columns[c] = b.Column(at[0])
		} else {
			columns[c] = column.Repeat(s.Field(c).Type, nil, int(b.NumRows()))
		}
	}
	return array.NewRecordBatch(s, columns, b.NumRows())
}
