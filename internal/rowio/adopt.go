package rowio

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// An Adopter describes Parquet files that others wrote as data files of a table.
// It is safe for concurrent use.
type Adopter struct {
	store      storage.Store
	meta       *metadata.Table
	zone       *time.Location
	encoder    *datafile.Encoder
	mapping    schema.NameMapping
	batchBytes int
}

// A Candidate is a file to adopt.
type Candidate struct {
	Location string
	// Above and Below are the folders that lead to it, outside and inside the one that
	// was searched. Those named KEY=VALUE give the values of columns.
	Above, Below []string
	// Modified is zero if it is not known.
	Modified time.Time
}

// NewAdopter returns an adopter for the table's current schema and spec. The zone
// is that of times in folders' names, and a budget of 0 is the default.
func NewAdopter(store storage.Store, meta *metadata.Table, zone *time.Location, budget int64) (*Adopter, error) {
	if _, err := partition.NewSplitter(meta.Spec(), meta.Schema()); err != nil {
		return nil, err
	}
	encoder, err := datafile.NewEncoder(meta.Schema(), meta.Properties)
	if err != nil {
		return nil, err
	}
	stored, err := StoredMapping(meta.Properties)
	if err != nil {
		return nil, err
	}
	mapping, _ := extendMapping(stored, mappingOf(meta.Schema().Fields())) // a file that has such a name is refused
	filesAtOnce := 2 * int64(runtime.GOMAXPROCS(0))
	return &Adopter{store, meta, zone, encoder, mapping, batchBytes(cmp.Or(budget, defaultReadBudget) / filesAtOnce)}, nil
}

// Describe returns a file's partition and metrics, or an error that names the file
// and says why it cannot join the table.
func (a *Adopter) Describe(ctx context.Context, c Candidate) (manifest.DataFile, error) {
	stored, err := a.store.Open(ctx, c.Location, -1)
	if err != nil {
		return manifest.DataFile{}, fmt.Errorf("read %s: %w", c.Location, err)
	}
	defer stored.Close()
	e := &examination{Adopter: a, Candidate: c}
	if err := e.run(ctx, stored); err != nil {
		return manifest.DataFile{}, err
	}
	s := e.survey.Summary()
	return manifest.DataFile{
		Path: c.Location, Format: manifest.Parquet, SpecID: a.meta.Spec().ID(), Partition: e.tuple,
		Records: s.Records, Size: s.Size, Metrics: s.Metrics, SplitOffsets: s.SplitOffsets,
	}, nil
}

// An examination is the adopter's work on one file.
type examination struct {
	*Adopter
	Candidate
	folders folders
	survey  *datafile.Survey
	tuple   partition.Tuple // of the rows so far
}

func (e *examination) blame(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", e.Location, err)
}

func (e *examination) run(ctx context.Context, stored storage.File) (err error) {
	s, spec := e.meta.Schema(), e.meta.Spec()
	if e.folders, err = parseFolders(e.Candidate, spec, s, e.zone); err != nil {
		return e.blame(err)
	}
	constants := e.folders.values()
	if e.survey, err = e.encoder.Survey(datafile.Input{File: stored, Location: e.Location, Constants: constants}, s, e.mapping); err != nil {
		return err
	}
	if err := e.folders.checkKept(spec, e.survey.Has); err != nil {
		return e.blame(err)
	}
	// Bounds cannot show that rows share a bucket, so partitions are always read.
	ids := slices.Collect(maps.Keys(constants))
	for _, f := range spec.Fields() {
		ids = append(ids, f.SourceID())
	}
	var columns []schema.Column
	for _, id := range ids {
		if c, ok := schema.FindID(s, id); ok {
			columns = append(columns, c)
		}
	}
	maps.DeleteFunc(constants, func(id int, _ schema.Value) bool { return e.survey.Has(id) })
	file, projection, err := e.survey.Open(columns, constants, e.batchBytes)
	if err != nil {
		return err
	}
	if projection.NumFields() == 0 {
		e.tuple = make(partition.Tuple, spec.NumFields())
		return nil
	}
	return e.read(ctx, file, projection)
}

func (e *examination) read(ctx context.Context, file *datafile.File, projection *schema.Schema) error {
	splitter, err := partition.NewSplitter(e.meta.Spec(), projection)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var rows int64
	pipeline{stop: stop}.run(ctx, parallel.Values([]*datafile.File{file}), func(read Located, failure error) bool {
		if err = failure; err == nil {
			err = e.blame(countRowsFrom(rows, e.observe(read.Batch, splitter, projection)))
			rows += read.Batch.NumRows()
		}
		return err == nil
	})
	if err != nil || rows == 0 {
		return err
	}
	return e.blame(e.folders.checkPartition(e.meta.Spec(), projection, e.tuple))
}

func (e *examination) observe(b arrow.RecordBatch, splitter *partition.Splitter, projection *schema.Schema) error {
	if err := e.folders.checkRows(b, projection); err != nil {
		return err
	}
	groups, err := splitter.Split(b)
	if err != nil {
		return err
	}
	for _, g := range groups {
		if e.tuple == nil {
			e.tuple = g.Tuple
		}
		if spec := e.meta.Spec(); g.Tuple.Key() != e.tuple.Key() {
			return fmt.Errorf("it spans partitions, such as %s and %s; append the file instead",
				partition.Path(spec, projection, e.tuple), partition.Path(spec, projection, g.Tuple))
		}
	}
	return e.survey.Observe(b)
}
