package main

import (
	"context"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
)

func (a *app) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "describe TABLE",
		Short: "Show a table's size, layout, properties and columns",
		Example: `  lakectl describe sales.orders
  lakectl describe /lake/orders/metadata/v7.metadata.json -o json`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE:              a.run(a.describe),
	}
}

// description takes its totals from the current snapshot's summary, where a
// writer may have left them out.
type description struct {
	Table            string            `iceberg:"table"`
	UUID             string            `iceberg:"uuid"`
	FormatVersion    int               `iceberg:"format_version"`
	Location         string            `iceberg:"location"`
	MetadataLocation string            `iceberg:"metadata_location"`
	Updated          time.Time         `iceberg:"updated"`
	SnapshotID       *string           `iceberg:"snapshot_id"`
	Snapshots        int64             `iceberg:"snapshots"`
	Rows             *int64            `iceberg:"rows"`
	Files            *int64            `iceberg:"files"`
	Bytes            *int64            `iceberg:"bytes"`
	Partition        string            `iceberg:"partition"`
	Sort             string            `iceberg:"sort"`
	Properties       map[string]string `iceberg:"properties"`
	Fields           []listedField     `iceberg:"fields"`
}

func (a *app) describe(ctx context.Context, args []string) error {
	t, err := a.openToRead(ctx, args[0])
	if err != nil {
		return err
	}
	meta, s := t.meta, t.meta.Schema()
	head, err := meta.Head(metadata.Main)
	if err != nil {
		return err
	}
	d := description{
		Table: t.Name(), UUID: meta.UUID, FormatVersion: meta.FormatVersion,
		Location: meta.Location, MetadataLocation: t.entry.Location,
		Updated: time.UnixMilli(meta.LastUpdatedMs), Snapshots: int64(meta.NumSnapshots()),
		Rows: total(head, "total-records"), Files: total(head, "total-data-files"), Bytes: total(head, "total-files-size"),
		Partition: partition.FormatSpec(meta.Spec(), s), Sort: partition.FormatOrder(meta.SortOrder(), s),
		Properties: redactProperties(meta.Properties), Fields: listFields(s, "", s.Fields()),
	}
	if head != nil {
		d.SnapshotID = snapshotText(&head.ID)
	}
	if !a.forPeople() {
		return output.Record(ctx, a.printer(t.zone), d)
	}
	if err := d.summary(t.zone).print(); err != nil {
		return err
	}
	return a.printFields(ctx, d.Fields)
}

func total(head *metadata.Snapshot, key string) *int64 {
	if head == nil {
		return new(int64)
	}
	n, err := strconv.ParseInt(head.Summary[key], 10, 64)
	if err != nil {
		return nil
	}
	return &n
}

func (d description) summary(zone *time.Location) *summary {
	s := &summary{}
	s.add("Table", "%s", d.Table)
	if d.Rows != nil && d.Files != nil && d.Bytes != nil {
		s.add("Size", "%s in %s, %s", counted(*d.Rows, "row"), counted(*d.Files, "file"), byteSize(*d.Bytes))
	}
	if d.SnapshotID != nil {
		s.add("Snapshot", "%s (%s in all)", *d.SnapshotID, humanize.Comma(d.Snapshots))
	}
	s.add("Updated", "%s (%s)", d.Updated.In(zone).Format(momentLayout), humanize.Time(d.Updated))
	s.add("Partition", "%s", d.Partition)
	s.add("Sort", "%s", d.Sort)
	s.add("Format", "Iceberg v%d", d.FormatVersion)
	s.add("UUID", "%s", d.UUID)
	s.add("Location", "%s", d.Location)
	s.add("Metadata", "%s", d.MetadataLocation)
	for i, property := range pairs(d.Properties) {
		s.add(when(i == 0, "Properties"), "%s", property)
	}
	s.WriteByte('\n')
	return s
}
