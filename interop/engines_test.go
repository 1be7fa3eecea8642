package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/partition"
)

type tableRef struct {
	lake peer.Lake
	name string
}

type predicate struct {
	Column  string `json:"column"`
	Op      string `json:"op"` // "=", "<", ">=" or "is null"
	Literal string `json:"literal"`
}

type query struct {
	Columns []string    `json:"columns"`
	Where   []predicate `json:"where"`
	At      string      `json:"at"` // a branch or tag, or empty for main
}

type answer struct {
	Rows  []row
	Files *int // how many data files the engine planned to read, where it tells
}

type reader interface {
	fmt.Stringer
	read(t *testing.T, ref tableRef, q query) answer
}

// A remote is an engine in one of the hosts.
type remote struct {
	name string
	host *host
}

var (
	pyiceberg = remote{"pyiceberg", python}
	duckdb    = remote{"duckdb", python}
	spark     = remote{"spark", jvm}
	java      = remote{"java", jvm}

	newestSpark = remote{"spark", newestJVM}
	newestJava  = remote{"java", newestJVM}
)

// Patterns for the columns of the layouts that an engine cannot read or write, whoever made the table.
// docs/compatibility.md gives the reasons. Java is asked only for what Spark lacks.
var (
	cannotRead = map[string]string{
		"spark":     `time$|identity_of_fixed`,
		"pyiceberg": `lines`,
		"java":      `identity_of_fixed|boolean|int|long|float|double|decimal|date|timestamp|string|binary|point|numbers|tags|matrix|lines|basket|deep`,
	}
	cannotWrite = map[string]string{
		"spark":     `uuid|fixed`,
		"pyiceberg": `identity_of_(uuid|float)|bucket_of_time$`,
	}
	// These match a column and an operator.
	cannotFilter = map[string]string{
		"pyiceberg":  `uuid |identity_of_double =`,
		"iceberg-go": `boolean [<>]`,
		"java":       javaUUIDs,
		"spark":      javaUUIDs,
		"duckdb":     `truncate_of_decimal9 =|(month|day)_of_timestamp(tz)? =`,
	}
)

const javaUUIDs = `uuid [<>]|^(bucket_of_)?uuid =`

func matches(pattern, text string) bool {
	return pattern != "" && regexp.MustCompile(pattern).MatchString(text)
}

// without drops the columns whose names match a pattern.
func (d dataset) without(pattern string) dataset {
	return slices.DeleteFunc(slices.Clone(d), func(f field) bool { return matches(pattern, f.name) })
}

func (r remote) String() string { return r.name }

func (r remote) read(t *testing.T, ref tableRef, q query) (got answer) {
	t.Helper()
	r.host.callOn(t, ref, r.name+".read", args{"query": q}, &got)
	return got
}

func (r remote) create(t *testing.T, ref tableRef, d dataset, properties map[string]string) *sample {
	t.Helper()
	s := d.schema(t)
	r.host.callOn(t, ref, r.name+".create", args{
		"schema":     string(must(json.Marshal(s))(t)),
		"spec":       string(must(json.Marshal(must(partition.ParseSpec(d.spec(), s))(t)))(t)),
		"properties": properties,
	}, nil)
	return &sample{tableRef: ref, data: d}
}

// append adds the dataset's next n rows in one commit.
func (r remote) append(t *testing.T, s *sample, n int) {
	t.Helper()
	first := s.rows
	s.rows += n
	if r.name == java.name {
		r.host.callOn(t, s.tableRef, "java.append", args{"rows": rowsOf(s.data.batch(t, first, s.rows), s.data.columns())}, nil)
		return
	}
	r.host.callOn(t, s.tableRef, r.name+".append", args{"rows": s.data.file(t, first, s.rows)}, nil)
}

// file returns an Arrow stream of the rows with IDs from first up to end.
func (d dataset) file(t *testing.T, first, end int) string {
	return streamFile(t, d.batch(t, first, end))
}

// streamFile returns the path of an Arrow stream that holds a batch.
func streamFile(t *testing.T, batch arrow.RecordBatch) string {
	t.Helper()
	file := must(os.Create(filepath.Join(t.TempDir(), "rows.arrows")))(t)
	stream := ipc.NewWriter(file, ipc.WithSchema(batch.Schema()))
	check(t, stream.Write(batch))
	check(t, stream.Close())
	check(t, file.Close())
	return file.Name()
}

func sparkSQL(t *testing.T, ref tableRef, format string, values ...any) {
	t.Helper()
	spark.sql(t, ref, format, values...)
}

func (r remote) sql(t *testing.T, ref tableRef, format string, values ...any) {
	t.Helper()
	r.host.lakes.Store(ref.lake, true)
	r.host.call(t, "spark.sql", args{"lake": ref.lake, "query": fmt.Sprintf(format, values...)}, nil)
}
