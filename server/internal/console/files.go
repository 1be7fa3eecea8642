package console

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

const partitionsPerPage = 50

type filesView struct {
	Snapshot *metadata.Snapshot
	*layout
	Sizes      []sizeBar
	Chart      *partitionChart
	Partitions []partitionBar
	Pager      pager
}

// A layout sums up the files of a scan.
type layout struct {
	Files, Bytes, DeleteFiles int64
	sizes                     maintenance.Sizes
	partitions                []table.PartitionInfo
}

type sizeBar struct {
	maintenance.SizeBucket
	Label   string
	Percent float64
}

type partitionBar struct {
	table.PartitionInfo
	Percent float64
}

func largestFirst(a, b table.PartitionInfo) int { return cmp.Compare(b.Bytes, a.Bytes) }

func (c *console) files(ctx context.Context, p *page) (err error) {
	v := &filesView{}
	p.Title, p.Files = "Files", v
	var scan *table.Scan
	if scan, v.Snapshot, err = p.scan(ctx); err != nil || v.Snapshot == nil {
		return err
	}
	// A filter's meaning depends on the schema, and on the table's zone.
	columns, err := scan.Schema(ctx)
	if err != nil {
		return err
	}
	key := fmt.Sprintf("layout %q %d %d %s %s", p.Table.Metadata.UUID+p.Table.ID, v.Snapshot.ID, columns.ID, p.Table.zone, p.Param("where"))
	if v.layout, err = storage.Cached(c.cache, key, func() (*layout, int64, error) { return measureLayout(ctx, scan) }); err != nil {
		return err
	}

	for label, bucket := range maintenance.LabelSizes(v.sizes) {
		v.Sizes = append(v.Sizes, sizeBar{bucket, label, percent(bucket.Files, v.Files)})
	}
	all := v.partitions
	if !slices.ContainsFunc(all, func(info table.PartitionInfo) bool { return len(info.Partition.Values) > 0 }) {
		return nil
	}
	v.Chart = chartPartitions(all)
	most := slices.MinFunc(all, largestFirst).Bytes
	switch p.Param("sort") {
	case "size":
		all = slices.SortedStableFunc(slices.Values(all), largestFirst)
	case "files":
		all = slices.SortedStableFunc(slices.Values(all), func(a, b table.PartitionInfo) int { return cmp.Compare(b.Files, a.Files) })
	}
	all, v.Pager = paged(p.address, "page", all, partitionsPerPage)
	for _, info := range all {
		v.Partitions = append(v.Partitions, partitionBar{info, percent(info.Bytes, most)})
	}
	return nil
}

func measureLayout(ctx context.Context, scan *table.Scan) (_ *layout, bytes int64, err error) {
	const partitionBytes = 250 // about
	l := &layout{sizes: maintenance.NewSizes()}
	for task, err := range scan.Tasks(ctx) {
		if err != nil {
			return nil, 0, err
		}
		l.sizes.Add(task.Size)
	}
	l.partitions, err = scan.Partitions(ctx)
	for _, info := range l.partitions {
		l.Files, l.Bytes, l.DeleteFiles = l.Files+info.Files, l.Bytes+info.Bytes, l.DeleteFiles+info.DeleteFiles
	}
	return l, partitionBytes * int64(1+len(l.partitions)), err
}
