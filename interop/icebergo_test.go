package interop

import (
	"encoding/hex"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"github.com/lakekit/lakekit/interop/icebergo"
)

type icebergGo struct{}

func (icebergGo) String() string { return "iceberg-go" }

func (icebergGo) read(t *testing.T, ref tableRef, q query) answer {
	t.Helper()
	cat := must(icebergo.Open(t.Context(), ref.lake))(t)
	defer func() { check(t, cat.Close()) }()
	loaded := must(cat.LoadTable(t.Context(), catalog.ToIdentifier(ref.name)))(t)

	var where iceberg.BooleanExpression = iceberg.AlwaysTrue{}
	for _, p := range q.Where {
		where = iceberg.NewAnd(where, p.icebergGo(t, loaded.Schema()))
	}
	scan := loaded.Scan(table.WithRowFilter(where), table.WithSelectedFields(q.Columns...))
	tasks := must(scan.PlanFiles(t.Context()))(t)
	_, batches, err := scan.ReadTasks(t.Context(), tasks)
	check(t, err)
	got := answer{Files: new(len(tasks))}
	for batch, err := range batches {
		if err != nil {
			t.Fatalf("where %v: %v", q.Where, err)
		}
		got.Rows = append(got.Rows, rowsOf(batch, q.Columns)...)
		batch.Release()
	}
	return got
}

func (p predicate) icebergGo(t *testing.T, s *iceberg.Schema) iceberg.BooleanExpression {
	column := iceberg.Reference(p.Column)
	if p.Op == "is null" {
		return iceberg.IsNull(column)
	}
	literal := iceberg.NewLiteral(p.Literal)
	switch kind, _ := s.FindTypeByName(p.Column); kind.(type) {
	case iceberg.BinaryType, iceberg.FixedType:
		literal = iceberg.NewLiteral(must(hex.DecodeString(p.Literal))(t))
	}
	op := map[string]iceberg.Operation{"=": iceberg.OpEQ, "<": iceberg.OpLT, ">=": iceberg.OpGTEQ}[p.Op]
	return iceberg.LiteralPredicate(op, column, literal)
}
