package hive

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// A lake has a table name in a database of its own, and looks at the metastore as another engine would.
type lake struct {
	*catalogtest.Lake
	name  catalog.Ident
	other *metastore
}

func newLake(t *testing.T) *lake {
	t.Parallel()
	uri, _ := testenv.Hive(t)
	l := &lake{Lake: catalogtest.NewLake(t, uri), name: catalog.Ident{Namespace: freshName(), Table: "orders"}}
	p, err := Connect(uri, catalog.Config{})
	l.Check(err)
	l.other = p.(*metastore)
	t.Cleanup(func() { l.Check(p.Close()) })
	return l
}

func (l *lake) stored() table {
	l.Helper()
	t, err := l.other.table(l.Context(), l.name)
	l.Check(err)
	return t
}

func (l *lake) edit(change func(t table, parameters map[string]string)) {
	l.Helper()
	t := l.stored()
	parameters := t.parameters()
	change(t, parameters)
	t[tableParameters] = textMap(parameters)
	l.Check(l.other.alter(l.Context(), l.name, t, l.stored().pointer()))
}

func (l *lake) define(cat catalog.Catalog, columns string, d metadata.Definition) *catalog.Entry {
	l.Helper()
	var err error
	d.Schema, err = schema.Parse(columns)
	l.Check(err)
	staged, err := cat.Stage(l.Context(), l.name, d)
	l.Check(err)
	created, err := cat.Commit(l.Context(), staged, catalog.Change{})
	l.Check(err)
	return created
}

func TestTheMetastoreRepeatsTheTableAndKeepsWhatOthersSet(t *testing.T) {
	l := newLake(t)
	first := l.define(l.Catalog, "id long, at timestamptz, price decimal(9,2), tags map<string, list<uuid>>, p struct<x: int, y: binary>",
		metadata.Definition{Properties: map[string]string{"gc.enabled": "false", "old": "1", external: "FALSE", "long": strings.Repeat("x", 40_000)}})
	l.edit(func(t table, parameters map[string]string) {
		parameters["steward"], t[tableOwner] = "finance", text("etl")
		t[tableStorage] = t[tableStorage].with(record{10: textMap(map[string]string{"tier": "hot"})})
	})
	change := catalogtest.Append(first, 7)
	change.Updates = append(change.Updates, metadata.RemoveProperties{Removals: []string{"old"}},
		metadata.SetProperties{Updates: map[string]string{"engine.hive.enabled": "true"}})
	second := l.Commit(first, change)

	stored := l.stored()
	for key, want := range map[string]string{
		tableType: "ICEBERG", external: "TRUE", metadataLocation: second.Location, "previous_metadata_location": first.Location,
		"uuid": first.Metadata.UUID, "current-snapshot-id": "7", "snapshot-count": "1", "external.table.purge": "false",
		"steward": "finance", "old": "", "long": "", "storage_handler": "org.apache.iceberg.mr.hive.HiveIcebergStorageHandler",
	} {
		catalogtest.Equal(l.Lake, key+"="+stored.parameters()[key], key+"="+want)
	}
	descriptor := stored[tableStorage].fields
	got := []string{stored[tableOwner].text, stored[tableKind].text, descriptor[10].textMap()["tier"], descriptor[2].text}
	for _, column := range descriptor[1].items {
		got = append(got, column.fields[1].text+" "+column.fields[2].text)
	}
	catalogtest.Equal(l.Lake, got, []string{
		"etl", "EXTERNAL_TABLE", "hot", first.Metadata.Location,
		"id bigint", "at timestamp", "price decimal(9,2)", "tags map<string,array<string>>", "p struct<x:int,y:binary>",
	})
}

func TestOtherKindsOfTableAreLeftAlone(t *testing.T) {
	l := newLake(t)
	ctx, first := l.Context(), l.Create(l.name)
	for _, kind := range []string{"", icebergView} {
		l.edit(func(_ table, parameters map[string]string) { parameters[tableType] = kind })
		_, err := l.Catalog.Commit(ctx, first, catalogtest.Append(first, 1))
		l.WantError(err, catalog.ErrNoTable)
		_, err = l.Catalog.Commit(ctx, l.Stage(l.name, nil), catalog.Change{})
		l.WantError(err, catalog.ErrTableExists)
		l.WantError(l.Catalog.Drop(ctx, l.name), catalog.ErrNoTable)
		names, err := l.Catalog.Tables(ctx, l.name.Namespace)
		l.Check(err)
		catalogtest.Equal(l.Lake, names, nil)
		catalogtest.Equal(l.Lake, l.stored().pointer(), first.Location)
	}
}

func TestRenameAndDropLeaveTheFiles(t *testing.T) {
	l := newLake(t)
	ctx := l.Context()
	l.Check(l.Open(catalog.Warehouse(t.TempDir())).CreateNamespace(ctx, l.name.Namespace))
	folder, err := l.other.NamespaceLocation(ctx, l.name.Namespace)
	l.Check(err)
	cat := l.Open(catalog.Warehouse(""), catalog.Store(storage.New(nil)))
	created := l.define(cat, "id long", metadata.Definition{Properties: map[string]string{"gc.enabled": "true"}})
	if !strings.HasPrefix(created.Location, folder+"/orders-") {
		t.Errorf("without a warehouse, the table is at %s and not in %s", created.Location, folder)
	}
	renamed := catalog.Ident{Namespace: l.name.Namespace, Table: "renamed"}
	l.Check(cat.Rename(ctx, l.name, renamed))
	l.Check(cat.Rename(ctx, renamed, l.name))

	l.edit(func(t table, parameters map[string]string) {
		t[tableKind] = text("MANAGED_TABLE")
		delete(parameters, external)
	})
	if err := cat.Rename(ctx, l.name, renamed); err == nil || !strings.Contains(err.Error(), "would move it") {
		t.Errorf("renaming a managed table gave %v", err)
	}
	l.Check(cat.Drop(ctx, l.name))
	l.Check(cat.DropNamespace(ctx, l.name.Namespace))
	file, _ := storage.LocalPath(created.Location)
	_, err = os.Stat(file)
	l.Check(err)
}

func TestARefusalIsNotAnUnknownOutcome(t *testing.T) {
	l := newLake(t)
	definition := metadata.Definition{Schema: l.Stage(l.name, nil).Metadata.Schema(), Location: "unheard-of://lake/orders"}
	staged, err := l.Catalog.Stage(l.Context(), l.name, definition)
	l.Check(err)
	_, err = l.Catalog.Commit(l.Context(), staged, catalog.Change{})
	l.WantError(err, catalog.ErrNotApplied)
	catalogtest.Equal(l.Lake, l.Store.Locations(), nil)
}

func TestBadSettingsAreRefusedWithoutRepeatingThem(t *testing.T) {
	for _, uri := range []string{"thrift://", "thrift://me:secret@127.0.0.1", "thrift://127.0.0.1:secret", "thrift://127.0.0.1/secret", "thrift://127.0.0.1,secret"} {
		if _, err := catalog.Open(t.Context(), uri); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v", uri, err)
		}
	}
	_, err := catalog.Open(t.Context(), "thrift://127.0.0.1", catalog.Properties(map[string]string{"hive.kerberos-authentication": "true"}))
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Kerberos gave %v", err)
	}
}

func TestFieldsOfEveryTypeSurvive(t *testing.T) {
	want := record{
		1: {kind: thrift.BOOL, number: 1}, 2: {kind: thrift.BYTE, number: -1}, 3: {kind: thrift.I16, number: -300}, 4: i32(-1), 5: i64(1 << 40),
		6: {kind: thrift.DOUBLE, real: 0.1}, 7: text("\xff\x00"), 8: {kind: thrift.SET, elem: thrift.I32, items: []value{i32(1)}}, 9: list(thrift.I64),
		99: {kind: thrift.MAP, key: thrift.STRING, elem: thrift.LIST, items: []value{text("k"), list(thrift.STRUCT, record{1: no}.value())}},
	}
	p := thrift.NewTBinaryProtocolConf(thrift.NewTMemoryBuffer(), nil)
	want.value().write(t.Context(), p)
	got, err := readRecord(t.Context(), p, 0)
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(value{})); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestParametersShowTheLayoutInIcebergsJSON(t *testing.T) {
	l := newLake(t)
	s := l.Stage(l.name, nil).Metadata.Schema()
	spec, err := partition.ParseSpec("bucket(4, id)", s)
	l.Check(err)
	l.define(l.Catalog, "id long", metadata.Definition{Spec: spec})
	for key, want := range map[string]string{"current-schema": `"name":"id"`, "default-partition-spec": `"transform":"bucket[4]"`} {
		if got := l.stored().parameters()[key]; !strings.Contains(got, want) {
			t.Errorf("%s is %q, without %s", key, got, want)
		}
	}
}
