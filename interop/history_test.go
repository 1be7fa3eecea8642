package interop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// A story is a table that one engine changes step by step, and that all then read.
type story struct {
	*table.Table
	t      *testing.T
	ref    tableRef
	ours   lakekit
	author string
	peer   *remote // nil if the author is lakekit
}

func eachAuthor(t *testing.T, d dataset, test func(*testing.T, *story)) {
	for author, peer := range map[string]*remote{"lakekit": nil, "spark": &spark, "pyiceberg": &pyiceberg} {
		t.Run(author, func(t *testing.T) { test(t, newStory(t, d, author, peer)) })
	}
}

func newStory(t *testing.T, d dataset, author string, peer *remote) *story {
	s := &story{t: t, ref: tableRef{newLake(t, "sqlite"), "stories.t"}, author: author, peer: peer}
	if s.ours = connect(t, s.ref.lake); peer == nil {
		s.ours.create(t, s.ref, d, nil)
	} else {
		peer.create(t, s.ref, d, map[string]string{})
	}
	s.Table = s.ours.open(t, s.ref)
	return s
}

// do has the author take a step, which for a peer is an operation of its host.
func (s *story) do(op string, a args, ours func() error) {
	s.t.Helper()
	if s.peer == nil {
		check(s.t, ours())
	} else {
		s.peer.host.callOn(s.t, s.ref, s.author+"."+op, a, nil)
	}
}

func (s *story) batch(columns *schema.Schema, objects []string) arrow.RecordBatch {
	s.t.Helper()
	text := strings.NewReader("[" + strings.Join(objects, ",") + "]")
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema.ToArrow(columns), text)
	check(s.t, err)
	return batch
}

// append adds JSON objects to a branch, and returns the snapshot.
func (s *story) append(branch string, objects ...string) int64 {
	s.t.Helper()
	batch := s.batch(must(s.Scan().Schema(s.t.Context()))(s.t), objects)
	s.do("append", args{"rows": streamFile(s.t, batch), "branch": branch}, func() error {
		_, err := s.Append(s.t.Context(), sourceOf(batch), table.OnBranch(branch))
		return err
	})
	return must(s.Scan(table.At(branch)).Snapshot(s.t.Context()))(s.t).ID
}

// point makes a "branch" or a "tag" at a snapshot, or with "rollback" moves main there.
func (s *story) point(how, name string, snapshot int64) {
	s.t.Helper()
	s.do("point", args{"how": how, "name": name, "snapshot": snapshot}, func() (err error) {
		switch ref := (table.Ref{Name: name, At: table.AtSnapshot(snapshot)}); how {
		case "branch":
			_, err = s.CreateBranch(s.t.Context(), ref)
		case "tag":
			_, err = s.CreateTag(s.t.Context(), ref)
		default:
			_, err = s.Rollback(s.t.Context(), ref.At)
		}
		return err
	})
}

// expect has every engine read the columns of ddl, which must hold the JSON objects.
func (s *story) expect(q query, ddl string, objects ...string) {
	s.t.Helper()
	columns := must(schema.Parse(ddl))(s.t)
	for _, f := range columns.Fields() {
		q.Columns = append(q.Columns, f.Name)
	}
	for _, engine := range []reader{s.ours, spark, pyiceberg} {
		compareRows(s.t, engine, q, rowsOf(s.batch(columns, objects), q.Columns), engine.read(s.t, s.ref, q).Rows)
	}
}

func (s *story) expectIDs(at string, ids ...int) {
	s.t.Helper()
	objects := make([]string, len(ids))
	for i, id := range ids {
		objects[i] = withID(id)
	}
	s.expect(query{At: at}, "id long", objects...)
}

func withID(id int) string { return fmt.Sprintf(`{"id":%d}`, id) }

func TestEvolvedTablesReadTheSameEverywhere(t *testing.T) {
	t.Parallel()
	eachAuthor(t, dataset{
		{name: "qty", kind: "int", transform: "truncate(10, %s)"},
		{name: "note", kind: "string"},
		{name: "ratio", kind: "float"},
		{name: "price", kind: "decimal(9,2)"},
		{name: "city", kind: "string"},
		{name: "home", kind: "struct<zip: int, street: string>"},
	}, func(t *testing.T, s *story) {
		first := s.append("main",
			`{"id":1,"qty":-2,"note":"old","ratio":0.5,"price":"-1.50","city":"Oslo","home":{"zip":150,"street":"a"}}`,
			`{"id":2,"qty":9,"note":"old","city":"Rome"}`)
		s.point("tag", "before", first)
		s.do("evolve", args{}, func() error {
			_, err := s.Alter(t.Context(),
				table.RenameColumn("qty", "units"), table.WidenColumn("units", schema.Long),
				table.DropColumn("note"), table.AddColumn("note", schema.String),
				table.WidenColumn("ratio", schema.Double), table.WidenColumn("price", must(schema.ParseType("decimal(20,2)"))(t)),
				table.MoveColumnAfter("city", "id"),
				table.RenameColumn("home.zip", "code"), table.WidenColumn("home.code", schema.Long),
				table.DropColumn("home.street"), table.AddColumn("home.street", schema.String),
				table.SetPartitioning("city"))
			return err
		})
		const ddl = "id long not null, city string, units long, ratio double, price decimal(20,2), home struct<code: long, street: string>, note string"
		rows := []string{
			`{"id":1,"city":"Oslo","units":-2,"ratio":0.5,"price":"-1.50","home":{"code":150}}`,
			`{"id":2,"city":"Rome","units":9}`,
			`{"id":3,"city":"Oslo","units":6000000000,"ratio":0.1,"price":"123456789012.34","home":{"code":7000000000,"street":"b"},"note":"new"}`,
		}
		s.append("main", rows[2])

		spell := func(s *schema.Schema) string { return schema.FormatType(&schema.StructType{FieldList: s.Fields()}) }
		if diff := cmp.Diff(spell(must(schema.Parse(ddl))(t)), spell(must(s.Scan().Schema(t.Context()))(t))); diff != "" {
			t.Errorf("columns (-want +got):\n%s", diff)
		}
		s.expect(query{}, ddl, rows...)
		s.expect(query{Where: []predicate{{"units", "<", "0"}}}, ddl, rows[0])
		s.expect(query{Where: []predicate{{"units", ">=", "10"}}}, ddl, rows[2])
		s.expect(query{Where: []predicate{{"city", "=", "Oslo"}}}, ddl, rows[0], rows[2])
		s.expect(query{Where: []predicate{{"note", "is null", ""}}}, ddl, rows[0], rows[1])
		s.expect(query{At: "before"}, "id long, qty int, note string", `{"id":1,"qty":-2,"note":"old"}`, `{"id":2,"qty":9,"note":"old"}`)
	})
}

func TestBranchesTagsAndRollbacksReadTheSameEverywhere(t *testing.T) {
	t.Parallel()
	eachAuthor(t, nil, func(t *testing.T, s *story) {
		first := s.append("main", withID(1))
		s.point("branch", "dev", first)
		s.append("dev", withID(2))
		s.point("tag", "v1", s.append("main", withID(3)))
		s.point("rollback", "main", first)
		s.expectIDs("", 1)
		s.append("main", withID(4))
		s.append("dev", withID(5))

		s.expectIDs("", 1, 4)
		s.expectIDs("dev", 1, 2, 5)
		s.expectIDs("v1", 1, 3)
		var operations []string
		for _, e := range must(s.History(t.Context(), table.OfBranch("main")))(t) {
			operations = append(operations, e.Operation)
			if e.Operation == "append" && s.author == "spark" && !strings.HasPrefix(e.Who(), "spark local-") {
				t.Errorf("a commit of Spark's is by %q", e.Who())
			}
		}
		if got := strings.Join(operations, " "); got != "append rollback append" {
			t.Errorf("main's history is %s", got)
		}

		must(s.Publish(t.Context(), "dev"))(t)
		s.expectIDs("", 1, 2, 4, 5)
	})
}

// With main as the only ref, Java deletes the files that an abandoned snapshot added, unless it was cherry-picked.
func TestJavasExpiryKeepsTheFilesOfAReplayedPublish(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newStory(t, nil, "lakekit", nil)
	s.point("branch", "dev", s.append("main", withID(1)))
	s.append("dev", withID(2))
	s.append("dev", withID(3))
	before := s.append("main", withID(4))
	for id := 5; id <= 6; id++ { // the second publish replays the replays
		s.point("rollback", "main", before)
		s.append("main", withID(id))
		if p := must(s.Publish(ctx, "dev"))(t); !p.Replayed {
			t.Fatalf("got %+v", p)
		}
	}
	check(t, s.DropBranch(ctx, "dev"))
	s.append("main", withID(7))

	jvm.callOn(t, s.ref, "java.expire", args{}, nil)
	if left := must(s.Snapshots(ctx, table.Point{}))(t); len(left) != 1 {
		t.Errorf("Java left %d snapshots", len(left))
	}
	s.ours = connect(t, s.ref.lake) // with nothing cached
	s.expectIDs("", 1, 2, 3, 4, 5, 6, 7)
}
