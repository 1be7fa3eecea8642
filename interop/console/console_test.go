package console

import (
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/server"
	"github.com/lakekit/lakekit/table"
)

func TestEveryPageByKeyboard(t *testing.T) {
	b := newBrowser(t, serve(t, newShop(t)))
	// A table's own page waits for its health, which the list then has.
	for _, name := range []string{"sales.orders", "sales.customers", "web.clicks"} {
		b.open("/console/table?name=" + name)
	}
	b.open("/")
	b.shows("3 tables in 2 namespaces", "sales.customers healthy 2 ", "web.clicks files 14 ")
	b.inspect("tables")

	b.tabTo("Name")
	b.load(200, chromedp.KeyEvent("ord"+kb.Enter))
	b.shows("1 table in 1 namespace")
	b.follow("sales.orders")
	b.shows("Snapshots 9", "Rows over time", "day(ordered_at)", "owner finance", "checkout 4")
	b.inspect("overview")

	b.follow("History")
	b.shows("eleted 40 rows", "backfill", "q2-close", "run=42", "not on main", "checkout batch 4")
	if gaps := evaluate[int](b, `[...document.querySelectorAll(".timeline li")].filter(li => li.querySelector("svg").clientHeight < li.clientHeight - 1).length`); gaps > 0 {
		t.Errorf("the graph's lines break in %d rows", gaps)
	}
	b.inspect("history")
	b.resize(1180, 780)
	b.keep("console", chromedp.CaptureScreenshot())

	b.follow("updated 3 rows")
	b.shows("deleted 4 ", "inserted 4 ", "Bergen", "position deletes", "qty → units")
	b.tabTo("The snapshot's summary")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.shows("total-records")
	b.inspect("commit")

	b.follow("Schema")
	b.shows("Schema 2 current", "coupon added", "In euros", "int → long")
	b.inspect("schema")

	b.follow("Files")
	b.shows("28 data files", "ordered_at_day=2026-07-01")
	if columns := evaluate[int](b, `[...document.querySelectorAll(".chart rect")].filter(r => r.getBoundingClientRect().height > 1).length`); columns != 27 {
		t.Errorf("the chart has %d columns for 27 partitions", columns)
	}
	b.inspect("files")

	b.follow("Rows")
	b.shows("The first 25 rows", "coupon")
	b.tabTo("Skip to the content")
	b.do(chromedp.KeyEvent(kb.Enter), chromedp.KeyEvent(kb.Tab))
	b.load(200, chromedp.KeyEvent("ordered_at < '2026-07-03' and order_id <= 8"+kb.Tab+"q2-close"+kb.Enter))
	b.shows("8 rows as of", "qty int", "files, by manifest 18 4 14", "files, by partition 14 12 2", "files, by column bounds 2 1 1")
	b.inspect("rows")

	b.tabTo("Where")
	b.load(400, chromedp.KeyEvent("town = 1"+kb.Enter))
	b.shows("no such column")
	b.inspect("mistake")
}

func TestMaintenanceRuns(t *testing.T) {
	lake := tabletest.NewLake(t)
	clicks := lake.Create("web.clicks", "id long")
	for range 14 {
		clicks.Add("1")
	}
	b := newBrowser(t, serve(t, lake, server.MaintainEvery(time.Second)))
	b.open("/")
	for b.follow("Maintenance"); !strings.Contains(b.words(), "The last runs"); {
		b.load(200, chromedp.Reload())
	}
	b.shows("done 1 ", "Steps of the run at")
	b.inspect("maintenance")
}

func TestHostileNamesAndValues(t *testing.T) {
	const markup = `"'><img src=//example.invalid/x onerror=document.title=1><script>alert(1)</script>`
	const hostile, shown = markup + "\u202e\x1b[0m\n", markup + `\u202e\x1b[0m\n`
	ctx, lake := t.Context(), tabletest.NewLake(t)
	name := catalog.Ident{Namespace: "<b>&amp;", Table: "../" + markup + "\u202e"}.String()
	tb := lake.Create(name, "id long, v string", table.PartitionBy("v"), table.Properties(map[string]string{hostile: hostile}))
	tb.Add("1|" + hostile)
	tabletest.Must(tb.Alter(ctx, table.AddColumn(`"</table><svg onload=alert(1)>"`, schema.String), table.DocumentColumn("v", hostile)))(t)
	rows := tabletest.TextRows("2|مرحبا|"+strings.Repeat("W", 100_000), "3|"+hostile+"|javascript:alert(1)")
	tabletest.Must(tb.Append(ctx, rows, table.Label("note", hostile), table.Batch("<i>", 1, hostile)))(t)
	tabletest.Must(tb.CreateTag(ctx, table.Ref{Name: `"><script>`}))(t)

	b := newBrowser(t, serve(t, lake))
	b.open("/")
	b.shows("<b>&amp;.../" + markup + `\u202e`)
	b.inspect("hostile-tables")
	for _, step := range [][2]string{
		{"<b>&amp;", "overview"}, {"History", "history"}, {"appended 2 rows", "commit"}, {"Schema", "schema"}, {"Files", "files"}, {"Rows", "rows"},
	} {
		b.follow(step[0])
		b.shows(shown)
		b.inspect("hostile-" + step[1])
	}

	b.load(400, chromedp.Navigate(b.origin+"/console/rows?"+url.Values{"name": {name}, "where": {hostile}, "at": {markup}}.Encode()))
	b.inspect("hostile-form")
	if got := evaluate[string](b, `document.querySelector("[name=at]").value`); got != markup {
		t.Errorf("the form holds %q", got)
	}
	if evaluate[bool](b, `document.body.append(Object.assign(document.createElement("script"), {text: "window.ran = true"})), !!window.ran`) {
		t.Error("the policy lets a script run")
	}
}

func TestATokenIsThePassword(t *testing.T) {
	lake, secret := tabletest.NewLake(t), "6f1c0e9ab7d24358c0de77f1a2b94e8d"
	lake.Create("sales.orders", "id long").Add("12345")
	lake.Create("hr.pay", "id long")
	origin := serve(t, lake, server.Tokens(server.Token{Name: "ann", Secret: secret, Read: []string{"sales"}}))
	signedIn := strings.Replace(origin, "//", "//ann:"+secret+"@", 1)
	b := newBrowser(t, origin)
	b.load(200, chromedp.Navigate(signedIn+"/"))
	b.open("/") // the browser keeps the password
	b.shows("1 table in 1 namespace")
	b.follow("sales.orders")
	b.follow("Rows")
	b.shows("12345")
	b.load(404, chromedp.Navigate(origin+"/console/rows?name=hr.pay"))
}
