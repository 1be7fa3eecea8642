package datafile

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/parquet-go/parquet-go"

	"github.com/lakekit/lakekit/schema"
)

func TestColumnsBindByFieldID(t *testing.T) {
	stored := schemaOf(t, "a int, b float, s struct<x int>, l list<struct<y int>>")
	data := writeBatches(t, stored, nil, batchFromJSON(t, stored, `[{"a": -2, "b": 1.5, "s": {"x": 3}, "l": [{"y": 4}, null]}, {"a": 9}]`)).data
	added := []schema.Field{{ID: 50, Name: "x", Type: schema.Int}}
	list := *stored.Field(3).Type.(*schema.ListType)
	list.Element = &schema.StructType{FieldList: []schema.Field{{ID: 51, Name: "y", Type: schema.String}}}
	evolved := iceberg.NewSchema(1,
		schema.Field{ID: 2, Name: "a", Type: schema.Double},
		schema.Field{ID: 1, Name: "b", Type: schema.Long},
		schema.Field{ID: 3, Name: "s", Type: &schema.StructType{FieldList: added}},
		schema.Field{ID: 4, Name: "l", Type: &list},
		schema.Field{ID: 52, Name: "m", Type: &schema.MapType{KeyID: 53, KeyType: schema.String, ValueID: 54, ValueType: schema.Int}},
	)
	rows := []string{"1.5 -2 {null} [{null}, null] null", "null 9 null null null"}
	for where, want := range map[string][]string{
		"": rows, "b < 0": rows[:1], "b > 9": nil, "b < 6000000000": rows, "a = 1.5": rows[:1],
		"s.x is null": rows, "s.x = 3": nil, "s is null": rows[1:], "l is not null": rows[:1], "m is null": rows,
	} {
		query{schema: evolved, where: where}.expect(t, data, want)
	}

	for field, part := range map[*schema.Field]string{
		{ID: 1, Name: "a", Type: schema.String}:                 "cannot be read as string",
		{ID: 3, Name: "s", Type: schema.Int}:                    "nested differently",
		{ID: 2, Name: "b", Type: schema.Float, Required: true}:  "required, and has a null",
		{ID: 60, Name: "c", Type: schema.Float, Required: true}: "required, and the file lacks it",
	} {
		_, _, err := query{schema: iceberg.NewSchema(0, *field)}.try(t, data)
		expectError(t, err, `"`+field.Name+`"`, part)
	}
}

func TestAFileWithoutIDsTakesPartitionThenMappingThenNull(t *testing.T) {
	type item struct {
		Qty int32 `parquet:"qty"`
	}
	type row struct {
		Old    int64  `parquet:"old"`
		Region string `parquet:"region"`
		Items  []item `parquet:"items,list"`
	}
	var out bytes.Buffer
	succeed(t, parquet.Write(&out, []row{{1, "stale", []item{{5}}}, {2, "stale", nil}}))
	q := query{schema: schemaOf(t, "id long, region string, items list<struct<units int>>, later int")}
	_, _, err := q.try(t, out.Bytes())
	expectError(t, err, "no field IDs", "schema.name-mapping.default")

	q.mapping = q.schema.NameMapping()
	q.mapping[0].Names = []string{"id", "old"}
	q.mapping[2].Fields[0].Fields[0].Names = []string{"qty"}
	q.constants = map[int]schema.Value{2: schema.Value("eu")}
	rows := []string{`1 "eu" [{5}] null`, `2 "eu" [] null`}
	for where, want := range map[string][]string{
		"": rows, "region = 'eu' and id = 2 and later is null": rows[1:], "region = 'stale' or later = 1": nil,
	} {
		q.where = where
		q.expect(t, out.Bytes(), want)
	}
}

func TestAColumnAddedWithADefaultHasItInOlderFiles(t *testing.T) {
	stored := schemaOf(t, "a int, s struct<x int>")
	data := writeBatches(t, stored, nil, batchFromJSON(t, stored, `[{"s": {}}, {"a": 1}]`)).data
	s := iceberg.NewSchema(1,
		schema.Field{ID: 1, Name: "a", Type: schema.Int, InitialDefault: 5.0},
		schema.Field{ID: 2, Name: "s", Type: &schema.StructType{FieldList: []schema.Field{{ID: 9, Name: "y", Type: schema.Boolean, InitialDefault: true}}}},
		schema.Field{ID: 10, Name: "n", Type: schema.Int, Required: true, InitialDefault: 342342.0},
		schema.Field{ID: 11, Name: "day", Type: schema.Date, InitialDefault: "2003-10-20"},
		schema.Field{ID: 12, Name: "big", Type: schema.Long, InitialDefault: json.Number("9007199254740993")},
	)
	rows := []string{"null {true} 342342 2003-10-20 9007199254740993", "1 null 342342 2003-10-20 9007199254740993"}
	for where, want := range map[string][]string{
		"": rows, "n = 342342 and a = 1": rows[1:], "day is null or a = 5": nil,
		"s.y = true": rows[:1], "s.y is null": rows[1:],
	} {
		query{schema: s, where: where}.expect(t, data, want)
	}

	rounded := iceberg.NewSchema(1, schema.Field{ID: 12, Name: "big", Type: schema.Long, InitialDefault: float64(1 << 53)})
	_, _, err := query{schema: rounded}.try(t, data)
	expectError(t, err, `"big"`, "initial-default")
}
