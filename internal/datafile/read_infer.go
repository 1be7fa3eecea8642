package datafile

import (
	"context"
	"errors"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// OpenAsIs opens a file that belongs to no table, to read all of it in a schema
// inferred from its own. Field IDs in the file mean nothing here.
func OpenAsIs(ctx context.Context, file storage.File, name string, batchBytes int) (*File, *schema.Schema, error) {
	f := newFile(file, name)
	f.scan = &Scan{options: ScanOptions{BatchBytes: batchBytes}}
	if err := f.loadFooter(); err != nil {
		return nil, nil, err
	}
	nanos := map[*fileLeaf]bool{}
	for _, leaf := range f.footer.leaves {
		if leaf.meaning == meansTimestamp && leaf.tick == time.Nanosecond {
			err := f.readAsMicroseconds(ctx, leaf)
			if nanos[leaf] = errors.Is(err, errFinerThanMicroseconds); err != nil && !nanos[leaf] {
				return nil, nil, err
			}
		}
	}
	s, err := f.bindToItself(nanos)
	return f, s, err
}

// HasType is false for a top-level column of Parquet's null type, which [OpenAsIs]
// calls a string.
func (f *File) HasType(column int) bool {
	leaf := f.footer.root.children[column].leaf
	return leaf == nil || leaf.meaning != meansNull
}

func (f *File) loadFooter() (err error) {
	defer f.explain(&err)
	if f.footer, err = readFooter(&f.src); err != nil {
		return err
	}
	return f.prune(nil)
}

// readAsMicroseconds finds out whether a column needs its nanoseconds. Most do
// not, and without them they fit a table of any version, and any year.
func (f *File) readAsMicroseconds(ctx context.Context, leaf *fileLeaf) error {
	toMicroseconds, _ := leaf.toTicks(meansTimestamp, schema.KindTimestamp)
	f.leaves = []*fileLeaf{leaf}
	for p, err := range parallel.Map(ctx, f.Parts(), func(p *Part) (_ *Part, err error) {
		defer f.explain(&err)
		e, err := p.group.chunks[leaf.index].read(selection{span: p.rest}, maxRowBytes)
		if err == nil {
			defer e.free()
			err = toMicroseconds.apply(&e.values)
		}
		return p, leaf.blame(err)
	}) {
		if err == nil {
			err = p.Close()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *File) bindToItself(nanos map[*fileLeaf]bool) (_ *schema.Schema, err error) {
	defer f.explain(&err)
	fields, err := inferFields(f.footer.root.children, nanos)
	if err != nil {
		return nil, err
	}
	fields, _ = schema.Renumber(fields, 0)
	relabel(f.footer.root.children, fields)
	s := iceberg.NewSchema(0, fields...)
	if err := schema.Validate(s); err != nil {
		return nil, err
	}
	scan, err := NewScan(ScanOptions{Projection: s, BatchBytes: f.scan.options.BatchBytes})
	if err != nil {
		return nil, err
	}
	return s, f.prepare(scan, nil, true)
}

func inferFields(nodes []*fileNode, nanos map[*fileLeaf]bool) ([]schema.Field, error) {
	fields := make([]schema.Field, len(nodes))
	for i, n := range nodes {
		t, err := inferType(n, nanos)
		if err != nil {
			return nil, err
		}
		fields[i] = schema.Field{Name: n.name, Type: t, Required: !n.optional}
	}
	return fields, nil
}

func inferType(n *fileNode, nanos map[*fileLeaf]bool) (schema.Type, error) {
	switch {
	case nanos[n.leaf] && n.leaf.utc:
		return schema.TimestamptzNs, nil
	case nanos[n.leaf]:
		return schema.TimestampNs, nil
	case n.leaf != nil:
		t, err := n.leaf.natural()
		if err != nil {
			return nil, n.leaf.blame(err)
		}
		return t, nil
	}
	children, err := inferFields(n.children, nanos)
	if err != nil {
		return nil, err
	}
	var t schema.Type = new(schema.StructType)
	switch n.kind {
	case schema.KindList:
		t = new(schema.ListType)
	case schema.KindMap:
		t = new(schema.MapType)
	}
	return schema.WithChildren(t, children), nil
}

// relabel gives the nodes of a footer that nobody shares the IDs of their fields.
func relabel(nodes []*fileNode, fields []schema.Field) {
	for i, n := range nodes {
		n.id = fields[i].ID
		relabel(n.children, schema.Children(fields[i].Type))
	}
}
