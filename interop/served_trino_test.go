//go:build engines

package interop

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/interop/peer"
	"github.com/lakekit/lakekit/table"
)

// trino is the address of a Trino server, whose catalog "lake" is a site.
type trino string

func trinoCatalog(s site) string {
	settings := s.settings()
	var text strings.Builder
	text.WriteString("connector.name=iceberg\niceberg.catalog.type=rest\niceberg.rest-catalog.security=OAUTH2\n" +
		"iceberg.rest-catalog.uri=" + s.lake.URI + "\n")
	if settings["s3.endpoint"] != "" {
		text.WriteString("fs.native-s3.enabled=true\n")
	}
	for ours, theirs := range map[string]string{
		"token":                "iceberg.rest-catalog.oauth2.token",
		"credential":           "iceberg.rest-catalog.oauth2.credential",
		"s3.endpoint":          "s3.endpoint",
		"s3.region":            "s3.region",
		"s3.path-style-access": "s3.path-style-access",
		"s3.access-key-id":     "s3.aws-access-key",
		"s3.secret-access-key": "s3.aws-secret-key",
	} {
		if value, set := settings[ours]; set {
			text.WriteString(theirs + "=" + value + "\n")
		}
	}
	return text.String()
}

func startTrino(t *testing.T, s site) trino {
	dir := t.TempDir()
	cmd := must(peer.Trino(t.Context(), dir))(t)
	spare := must(net.Listen("tcp", "127.0.0.1:0"))(t) // Trino must know its own port
	check(t, spare.Close())
	url := "http://" + spare.Addr().String()
	writeFile(t, dir, "etc/catalog/lake.properties", trinoCatalog(s))
	writeFile(t, dir, "etc/config.properties", fmt.Sprintf(`coordinator=true
node.environment=test
node.bind-ip=127.0.0.1
node.internal-address=127.0.0.1
http-server.http.port=%d
http-server.log.enabled=false
discovery.uri=%s
web-ui.enabled=false
tracing.enabled=false
`, spare.Addr().(*net.TCPAddr).Port, url))
	startDaemon(t, "Trino", cmd, "SERVER STARTED")
	return trino(url)
}

// awaitWorker waits until Trino can scan a table, which is some seconds after it says that it has started.
func (tr trino) awaitWorker(t *testing.T, name string) {
	await(t, "Trino's worker", func() bool {
		_, failure := tr.try(t, "select sum(id) from "+name)
		return failure == nil || failure.Message != "No nodes available to run query"
	})
}

func (tr trino) sql(t *testing.T, format string, values ...any) []row {
	t.Helper()
	statement := fmt.Sprintf(format, values...)
	rows, failure := tr.try(t, statement)
	if failure != nil {
		t.Fatalf("%s: %s", statement, failure)
	}
	return rows
}

// try runs a statement by Trino's HTTP protocol, in which each page of the result names the next.
func (tr trino) try(t *testing.T, statement string) (rows []row, _ *trinoFailure) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, string(tr)+"/v1/statement", strings.NewReader(statement)))(t)
	for {
		request.Header = http.Header{"X-Trino-User": {"test"}, "X-Trino-Catalog": {"lake"}, "X-Trino-Time-Zone": {"UTC"}}
		var page struct {
			NextURI string
			Data    []row
			Error   *struct{ FailureInfo trinoFailure }
		}
		reply := must(http.DefaultClient.Do(request))(t)
		check(t, json.NewDecoder(reply.Body).Decode(&page))
		check(t, reply.Body.Close())
		if page.Error != nil {
			return nil, &page.Error.FailureInfo
		}
		if rows = append(rows, page.Data...); page.NextURI == "" {
			return rows, nil
		}
		request = must(http.NewRequestWithContext(t.Context(), http.MethodGet, page.NextURI, nil))(t)
	}
}

type trinoFailure struct {
	Message string
	Cause   *trinoFailure
}

func (f *trinoFailure) String() string {
	if f.Cause == nil {
		return f.Message
	}
	return f.Message + ": " + f.Cause.String()
}

func (trino) String() string { return "trino" }

// check compares what Trino reads, in the present or with a clause that names a point in time, with the rows wanted.
func (tr trino) check(l *ledger, at string, want map[int]row) {
	l.t.Helper()
	checkAsText(l, tr, want, `cast("%s" as varchar)`, func(columns string) []row {
		return tr.sql(l.t, "select %s from %s %s", columns, l.name, at)
	})
}

// checkAsText compares the columns that SQL's cast to text spells as cells. The other types are checked by the
// copies that an engine makes of them.
func checkAsText(l *ledger, engine fmt.Stringer, want map[int]row, cast string, read func(columns string) []row) {
	l.t.Helper()
	q := query{Columns: []string{"id", "int", "long", "decimal9", "date", "string", "mark"}}
	var casts []string
	rows := make([]row, len(want))
	for _, name := range q.Columns {
		casts = append(casts, fmt.Sprintf(cast, name))
		for i, id := range slices.Sorted(maps.Keys(want)) {
			rows[i] = append(rows[i], want[id][slices.Index(l.data.columns(), name)])
		}
	}
	compareRows(l.t, engine, q, rows, read(strings.Join(casts, ", ")))
}

func TestTrinoThroughTheServer(t *testing.T) {
	onBothSites(t, func(t *testing.T, s site) {
		tr, source := startTrino(t, s), s.source(t, common)
		tr.awaitWorker(t, source.name)
		tr.check(source, "", source.want)

		tr.sql(t, "create schema sales")
		tr.sql(t, "create table sales.copy with (partitioning = array['identity_of_boolean']) as select * from shop.source")
		l := s.ledger(t, "sales.copy", common, ledgerRows)
		id := must(l.table().CreateTag(t.Context(), table.Ref{Name: "copied"}))(t)
		copied := must(must(l.table().Entry(t.Context()))(t).Metadata.Snapshot(id))(t)

		l.changeBySQL(func(query string) { tr.sql(t, "%s", query) })
		l.checkDeletes("position")
		l.upsert(56, ledgerRows+2)
		tr.check(l, "", l.want)
		tr.check(l, fmt.Sprint("for version as of ", copied.ID), source.want)
		tr.check(l, "for version as of 'copied'", source.want)
		tr.check(l, "for timestamp as of timestamp '"+time.UnixMilli(copied.TimestampMs).UTC().Format("2006-01-02 15:04:05.000 MST")+"'", source.want)

		tr.sql(t, "alter table sales.copy execute optimize")
		l.checkCompacted()
		l.checkServed()

		tr.sql(t, "alter table sales.copy rename to sales.kept")
		l.name = "sales.kept"
		l.checkServed()
		tr.sql(t, "drop table shop.source")
		tables := tr.sql(t, "select table_schema || '.' || table_name from information_schema.tables where table_schema in ('shop', 'sales')")
		compareRows(t, tr, query{Columns: []string{"table"}}, []row{{"sales.kept"}}, tables)
	})
}
