package hive

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/internal/hivetypes"
	"github.com/lakekit/lakekit/metadata"
)

// A table is the metastore's Table.
type table record

// The fields of a table.
const (
	tableName, tableDatabase, tableOwner           = 1, 2, 3
	tableCreated, tableAccessed, tableRetention    = 4, 5, 6
	tableStorage, tablePartitions, tableParameters = 7, 8, 9
	tableKind                                      = 12
)

const (
	tableType, icebergTable, icebergView = "table_type", "ICEBERG", "ICEBERG-VIEW"

	metadataLocation = "metadata_location"
	external         = "EXTERNAL"
	keepStatistics   = "DO_NOT_UPDATE_STATS" // or the metastore lists the table's folder
	ownerProperty    = "hive.metastore.table.owner"

	// The widths of the metastore's own columns.
	maxParameter, maxComment = 32672, 256
)

func newTable(name catalog.Ident, user string, meta *metadata.Table) table {
	now := i32(time.Now().Unix())
	return table{
		tableName: text(name.Table), tableDatabase: text(name.Namespace), tableOwner: text(cmp.Or(meta.Properties[ownerProperty], user)),
		tableCreated: now, tableAccessed: now, tableRetention: i32(math.MaxInt32), tablePartitions: list(thrift.STRUCT),
		tableKind: text("EXTERNAL_TABLE"), tableParameters: textMap(map[string]string{external: "TRUE"}),
	}
}

func (t table) parameters() map[string]string { return t[tableParameters].textMap() }
func (t table) pointer() string               { return t.parameters()[metadataLocation] }
func (t table) is(kind string) bool           { return strings.EqualFold(t.parameters()[tableType], kind) }

// movesWhenRenamed reports whether the metastore takes the table's folder for its own.
func (t table) movesWhenRenamed() bool {
	p := t.parameters()
	return !strings.EqualFold(p[external], "true") || strings.EqualFold(p["TRANSLATED_TO_EXTERNAL"], "true")
}

// describe brings the metastore's copy of a table up to the swap's next version.
func (s *swap) describe(t table) error {
	p := t.parameters()
	for key := range s.base.Properties {
		delete(p, parameterFor(key))
	}
	for key, setting := range s.next.Properties {
		setIfItFits(p, parameterFor(key), setting)
	}
	delete(p, "")
	if err := describeState(p, s.next); err != nil {
		return err
	}
	p[tableType], p[metadataLocation], p[keepStatistics] = icebergTable, s.to, "true"
	setIfItFits(p, "previous_metadata_location", s.from)
	delete(p, "COLUMN_STATS_ACCURATE")

	input, output, serde := "org.apache.hadoop.mapred.FileInputFormat", "org.apache.hadoop.mapred.FileOutputFormat",
		"org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"
	delete(p, "storage_handler")
	if s.enabled(s.next.Properties, "engine.hive.enabled", false) {
		const class = "org.apache.iceberg.mr.hive.HiveIceberg"
		input, output, serde, p["storage_handler"] = class+"InputFormat", class+"OutputFormat", class+"SerDe", class+"StorageHandler"
	}
	t[tableParameters] = textMap(p)
	serdeInfo := t[tableStorage].fields[7]
	t[tableStorage] = t[tableStorage].with(record{
		1: columns(s.next), 2: text(s.next.Location), 3: text(input), 4: text(output),
		7: serdeInfo.with(record{2: text(serde), 3: textMap(serdeInfo.fields[3].textMap())}),
	})
	return nil
}

// parameterFor returns the parameter that repeats a table property, or "" for none.
func parameterFor(property string) string {
	switch property {
	case "gc.enabled":
		return "external.table.purge"
	case ownerProperty, external:
		return ""
	}
	return property
}

func setIfItFits(p map[string]string, key, setting string) {
	delete(p, key)
	if setting != "" && len(setting) <= maxParameter && len(key) <= maxComment {
		p[key] = setting
	}
}

// describeState sets the parameters that show a table's schema, layout and current snapshot.
func describeState(p map[string]string, meta *metadata.Table) (err error) {
	setJSON := func(key string, present bool, v any) {
		var encoded []byte
		if present && err == nil {
			encoded, err = json.Marshal(v)
		}
		setIfItFits(p, key, string(encoded))
	}
	var current metadata.Snapshot
	main, hasSnapshot := meta.Refs[metadata.Main]
	if hasSnapshot {
		snapshot, err := meta.Snapshot(main.SnapshotID)
		if err != nil {
			return err
		}
		current = *snapshot
	}
	setIfItFits(p, "uuid", meta.UUID)
	p["snapshot-count"] = strconv.Itoa(meta.NumSnapshots())
	setJSON("current-schema", true, meta.Schema())
	setJSON("default-partition-spec", !meta.Spec().IsUnpartitioned(), meta.Spec())
	setJSON("default-sort-order", len(meta.SortOrder().Fields) > 0, meta.SortOrder())
	setJSON("current-snapshot-id", hasSnapshot, current.ID)
	setJSON("current-snapshot-timestamp-ms", hasSnapshot, current.TimestampMs)
	setJSON("current-snapshot-summary", hasSnapshot, current.Summary)
	for key, total := range map[string]string{"numFiles": "total-data-files", "numRows": "total-records", "totalSize": "total-files-size"} {
		setIfItFits(p, key, current.Summary[total])
	}
	return err
}

func columns(meta *metadata.Table) value {
	all := list(thrift.STRUCT)
	for _, f := range meta.Schema().Fields() {
		column := record{1: text(f.Name), 2: text(hivetypes.Name(f.Type))}
		if f.Doc != "" {
			column[3] = text(fmt.Sprintf("%.*s", maxComment, f.Doc))
		}
		all.items = append(all.items, column.value())
	}
	return all
}
