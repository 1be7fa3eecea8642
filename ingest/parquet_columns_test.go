package ingest_test

import (
	"testing"

	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
)

func TestParquetNamesMatchAsThoseOfCSVDo(t *testing.T) {
	file := parquetOfCSV(t, `"Order ID" long, "Ship To" struct<"Zip Code": int>, l list<struct<"A b": int>>, m map<string, struct<"C-d": int>>`,
		"Order ID,Ship To,l,m\n"+`1,"{""Zip Code"":2}","[{""A b"":3}]","{""k"":{""C-d"":4}}"`+"\n")
	s := mustParse(t, "order_id long, ship_to struct<zip_code: int>, l list<struct<a_b: int>>, m map<string, struct<c_d: int>>")
	const want = `{"order_id":1,"ship_to":{"zip_code":2},"l":[{"a_b":3}],"m":{"k":{"c_d":4}}}` + "\n"
	if got, err := convert(t, open(t, "f.parquet", file), s, output.JSONL); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}

	spaced := parquetOfCSV(t, `id int, "Unit Price" int`, "id,Unit Price\n1,7\n")
	r := newReplica(t, "unit_price int, note string", ingest.CSV)
	r.apply("id,unit_price,note", "1,5,kept")
	r.options.Format = ingest.Parquet
	r.apply(spaced)
	r.want("1,7,kept")
	wantError(t, r.try(parquetOfCSV(t, `id int, "Unit Price" int, unit_price int`, "id\n1\n")), "given twice")

	both := ingest.New([]string{writeFile(t, "a.csv", "id,unit_price\n2,3\n"), writeFile(t, "b.parquet", spaced)}, ingest.Options{})
	if got, err := readAs(t, both, ""); err != nil || got != "id,unit_price\n2,3\n1,7\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
