package ingest_test

import (
	"fmt"
	"testing"

	"github.com/lakekit/lakekit/ingest"
)

func fromPostgres(op, row string, lsn int) string {
	image := map[bool]string{true: "before", false: "after"}[op == "d"]
	return fmt.Sprintf(`{"op":%q,%q:%s,"source":{"connector":"postgresql","lsn":%d}}`, op, image, row, lsn)
}

func TestADeleteIsNotMadeOldByADefault(t *testing.T) {
	r := newReplica(t, "version int not null", ingest.Debezium)
	r.how.LatestBy = "version"
	insert, keyOnly := fromPostgres("c", `{"id":1,"version":5}`, 1), fromPostgres("d", `{"id":1,"version":1}`, 9)
	wantError(t, r.try(insert, keyOnly), `that of id = 1 is older than the row if its "version" is real`)
	r.apply(insert, fromPostgres("c", `{"id":2,"version":5}`, 2))
	wantError(t, r.try(keyOnly), "column's default")
	r.apply(fromPostgres("d", `{"id":2,"version":5}`, 3))
	r.want("1,5")

	r.options.Assume = ingest.Assumptions{{Encoding: ingest.BeforeFull}}
	r.apply(keyOnly)
	r.want("1,5")
	r.options.Assume = ingest.Assumptions{{Encoding: ingest.BeforeKey}}
	r.apply(keyOnly)
	r.want()
}

func TestAFillerNamesNoRow(t *testing.T) {
	r := newReplica(t, "code string not null", ingest.Debezium)
	r.how.Key = []string{"code"}
	r.apply(fromPostgres("c", `{"id":1,"code":""}`, 1), fromPostgres("c", `{"id":2,"code":"none"}`, 2), fromPostgres("c", `{"id":3,"code":"c"}`, 3))
	wantError(t, r.try(fromPostgres("d", `{"id":3,"code":""}`, 4)), `column "code": a delete may hold the whole row`)
	wantError(t, r.try(fromPostgres("d", `{"id":3,"code":"none"}`, 4)), `has another "id" than the row`)
	r.want(`1,""`, "2,none", "3,c")
	r.options.Assume = ingest.Assumptions{{Encoding: ingest.BeforeFull}}
	r.apply(fromPostgres("d", `{"id":1,"code":""}`, 4))
	r.want("2,none", "3,c")
}

func TestADefaultInTheDeclaredKeyNamesNoRow(t *testing.T) {
	// The source's key is serial, and its id has the default 7.
	r := newReplica(t, "serial int, loaded string", ingest.Debezium)
	r.options.Set = map[string]string{"loaded": "first"}
	seven, eight := fromPostgres("c", `{"id":7,"serial":1}`, 1), fromPostgres("c", `{"id":8,"serial":2}`, 2)
	ofEight := fromPostgres("d", `{"id":7,"serial":2}`, 3)
	wantError(t, r.try(eight, ofEight), "finds no row")
	wantError(t, r.try(seven, eight, ofEight), `that of id = 7 has another "serial"`)
	r.apply(seven, eight)
	wantError(t, r.try(ofEight), `that of id = 7 has another "serial"`)
	r.want("7,1,first", "8,2,first")

	// Whole rows vouch for themselves, even twice, or after changes that later ones hide.
	r.options.Set = map[string]string{"loaded": "second"}
	r.apply(
		fromPostgres("d", `{"id":7,"serial":1}`, 4), fromPostgres("d", `{"id":7,"serial":1}`, 4),
		fromPostgres("u", `{"id":8,"serial":3}`, 5), fromPostgres("u", `{"id":8,"serial":4}`, 6),
		fromPostgres("d", `{"id":8,"serial":4}`, 7), fromPostgres("c", `{"id":8,"serial":5}`, 8),
	)
	r.want("8,5,second")
}

func TestASnapshotComesBeforeTheStream(t *testing.T) {
	r := newReplica(t, "v string", ingest.Debezium)
	read := func(id int, snapshot string) string {
		return fmt.Sprintf(`{"op":"r","after":{"id":%d,"v":"read"},"source":{"connector":"postgresql","lsn":50,"snapshot":%s}}`, id, snapshot)
	}
	r.apply(
		fromPostgres("u", `{"id":1,"v":"streamed"}`, 40), read(1, `"last"`),
		read(2, `true`), fromPostgres("d", `{"id":2}`, 41),
		read(3, `"incremental"`), fromPostgres("u", `{"id":3,"v":"streamed"}`, 42),
		fromPostgres("u", `{"id":4,"v":"streamed"}`, 60), read(4, `"incremental"`),
	)
	r.want("1,streamed", "3,read", "4,streamed")
}
