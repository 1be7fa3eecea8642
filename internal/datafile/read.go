package datafile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// ScanOptions says what to read from each file.
type ScanOptions struct {
	// Filter is bound to Schema. Projection is the schema of the batches, and may
	// have no columns.
	Schema, Projection *schema.Schema
	Filter             *filter.Bound
	// PruneOnly has Filter skip what statistics rule out, and test no row.
	PruneOnly bool
	// Mapping matches columns that have no field IDs.
	Mapping schema.NameMapping
	// BatchBytes is the size to aim at. A batch of several rows never takes more
	// than MostBatches times that.
	BatchBytes int
}

// MostBatches is by how many times a batch may be larger than was aimed at.
const MostBatches = 4

// Scan reads the same rows and columns from any number of files. It is safe
// for concurrent use.
type Scan struct {
	options     ScanOptions
	arrowSchema *arrow.Schema
	columns     []*wanted
	// tested has, for each field that the filter looks at, the structs around it and then itself.
	tested [][]*wanted
}

// NewScan prepares a scan.
func NewScan(o ScanOptions) (*Scan, error) {
	s := &Scan{options: o, arrowSchema: schema.ToArrow(o.Projection)}
	for _, f := range o.Projection.Fields() {
		w := newWanted(f, f.Name)
		if err := w.checkReadable(); err != nil {
			return nil, err
		}
		s.columns = append(s.columns, w)
	}
	for _, id := range o.Filter.FieldIDs() {
		c, ok := schema.FindID(o.Schema, id)
		if !ok {
			return nil, fmt.Errorf("the filter tests field %d, which the schema lacks", id)
		}
		top := o.Schema.Field(c.Path[0])
		path := []*wanted{newWanted(top, top.Name)}
		for i, position := range c.Path[1:] {
			path = append(path, path[i].fields[position])
		}
		if err := path[len(path)-1].checkReadable(); err != nil {
			return nil, err
		}
		s.tested = append(s.tested, path)
	}
	return s, nil
}

// Input is a table's data file, and what its manifest says of it.
type Input struct {
	File storage.File
	// Location names the file in errors and in the cache.
	Location string
	Cache    *storage.Cache
	Rows     int64
	// Constants holds the values of identity partitions, by source field ID.
	Constants map[int]schema.Value
	// AllMatch says that every row passes the filter.
	AllMatch bool
	Lineage  Lineage
	// Only and Except limit the rows by their positions. Nil is no limit.
	Only, Except *Positions
	// Complete makes it damage for the file to lack a projected field, unless
	// Constants has that field.
	Complete bool
}

// ReadStats counts what a scan read and skipped inside data files.
type ReadStats struct {
	// RowGroups includes those skipped by statistics and bloom filters.
	RowGroups, RowGroupsSkipped int64
	// Pages counts, in the other row groups, the data pages of the columns that
	// the scan uses. It leaves out a column that is neither read nor indexed.
	Pages, PagesSkipped int64
	// RowsRead is the rows that no statistic ruled out.
	RowsRead int64
	// Of those, RowsDeleted were passed over as deleted, and RowsMatched were yielded.
	RowsDeleted, RowsMatched int64
	BytesRead                int64
}

// Add adds other's counts to s.
func (s *ReadStats) Add(other ReadStats) {
	s.RowGroups += other.RowGroups
	s.RowGroupsSkipped += other.RowGroupsSkipped
	s.Pages += other.Pages
	s.PagesSkipped += other.PagesSkipped
	s.RowsRead += other.RowsRead
	s.RowsDeleted += other.RowsDeleted
	s.RowsMatched += other.RowsMatched
	s.BytesRead += other.BytesRead
}

// File is a file bound to a scan, with the rows that it must read worked out.
type File struct {
	scan    *Scan
	name    string
	stored  *countedFile
	src     source
	remote  bool
	ahead   *aheadFile // nil unless its pages are fetched ahead
	footer  *footer
	lineage Lineage

	columns, tested []*binding
	// leaves are those that the bindings read, in the file's order.
	leaves []*fileLeaf
	// runs holds, for each row group, the rows that may pass the filter.
	runs         [][]rowRun
	only, except *Positions
	stats        ReadStats
}

// Open reads a file's footer, binds its columns and skips what statistics rule
// out. The input must stay open while the file's parts are read.
func (s *Scan) Open(in Input) (_ *File, err error) {
	f := newFile(in.File, in.Location)
	f.lineage = in.Lineage
	defer f.explain(&err)
	f.footer, err = storage.Cached(in.Cache, in.Location+"#footer", func() (*footer, int64, error) {
		footer, err := readFooter(&f.src)
		if err != nil {
			return nil, 0, err
		}
		return footer, footer.footprint, nil
	})
	if err != nil {
		return nil, err
	}
	if f.footer.Rows != in.Rows {
		return nil, damaged("it has %d rows, and its manifest says %d", f.footer.Rows, in.Rows)
	}
	if err := f.prepare(s, in.Constants, in.AllMatch); err != nil {
		return nil, err
	}
	f.limit(in.Only, in.Except)
	if in.Complete {
		err = checkComplete(f.columns, in.Constants)
	}
	return f, err
}

func newFile(file storage.File, name string) *File {
	f := &File{name: name, stored: &countedFile{file: file}, remote: storage.IsRemote(name)}
	f.src = source{file: f.stored, size: file.Size(), tail: tailBytes}
	if f.remote {
		f.src.tail, f.src.leastWalk = remoteTailBytes(file.Size()), pieceBytes
	}
	return f
}

// explain is deferred by whatever reads the file. It puts the file's name in an
// error, and makes one of a panic, should damage get past every check.
func (f *File) explain(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged("%w: %v", errUnforeseen, cause)
	}
	if *err != nil {
		*err = fmt.Errorf("read %s: %w", f.name, *err)
	}
}

// prepare binds the scan's fields, and plans which rows to read.
func (f *File) prepare(s *Scan, constants map[int]schema.Value, allMatch bool) error {
	f.scan = s
	br := binder{hasMapping: s.options.Mapping != nil, constants: constants}
	root := place{node: f.footer.root, mapping: s.options.Mapping}
	for _, w := range s.columns {
		b, err := br.bindPath(root, w)
		if err != nil {
			return err
		}
		f.columns = append(f.columns, b)
	}
	where := s.options.Filter
	if allMatch {
		where = nil
	} else {
		for _, path := range s.tested {
			b, err := br.bindPath(root, path...)
			if err != nil {
				return err
			}
			f.tested = append(f.tested, b)
		}
	}
	slices.SortFunc(br.leaves, func(a, b *fileLeaf) int { return cmp.Compare(a.index, b.index) })
	f.leaves = slices.Compact(br.leaves)
	return f.prune(where)
}

// testedIndex returns the place of a field in f.tested, or -1.
func (f *File) testedIndex(id int) int {
	return slices.IndexFunc(f.tested, func(b *binding) bool { return b.id == id })
}

// Rows returns how many rows the file has, whether they pass or not.
func (f *File) Rows() int64 { return f.footer.Rows }

// Stats returns the counts of the parts closed so far.
func (f *File) Stats() ReadStats {
	stats := f.stats
	stats.BytesRead = f.stored.bytesRead.Load()
	return stats
}
