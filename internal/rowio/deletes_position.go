package rowio

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// deletedPositionID is the field ID of the positions in a position delete file.
const deletedPositionID = 2147483545

// positionFile is what a position delete file holds, by the path of the data file.
type positionFile map[string]*Positions

// PositionSchema returns the columns of a position delete file.
func PositionSchema() *schema.Schema {
	return iceberg.NewSchema(0,
		schema.Field{ID: manifest.DeletedPathID, Name: "file_path", Type: schema.String, Required: true},
		schema.Field{ID: deletedPositionID, Name: "pos", Type: schema.Long, Required: true})
}

func damagedDelete(d *snapshot.Delete, cause error) error {
	return fmt.Errorf("read %s: %w: %w", d.Path, datafile.ErrDamaged, cause)
}

// readDeleteFiles yields the given columns of delete files.
func (r *deleteReader) readDeleteFiles(ctx context.Context, columns *schema.Schema, deletes ...*snapshot.Delete) iter.Seq2[Located, error] {
	tasks := make([]snapshot.Task, len(deletes))
	for i, d := range deletes {
		tasks[i] = snapshot.Task{Path: d.Path, Size: d.Size, Records: d.Records, SpecID: d.SpecID, Partition: d.Partition}
	}
	return r.readAside(ctx, tasks, ReadOptions{Schema: columns, complete: true}, nil)
}

// readAside is a read that serves the scan, within its budget and counted in its bytes.
func (r *deleteReader) readAside(ctx context.Context, tasks []snapshot.Task, o ReadOptions, locate locator) iter.Seq2[Located, error] {
	return func(yield func(Located, error) bool) {
		o.Budget, o.Stats = r.readBudget(), new(ReadStats)
		r.read(ctx, tasks, o, locate)(yield)
		r.bytesRead.Add(o.Stats.BytesRead)
	}
}

// positionFile returns a file's positions, which are shared, and their size in memory.
func (r *deleteReader) positionFile(ctx context.Context, d *snapshot.Delete) (positionFile, int64, error) {
	file, err := storage.Cached(r.files.Cache, d.Path+"#positions", func() (positionFile, int64, error) {
		file := positionFile{}
		for rows, err := range r.readDeleteFiles(ctx, PositionSchema(), d) {
			if err != nil {
				return nil, 0, err
			}
			file.add(rows.Batch)
		}
		return file, file.footprint(), nil
	})
	return file, file.footprint(), err
}

func (f positionFile) add(b arrow.RecordBatch) {
	// A negative position turns into one that is past the end of any file.
	paths, positions := b.Column(0).(*array.String), column.Values[uint64](b.Column(1))
	for from, to := 0, 0; from < len(positions); from = to {
		path := paths.Value(from)
		for to < len(positions) && paths.Value(to) == path {
			to++
		}
		if f[path] == nil {
			f[strings.Clone(path)] = new(Positions)
		}
		f[path].AddMany(positions[from:to])
	}
}

func (f positionFile) footprint() int64 {
	size := int64(64)
	for path, set := range f {
		size += int64(len(path)) + footprintOf(set)
	}
	return size
}

func footprintOf(set *Positions) int64 { return 256 + 2*int64(set.GetSizeInBytes()) }

// newPositionEncoder follows the table's settings for Parquet, and for delete files
// where it has any. Bounds stay whole: by them other engines match files to deletes.
func newPositionEncoder(meta *metadata.Table) (*datafile.Encoder, error) {
	properties := map[string]string{}
	maps.Copy(properties, meta.Properties)
	for name, value := range meta.Properties {
		if setting, ok := strings.CutPrefix(name, "write.delete.parquet."); ok {
			properties["write.parquet."+setting] = value
		}
	}
	properties["write.target-file-size-bytes"] = strconv.Itoa(1 << 50) // a data file gets one
	properties["write.metadata.metrics.column.file_path"] = "full"
	properties["write.metadata.metrics.column.pos"] = "full"
	return datafile.NewEncoder(PositionSchema(), properties)
}

// encodePositions writes the deletes of one data file, in order.
func encodePositions(e *datafile.Encoder, w *datafile.Writer, path string, set *Positions) error {
	const strideBytes = 1 << 20
	left, columns := int(set.GetCardinality()), schema.ToArrow(PositionSchema())
	positions := make([]uint64, min(left, 1+strideBytes/(8+len(path))))
	paths := column.Repeat(arrow.BinaryTypes.String, []byte(path), len(positions))
	for it := set.ManyIterator(); left > 0; {
		n := it.NextMany(positions)
		left -= n
		numbers := column.New(arrow.PrimitiveTypes.Int64, n, 0, [][]byte{nil, arrow.GetBytes(positions[:n])})
		b := array.NewRecordBatch(columns, []arrow.Array{array.NewSlice(paths, 0, int64(n)), numbers}, int64(n))
		buffer := e.NewBuffer()
		err := e.Scatter(b, []datafile.Share{{To: buffer}})
		if err == nil {
			err = w.Write(buffer, left)
		}
		if buffer.Release(); err != nil {
			return err
		}
	}
	return nil
}
