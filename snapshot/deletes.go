package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// Delete is a delete file, or one deletion vector in a Puffin file.
type Delete struct {
	Content        manifest.Content
	Path, Format   string
	Size, Records  int64
	SequenceNumber int64
	SpecID         int
	Partition      partition.Tuple

	// ContentOffset and ContentSize say where in the file a vector is.
	ContentOffset, ContentSize int64
	// ReferencedDataFile is set if all the positions are in one data file, whether
	// the manifest names it or only its bounds do.
	ReferencedDataFile string
	// EqualityIDs are the key columns of equality deletes, in ascending order.
	EqualityIDs []int

	paths filter.Range   // of the data files that positions are in
	keys  []filter.Range // of each key column
	// refusal says why it cannot be applied, which matters only to a task that needs it.
	refusal error
}

// IsVector reports whether d is a deletion vector.
func (d *Delete) IsVector() bool { return d.Format == manifest.Puffin }

// File describes d, well enough for [Change] to remove it.
func (d *Delete) File() manifest.DataFile {
	return manifest.DataFile{
		Content: d.Content, Path: d.Path, Format: d.Format, SpecID: d.SpecID, Partition: d.Partition,
		Records: d.Records, Size: d.Size, ContentOffset: d.ContentOffset, ContentSize: d.ContentSize,
		ReferencedDataFile: d.ReferencedDataFile, EqualityIDs: d.EqualityIDs,
	}
}

// newDelete copies what it keeps, since an entry shares its memory with many.
func newDelete(e *manifest.Entry, spec *partition.Spec) *Delete {
	f := &e.File
	d := &Delete{
		Content: f.Content, Path: f.Path, Format: strings.ToUpper(f.Format), Size: f.Size, Records: f.Records,
		SequenceNumber: e.SequenceNumber, SpecID: f.SpecID, Partition: f.Partition,
		ContentOffset: f.ContentOffset, ContentSize: f.ContentSize,
	}
	if f.Content == manifest.EqualityDeletes {
		d.EqualityIDs = slices.Compact(slices.Sorted(slices.Values(f.EqualityIDs)))
		for _, id := range d.EqualityIDs {
			d.keys = append(d.keys, rangeIn(f, id))
		}
	} else if d.ReferencedDataFile = f.Target(); d.ReferencedDataFile == "" {
		d.paths = rangeIn(f, manifest.DeletedPathID)
	}
	if err := d.check(spec, len(f.KeyMetadata) > 0); err != nil {
		d.refusal = fmt.Errorf("delete file %s %w", d.Path, err)
	}
	return d
}

func rangeIn(f *manifest.DataFile, fieldID int) filter.Range {
	for _, m := range f.Metrics {
		if m.FieldID == fieldID {
			m.Lower, m.Upper = slices.Clone(m.Lower), slices.Clone(m.Upper)
			return filter.RangeOf(m)
		}
	}
	return filter.Range{}
}

func (d *Delete) check(spec *partition.Spec, encrypted bool) error {
	switch equality := d.Content == manifest.EqualityDeletes; {
	case encrypted:
		return fmt.Errorf("is encrypted: %w", errors.ErrUnsupported)
	case d.Records < 0:
		return fmt.Errorf("has %d rows by its manifest", d.Records)
	case d.IsVector() && (equality || d.ReferencedDataFile == "" || d.ContentSize <= 0):
		return errors.New("is a Puffin file, but its manifest does not say where its vector is, or of which data file")
	case !d.IsVector() && d.Format != manifest.Parquet:
		return fmt.Errorf("is in the format %.20q, and only Parquet and Puffin can be read: %w", d.Format, errors.ErrUnsupported)
	case !equality:
		return nil
	case len(d.EqualityIDs) == 0:
		return errors.New("holds equality deletes, but its manifest names no key columns")
	}
	for _, field := range spec.Fields() {
		// Its values are not decoded, so every partition would look the same.
		if _, unknown := field.Transform.(iceberg.UnknownTransform); unknown {
			return fmt.Errorf("holds equality deletes in a partition of the unknown transform %.40q: %w", field.Transform, errors.ErrUnsupported)
		}
	}
	return nil
}

func (d *Delete) footprint() int64 {
	size := 320 + len(d.Path) + len(d.ReferencedDataFile) + len(d.paths.Lower) + len(d.paths.Upper) + 48*len(d.Partition)
	for _, key := range d.keys {
		size += 80 + len(key.Lower) + len(key.Upper)
	}
	return int64(size)
}

// indexDeletes reads the delete manifests whose partitions the filter may match.
// The filter rules out no single delete file, so that a task serves a rewrite too.
func (p *planner) indexDeletes(ctx context.Context, manifests []*manifest.File) error {
	all, err := p.readDeletes(ctx, manifests)
	if len(all) > 0 {
		p.deletes, err = p.newDeleteIndex(all)
	}
	return err
}

func (p *planner) readDeletes(ctx context.Context, manifests []*manifest.File) ([]*Delete, error) {
	kept, err := p.pruneManifests(manifests, new(Pruning))
	if err != nil {
		return nil, err
	}
	lists := make([][]*Delete, len(kept))
	if err := forEach(ctx, kept, func(ctx context.Context, i int) (err error) {
		lists[i], err = p.deletesOf(ctx, kept[i])
		return err
	}); err != nil {
		return nil, err
	}
	return slices.Concat(lists...), nil
}

// deletesOf returns the live entries of a delete manifest. The result is shared.
func (p *planner) deletesOf(ctx context.Context, m *manifest.File) ([]*Delete, error) {
	key := fmt.Sprintf("%s\x00deletes %d %d", m.Path, m.SequenceNumber, p.pruners[m.SpecID].kinds)
	if deletes, ok := storage.Peek[[]*Delete](p.files.Cache, key); ok {
		return deletes, nil
	}
	spec, err := p.meta.SpecByID(m.SpecID)
	if err != nil {
		return nil, err
	}
	r, err := p.open(ctx, m)
	if err != nil {
		return nil, err
	}
	var deletes []*Delete
	var size int64
	for e, err := range r.Entries() {
		if err != nil {
			return nil, err
		}
		if e.Status != manifest.Deleted {
			d := newDelete(&e, spec)
			deletes, size = append(deletes, d), size+d.footprint()
		}
	}
	if p.cacheRoom.Add(-size) >= 0 {
		p.files.Cache.Put(key, deletes, size)
	}
	return deletes, nil
}

// keyColumn returns a key of equality deletes, and has its metrics read with the
// data files. One that no schema has is of no kind, so its bounds prove nothing.
func (p *planner) keyColumn(id int) (keyColumn, error) {
	if !slices.Contains(p.fieldIDs, id) {
		p.fieldIDs = append(slices.Clip(p.fieldIDs), id)
	}
	var c schema.Column
	s, err := p.meta.SchemaWith(id)
	if s != nil {
		c, _ = schema.FindID(s, id)
	}
	return keyColumn{field: slices.Index(p.fieldIDs, id), kind: schema.KindOf(c.Type)}, err
}
