package metadata_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

const (
	idColumn   = `{"id":1,"name":"id","required":true,"type":"long"}`
	noteColumn = `{"id":4,"name":"note","required":false,"type":"string"}`
	lastSchema = `{"action":"set-current-schema","schema-id":-1}`
	lastSpec   = `{"action":"set-default-spec","spec-id":-1}`
	lastOrder  = `{"action":"set-default-sort-order","sort-order-id":-1}`
	statistics = `{"action":"set-statistics","snapshot-id":1,"statistics":{"snapshot-id":1,"statistics-path":"s","file-size-in-bytes":9,"x":1,
		"file-footer-size-in-bytes":1,"blob-metadata":[{"type":"t","snapshot-id":1,"sequence-number":1,"fields":[1],"properties":null}]}}`
	partitionStatistics = `{"action":"set-partition-statistics","partition-statistics":{"snapshot-id":1,"statistics-path":"ps","file-size-in-bytes":9}}`
)

func addSchema(columns ...string) string {
	return `{"action":"add-schema","schema":{"type":"struct","schema-id":77,"fields":[` + strings.Join(columns, ",") + `]}}`
}

func addSpec(source, id int, name, transform string) string {
	return fmt.Sprintf(`{"action":"add-spec","spec":{"spec-id":77,"fields":[{"source-id":%d,"field-id":%d,"name":%q,"transform":%q}]}}`, source, id, name, transform)
}

func addOrder(source int, transform string) string {
	return fmt.Sprintf(`{"action":"add-sort-order","sort-order":{"order-id":77,"fields":[{"source-id":%d,"transform":%q,"direction":"asc","null-order":"nulls-last"}]}}`, source, transform)
}

func addSnapshot(members string) string {
	return `{"action":"add-snapshot","snapshot":{"snapshot-id":3,"timestamp-ms":300,"manifest-list":"l3",` + members + `}}`
}

func setRef(name string, id int64, members string) string {
	return fmt.Sprintf(`{"action":"set-snapshot-ref","ref-name":%q,"snapshot-id":%d,%s}`, name, id, members)
}

func decodeAll[U any](decode func(jsontext.Value) (U, error), texts []string) (updates []U, err error) {
	for _, text := range texts {
		u, bad := decode(jsontext.Value(text))
		updates, err = append(updates, u), errors.Join(err, bad)
	}
	return updates, err
}

// receive commits what a client sent, or creates a table if meta is nil, and reads the result back.
func receive(meta *metadata.Table, texts ...string) (*metadata.Table, error) {
	updates, err := decodeAll(metadata.DecodeUpdate, texts)
	switch now := time.UnixMilli(1000); {
	case err != nil:
	case meta == nil:
		meta, err = metadata.Create(updates, now)
	default:
		meta, err = meta.Apply("before", now, updates...)
	}
	if err != nil {
		return nil, err
	}
	return reread(meta), nil
}

func member(meta *metadata.Table, key string) string {
	return string(must(json.Marshal(stored(meta)[key])))
}

func TestTheServerNumbersSchemasSpecsAndOrders(t *testing.T) {
	ids := func(m *metadata.Table) []int {
		return []int{m.Schema().ID, m.Spec().ID(), m.SortOrder().ID, m.LastColumnID, m.LastPartitionID}
	}
	change := []string{addSchema(idColumn, noteColumn), lastSchema, addSpec(4, 1003, "z", "zorder"), lastSpec, addOrder(4, "zorder"), lastOrder}
	meta := must(receive(parse(version2), change...))
	equal(t, ids(meta), []int{2, 2, 1, 4, 1003})
	equal(t, meta.Spec().Field(0).Transform.String(), "zorder")

	meta = must(receive(meta, addSchema(idColumn), lastSchema, `{"action":"add-spec","spec":{"fields":[]}}`, lastSpec,
		`{"action":"add-sort-order","sort-order":{"order-id":5,"fields":[]}}`, lastOrder))
	equal(t, ids(meta), []int{1, 1, 0, 4, 1003})
	change[2] = addSpec(4, 1009, "z", "zorder")
	equal(t, ids(must(receive(meta, change...))), []int{2, 2, 1, 4, 1003})

	meta = must(receive(meta, `{"action":"remove-schemas","schema-ids":[2,9]}`, `{"action":"remove-partition-specs","spec-ids":[0,2]}`))
	equal(t, []int{len(must(meta.Schemas())), len(must(meta.Specs()))}, []int{2, 1})
	equal(t, strings.Count(string(must(meta.JSON(nil))), `"x-`), 9)
}

func TestBadUpdatesAreRefused(t *testing.T) {
	column := func(name, kind string) string {
		return fmt.Sprintf(`{"id":8,"name":%q,"required":false,"type":%s}`, name, kind)
	}
	for want, updates := range map[string][]string{
		"not JSON":                    {`{"action":`},
		`"action" is missing`:         {`null`},
		"no such action for tables":   {`{"action":"add-view-version"}`},
		`"schema-id" is missing`:      {`{"action":"set-current-schema","schema-id":null}`},
		"has added none":              {lastSpec},
		"there is no sort order 4":    {`{"action":"set-default-sort-order","sort-order-id":4}`},
		"schema 1 is the current one": {`{"action":"remove-schemas","schema-ids":[1]}`},
		"spec 1 is the current one":   {`{"action":"remove-partition-specs","spec-ids":[1]}`},
		"needs format version 3":      {addSchema(column("v", `"variant"`))},
		`the full name "a.x"`:         {addSchema(strings.Replace(noteColumn, "note", "a.x", 1), column("a", `{"type":"struct","fields":[{"id":9,"name":"x","required":false,"type":"int"}]}`))},
		`day does not take column`:    {addSpec(1, 1003, "d", "day")},
		"out of range":                {addSpec(1, 1<<40, "d", "identity")},
		"needs one source-id":         {`{"action":"add-spec","spec":{"fields":[{"source-ids":[1,2],"name":"z","transform":"zorder"}]}}`},
		"several sources":             {`{"action":"add-sort-order","sort-order":{"fields":[{"source-ids":[1,2],"transform":"z","direction":"asc","null-order":"nulls-last"}]}}`},
		`"city": its source, field 2`: {`{"action":"set-default-spec","spec-id":0}`},
		"sort field 1: its source":    {addOrder(1, "identity"), lastOrder, addSchema(noteColumn), lastSchema},
		"that is not its source":      {addSchema(idColumn, column("b", `"int"`)), addSpec(1, 1003, "b", "bucket[2]"), lastSchema},
		"more than the limit of 256":  slices.Repeat([]string{addSchema(idColumn)}, 257),
		`"timestamp-ms" is missing`:   {`{"action":"add-snapshot","snapshot":{"snapshot-id":3}}`},
		"ahead of the server's clock": {strings.Replace(addSnapshot(`"sequence-number":3`), "300", "61001", 1)},
		"has schema 9":                {addSnapshot(`"sequence-number":3,"schema-id":9`)},
		"has no row IDs":              {addSnapshot(`"sequence-number":3,"first-row-id":0,"added-rows":1`)},
		"added-rows is negative":      {addSnapshot(`"sequence-number":3,"added-rows":-1`)},
		"nests deeper":                {addSnapshot(`"x":` + strings.Repeat("[", 999) + strings.Repeat("]", 999))},
		"a number is longer":          {addSnapshot(`"x":` + strings.Repeat("1", 1001))},
		"a key is longer":             {`{"action":"set-properties","updates":{"` + strings.Repeat("k", 50_001) + `":""}}`},
		"a tag cannot have":           {setRef("t", 1, `"type":"tag","min-snapshots-to-keep":1`)},
		"max-ref-age-ms is 0":         {setRef("t", 1, `"type":"tag","max-ref-age-ms":0`)},
		"must be a branch":            {setRef("main", 1, `"type":"tag"`)},
		"is not in the table":         {setRef("b", 8, `"type":"branch"`)},
		`"a" is null`:                 {`{"action":"set-properties","updates":{"a":null}}`},
		"is reserved":                 {`{"action":"set-properties","updates":{"format-version":"3"}}`},
		"cannot go back":              {`{"action":"upgrade-format-version","format-version":1}`},
		"only versions 1 to 3":        {`{"action":"upgrade-format-version","format-version":4}`},
		"is not a UUID":               {`{"action":"assign-uuid","uuid":"u"}`},
		"the location is empty":       {`{"action":"set-location","location":""}`},
		`blob 1: "fields" is missing`: {strings.Replace(statistics, `"fields":[1],`, "", 1)},
		"is not Base64":               {`{"action":"add-encryption-key","encryption-key":{"key-id":"k","encrypted-key-metadata":"?"}}`},
	} {
		_, err := receive(parse(version2), updates...)
		wantError(t, err, metadata.ErrBadUpdate, want)
	}
}

func TestStaleUpdatesConflict(t *testing.T) {
	const version3 = `{"action":"upgrade-format-version","format-version":3}`
	for want, updates := range map[string][]string{
		`"v1" points to snapshot 1`:  {`{"action":"remove-snapshots","snapshot-ids":[1]}`},
		`"b" points to snapshot 1`:   {`{"action":"remove-snapshot-ref","ref-name":"v1"}`, `{"action":"remove-snapshots","snapshot-ids":[1]}`, setRef("b", 1, `"type":"branch"`)},
		"since snapshot 1 has it":    {`{"action":"remove-schemas","schema-ids":[0]}`},
		"sequence number 2":          {addSnapshot(`"sequence-number":2,"parent-snapshot-id":1`)},
		"sequence number 1":          {addSnapshot(`"sequence-number":1`)},
		"lacks first-row-id":         {version3, addSnapshot(`"sequence-number":3`)},
		"behind the table's next, 5": {version3, addSnapshot(`"sequence-number":3,"first-row-id":0,"added-rows":5`), strings.Replace(addSnapshot(`"sequence-number":4,"first-row-id":4,"added-rows":1`), ":3,", ":4,", 1)},
		"already has the UUID":       {`{"action":"assign-uuid","uuid":"00000000-03fe-4693-9a96-a0705ddf69c1"}`},
	} {
		_, err := receive(parse(version2), updates...)
		if wantError(t, err, metadata.ErrConflict, want); errors.Is(err, metadata.ErrBadUpdate) {
			t.Errorf("%v is also a bad update", err)
		}
	}
}

func TestAReceivedSnapshotKeepsUnknownKeysAndLosesNulls(t *testing.T) {
	// It has no parent, so it may share the last sequence number, as when two replace a table at once.
	meta := must(receive(parse(version2), addSnapshot(`"sequence-number":2,"parent-snapshot-id":null,"summary":null,"x":{"n":9007199254740993}`),
		setRef("main", 3, `"type":"BRANCH","max-ref-age-ms":null,"max-snapshot-age-ms":5`),
		`{"action":"remove-snapshot-ref","ref-name":"v1"}`))
	equal(t, member(meta.WithoutHistory(), "snapshots"), `[{"manifest-list":"l3","sequence-number":2,"snapshot-id":3,"timestamp-ms":300,"x":{"n":9007199254740993}}]`)
	equal(t, meta.Refs["main"].Retention, metadata.Retention{MaxSnapshotAgeMs: 5})
	equal(t, meta.NumSnapshots(), 3)
}

func TestARefMayGoAfterItsSnapshot(t *testing.T) {
	meta := must(receive(parse(version2), partitionStatistics, setRef("main", 1, `"type":"branch"`), `{"action":"remove-schemas","schema-ids":[0]}`,
		`{"action":"remove-snapshots","snapshot-ids":[1]}`, `{"action":"remove-snapshot-ref","ref-name":"v1"}`, setRef("main", head, `"type":"branch"`)))
	equal(t, meta.NumSnapshots(), 1)
	equal(t, must(meta.StatisticsFiles()), nil)
	equal(t, must(meta.SnapshotLog())[0].SnapshotID, head)

	meta = must(receive(parse(version2), setRef("main", 1, `"type":"branch"`), `{"action":"remove-snapshot-ref","ref-name":"main"}`))
	equal(t, len(must(meta.SnapshotLog())), 2) // no reader saw main at 1
}

func TestStatisticsKeysAndLocations(t *testing.T) {
	key := func(id, data string) string {
		return fmt.Sprintf(`{"action":"add-encryption-key","encryption-key":{"key-id":%q,"encrypted-key-metadata":%q,"properties":null}}`, id, data)
	}
	texts := []string{
		statistics, partitionStatistics, key("a", "AA=="), key("b", "AA=="), key("b", "AQ=="), `{"action":"remove-encryption-key","key-id":"a"}`,
		`{"action":"set-location","location":"file:/new/"}`, `{"action":"set-properties","updated":{"write.object-storage.path":"o","encryption.key-id":"k"}}`,
		addSnapshot(`"sequence-number":3,"key-id":"b"`),
	}
	equal(t, metadata.Locations(must(decodeAll(metadata.DecodeUpdate, texts))...), []string{"s", "ps", "file:/new/", "o", "l3"})
	base := parse(version2)
	meta := must(receive(base, texts...))
	equal(t, stored(base), stored(parse(version2)))
	equal(t, must(meta.Locations()), []string{"file:/new", "o", "l1", "l2", "l3", "s", "ps", "f0", "before"})
	equal(t, member(meta, "encryption-keys"), `[{"encrypted-key-metadata":"AA==","key-id":"b"}]`)
	equal(t, member(meta, "statistics"), `[{"blob-metadata":[{"fields":[1],"sequence-number":1,"snapshot-id":1,"type":"t"}],`+
		`"file-footer-size-in-bytes":1,"file-size-in-bytes":9,"snapshot-id":1,"statistics-path":"s","x":1}]`)

	for action, left := range map[string]string{"remove-statistics": "ps", "remove-partition-statistics": "s"} {
		next := must(receive(meta, `{"action":"`+action+`","snapshot-id":1}`))
		equal(t, must(next.StatisticsFiles()), []metadata.StatisticsFile{{SnapshotID: 1, Path: left, Size: 9}})
	}
}

func TestCreateVersion1FromUpdates(t *testing.T) {
	const id = "9c12d441-03fe-4693-9a96-a0705ddf69c1"
	updates := []string{
		`{"action":"assign-uuid","uuid":"` + id + `"}`, `{"action":"upgrade-format-version","format-version":1}`,
		addSchema(idColumn), lastSchema, addSpec(1, 1000, "b", "bucket[2]"), lastSpec, addOrder(1, "identity"), lastOrder,
		`{"action":"set-properties","updates":{"format-version":"1","a":"b"}}`,
		addSnapshot(`"sequence-number":0,"schema-id":0`), setRef("main", 3, `"type":"branch"`), `{"action":"set-location","location":"/t"}`,
	}
	meta := must(receive(nil, updates...))
	equal(t, meta.UUID, id)
	for key, want := range map[string]string{
		"format-version": "1", "last-sequence-number": "null", "metadata-log": "[]", "properties": `{"a":"b"}`, "current-snapshot-id": "3",
		"default-sort-order-id": "1", "last-partition-id": "1000", "last-column-id": "1", "schema": strings.Trim(member(meta, "schemas"), "[]"),
		"partition-spec": `[{"field-id":1000,"name":"b","source-id":1,"transform":"bucket[2]"}]`,
		"snapshots":      `[{"manifest-list":"l3","schema-id":0,"snapshot-id":3,"timestamp-ms":300}]`,
	} {
		equal(t, member(meta, key), want)
	}
	_, err := receive(meta, addSpec(1, 1001, "id", "identity"))
	wantError(t, err, metadata.ErrBadUpdate, "numbers them in order")
	_, err = receive(nil, updates[:len(updates)-1]...)
	wantError(t, err, metadata.ErrBadUpdate, "needs a location")
	_, err = receive(nil, updates[:2]...)
	wantError(t, err, metadata.ErrBadUpdate, "needs a schema")

	upgraded := must(receive(parse(earlyVersion1), `{"action":"upgrade-format-version","format-version":2}`))
	equal(t, len(upgraded.UUID), len(id))
}

func TestADefinitionGetsFreshIDs(t *testing.T) {
	const request = `{"name":"t","location":"/t","properties":{"format-version":"3"},"stage-create":null,
		"schema":{"type":"struct","schema-id":4,"identifier-field-ids":[0],"fields":[
			{"id":7,"name":"p","required":false,"type":{"type":"struct","fields":[{"id":1,"name":"x","required":false,"type":"int"}]}},
			{"id":0,"name":"id","required":true,"type":"long","write-default":9007199254740993},
			{"id":2,"name":"v","required":false,"type":"variant"},
			{"id":3,"name":"g","required":false,"type":"geography(srid:4269, karney)"}]},
		"partition-spec":{"spec-id":3,"fields":[{"source-id":0,"field-id":1007,"name":"z","transform":"zorder"}]},
		"write-order":{"order-id":9,"fields":[{"source-id":1,"transform":"identity","direction":"desc","null-order":"nulls-last"}]}}`
	meta := reread(must(metadata.New(must(metadata.DecodeDefinition([]byte(request))))))
	s := meta.Schema()
	equal(t, []int{meta.FormatVersion, s.ID, s.IdentifierFieldIDs[0], meta.LastColumnID, meta.SortOrder().ID}, []int{3, 0, 2, 5, 1})
	equal(t, member(meta, "partition-specs"), `[{"fields":[{"field-id":1000,"name":"z","source-id":2,"transform":"zorder"}],"spec-id":0}]`)
	equal(t, partition.FormatOrder(meta.SortOrder(), s), "p.x desc")
	equal(t, schema.WriteDefault.Text(s.Field(1)), "9007199254740993")
	equal(t, s.Field(3).Type.String(), "geography(srid:4269, karney)")
	equal(t, meta.Properties, map[string]string{"write.parquet.compression-codec": "zstd"})

	_, err := metadata.New(must(metadata.DecodeDefinition([]byte(strings.Replace(request, `:"3"`, `:"2"`, 1)))))
	equal(t, metadata.JavaMessage(err), "Invalid schema for v2:\n- Invalid type for v: variant is not supported until v3")
	_, err = metadata.DecodeDefinition([]byte(strings.Replace(request, `"source-id":1`, `"source-id":9`, 1)))
	wantError(t, err, metadata.ErrBadUpdate, "uses field 9")
}

// FuzzReceive checks that an update is refused, or gives a table that can be read.
func FuzzReceive(f *testing.F) {
	for _, seed := range []string{addSchema(idColumn), addSpec(1, 1003, "b", "void"), addOrder(1, "identity"), addSnapshot(`"sequence-number":3`), statistics, lastSchema} {
		f.Add(seed)
		f.Add(seed[:len(seed)/2])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := receive(parse(version2), text); err != nil && !errors.Is(err, metadata.ErrBadUpdate) && !errors.Is(err, metadata.ErrConflict) {
			t.Errorf("%v is of no kind", err)
		}
	})
}

func BenchmarkReceiveAt1000Snapshots(b *testing.B) {
	meta := must(newTable(nil))
	var expire []string
	for id := range int64(1000) {
		meta = appendTo(meta, metadata.Main, id+10, id)
		expire = append(expire, fmt.Sprintf(`{"action":"remove-snapshots","snapshot-ids":[%d]}`, id+9))
	}
	for name, texts := range map[string][]string{"append": {addSnapshot(`"sequence-number":1001`), setRef("main", 3, `"type":"branch"`)}, "expire": expire} {
		b.Run(name, func(b *testing.B) {
			var buf []byte
			for b.Loop() {
				buf = must(must(meta.Apply("before", time.Now(), must(decodeAll(metadata.DecodeUpdate, texts))...)).Encode(buf))
			}
		})
	}
}
