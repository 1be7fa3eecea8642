package maintenance_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

// partitionStatistics is a file as Java writes it, for a table that is partitioned by "who".
func partitionStatistics(t *testing.T, partitions ...string) []byte {
	type values struct {
		Who *string `parquet:"who,id(1000)"`
	}
	type row struct {
		Partition values `parquet:"partition,id(1)"`
		SpecID    int32  `parquet:"spec_id,id(2)"`
		Records   int64  `parquet:"data_record_count,id(3)"`
	}
	rows := []row{{}} // the partition of null
	for _, who := range partitions {
		rows = append(rows, row{Partition: values{&who}})
	}
	var file bytes.Buffer
	tabletest.Must(0, parquet.Write(&file, rows))(t)
	return file.Bytes()
}

func writeInMetadataFolder(tb tabletest.Table, name string, data []byte) (location string) {
	entry := tabletest.Must(tb.Entry(tb.T.Context()))(tb.T)
	location = storage.Join(entry.Metadata.MetadataLocation(), name)
	tabletest.Must(0, storage.WriteAll(tb.T.Context(), entry.Files, location, data))(tb.T)
	return location
}

func setPartitionStatistics(tb tabletest.Table, snapshotID int64, data []byte) (location string) {
	t := tb.T
	location = writeInMetadataFolder(tb, fmt.Sprintf("partition-stats-%d-current.parquet", snapshotID), data)
	update := tabletest.Must(metadata.DecodeUpdate(fmt.Appendf(nil,
		`{"action":"set-partition-statistics","partition-statistics":{"snapshot-id":%d,"statistics-path":%q,"file-size-in-bytes":%d}}`,
		snapshotID, location, len(data))))(t)
	entry := tabletest.Must(tb.Entry(t.Context()))(t)
	tabletest.Must(tb.Catalog().Commit(t.Context(), entry, catalog.Change{Updates: []metadata.Update{update}}))(t)
	return location
}

func TestErasureSearchesThePartitionStatisticsOfLaterSnapshots(t *testing.T) {
	for name, c := range map[string]struct {
		file []byte
		goes bool
	}{
		"that list the partition": {partitionStatistics(t, "ann", erasedValue), true},
		"that cannot be read":     {[]byte("ORC " + erasedValue), true},
		"that list others":        {partitionStatistics(t, "ann", "zoe"), false},
		"in Puffin":               {[]byte("PFA1 only hashes"), false},
	} {
		t.Run(name, func(t *testing.T) {
			l := tabletest.NewLake(t)
			tb := l.Create("a.t", eraseColumns, table.PartitionBy("who"))
			tb.Add("1|ann", erasedRow)
			tabletest.Must(eraseRows(tb, erasedPerson(), maintenance.EraseOptions{RewriteOnly: true}))(t)
			later := tb.Add("2|zoe").SnapshotID
			statistics := setPartitionStatistics(tb, later, c.file)

			report := eraseWholly(l, tb, erasedPerson())
			if slices.Contains(report.Gone, statistics) != c.goes || slices.Contains(report.Snapshots, later) != c.goes {
				t.Errorf("want the file and its snapshot gone: %t; got %+v", c.goes, report)
			}
			tb.Expect(table.AllRows(), "1|ann", "2|zoe")
		})
	}
}

func TestErasureDeletesStatisticsThatNothingReaches(t *testing.T) {
	l := tabletest.NewLake(t)
	tb := l.Create("a.t", eraseColumns, table.PartitionBy("who"))
	id := tb.Add("1|ann", erasedRow).SnapshotID
	superseded := []string{
		writeInMetadataFolder(tb, fmt.Sprintf("partition-stats-%d-old.parquet", id), partitionStatistics(t, "ann", erasedValue)),
		writeInMetadataFolder(tb, fmt.Sprintf("%d-old.stats", id), []byte("PFA1 "+erasedValue)),
	}
	report := eraseWholly(l, tb, table.Where("id = 7"))
	for _, location := range superseded {
		if !slices.Contains(report.Gone, location) {
			t.Errorf("%s is not among %q", location, report.Gone)
		}
	}

	// With nothing else to erase, only what shows the value goes.
	writeInMetadataFolder(tb, "partition-stats-1-clean.parquet", partitionStatistics(t, "ann"))
	showing := writeInMetadataFolder(tb, "partition-stats-1-showing.parquet", partitionStatistics(t, erasedValue))
	if report := eraseWholly(l, tb, erasedPerson()); !slices.Equal(report.Gone, []string{showing}) {
		t.Errorf("got %+v", report)
	}

	head := tb.Add("2|zoe").SnapshotID
	pending := writeInMetadataFolder(tb, fmt.Sprintf("partition-stats-%d-new.parquet", head), partitionStatistics(t, erasedValue))
	report, err := eraseRows(tb, erasedPerson(), maintenance.EraseOptions{})
	if !errors.Is(err, maintenance.ErrNotErased) || len(report.Remaining) != 1 || report.Remaining[0].Location != pending {
		t.Errorf("a file that may yet be committed gave %+v, %v", report, err)
	}
}
