package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/table"
)

func (a *app) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "describe TABLE",
		Short: "Show a table's size, layout, writers, properties and columns",
		Example: `  lakectl describe sales.orders
  lakectl describe /lake/orders/metadata/v7.metadata.json -o json`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE:              a.run(a.describe),
	}
}

// description takes its totals from the current snapshot's summary, where a
// writer may have left them out. Rows leaves out those that are deleted.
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
	DeleteFiles      *int64            `iceberg:"delete_files"`
	StoredRows       *int64            `iceberg:"stored_rows"`
	Partition        string            `iceberg:"partition"`
	Sort             string            `iceberg:"sort"`
	Writers          []listedWriter    `iceberg:"writers"`
	Checks           []string          `iceberg:"checks"`
	Properties       map[string]string `iceberg:"properties"`
	Fields           []listedField     `iceberg:"fields"`
}

type listedWriter struct {
	Writer     string  `iceberg:"writer"`
	Batch      int64   `iceberg:"batch"`
	Checkpoint string  `iceberg:"checkpoint"`
	SnapshotID *string `iceberg:"snapshot_id"`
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
		StoredRows: total(head, "total-records"), DeleteFiles: total(head, "total-delete-files"),
		Files: total(head, "total-data-files"), Bytes: total(head, "total-files-size"),
		Partition: partition.FormatSpec(meta.Spec(), s), Sort: partition.FormatOrder(meta.SortOrder(), s),
		Properties: wording.RedactProperties(meta.Properties), Fields: listFields(s, "", s.Fields()),
	}
	if head != nil {
		d.SnapshotID = new(idText(head.ID))
	}
	if d.Rows, err = liveRows(ctx, t.Table, head); err != nil {
		complain("deleted rows were not counted: %v", err)
	}
	maps.DeleteFunc(d.Properties, func(key, _ string) bool { return table.IsWriterProperty(key) || table.IsCheckProperty(key) })
	d.Checks = listChecks(ctx, t.Table)
	writers, err := t.Writers(ctx)
	if err != nil {
		complain("not every writer is shown: %v", err)
	}
	d.Writers = listWriters(writers)
	if !a.forPeople() {
		return output.Record(ctx, a.printer(t.zone), d)
	}
	if err := d.summary(t.zone).print(); err != nil {
		return err
	}
	return a.printFields(ctx, d.Fields)
}

func listWriters(records []table.WriterRecord) []listedWriter {
	listed := make([]listedWriter, len(records))
	for i, r := range records {
		listed[i] = listedWriter{r.Writer, r.Batch, wording.Redact(r.Checkpoint), idOrNull(r.SnapshotID)}
	}
	return listed
}

func (w listedWriter) String() string {
	text := fmt.Sprintf("%s is at batch %d", w.Writer, w.Batch)
	if w.SnapshotID != nil {
		text += ", in snapshot " + *w.SnapshotID
	}
	if w.Checkpoint != "" {
		start := fmt.Sprintf("%.32s", w.Checkpoint)
		text += fmt.Sprintf(", with checkpoint %q", start+when(start != w.Checkpoint, "…"))
	}
	return text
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

// liveRows is nil where equality deletes would make it a pass over the data.
func liveRows(ctx context.Context, t *table.Table, head *metadata.Snapshot) (*int64, error) {
	some := func(key string) bool { n := total(head, key); return n != nil && *n > 0 }
	switch {
	case some("total-equality-deletes"):
		return nil, nil
	case !some("total-delete-files"):
		return total(head, "total-records"), nil
	}
	// The totals may include deletes that no longer apply.
	rows, err := t.Scan(table.AtSnapshot(head.ID)).Count(ctx)
	if err != nil {
		return nil, err
	}
	return &rows, nil
}

func (d description) summary(zone *time.Location) *summary {
	s := &summary{}
	s.add("Table", "%s", d.Table)
	if rows := cmp.Or(d.Rows, d.StoredRows); rows != nil && d.Files != nil && d.Bytes != nil {
		files := wording.Count(*d.Files, "file")
		if d.DeleteFiles != nil && *d.DeleteFiles > 0 {
			files += " and " + wording.Count(*d.DeleteFiles, "delete file")
		}
		s.add("Size", "%s%s in %s, %s", when(d.Rows == nil, "at most "), wording.Count(*rows, "row"), files, wording.Bytes(*d.Bytes))
	}
	if d.SnapshotID != nil {
		s.add("Snapshot", "%s (%s in all)", *d.SnapshotID, humanize.Comma(d.Snapshots))
	}
	s.add("Updated", "%s (%s)", d.Updated.In(zone).Format(wording.MomentLayout), humanize.Time(d.Updated))
	s.add("Partition", "%s", d.Partition)
	s.add("Sort", "%s", d.Sort)
	s.add("Format", "Iceberg v%d", d.FormatVersion)
	s.add("UUID", "%s", d.UUID)
	s.add("Location", "%s", d.Location)
	s.add("Metadata", "%s", d.MetadataLocation)
	for i, writer := range d.Writers {
		s.add(when(i == 0, "Writers"), "%s", writer)
	}
	for i, rule := range d.Checks {
		s.add(when(i == 0, "Checks"), "%s", rule)
	}
	for i, property := range pairs(d.Properties) {
		s.add(when(i == 0, "Properties"), "%s", property)
	}
	s.WriteByte('\n')
	return s
}
