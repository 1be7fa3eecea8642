package s3

import (
	"context"
	"maps"
	"math/rand/v2"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

var faults = []testenv.Fault{testenv.Throttle, testenv.DropRequest, testenv.CutRequest, testenv.DropReply, testenv.CutReply}

// misbehave spoils a third of the requests, but none so often that retries run out.
func (r rig) misbehave() {
	var mu sync.Mutex
	inARow := map[string]int{}
	r.proxy.OnRequest(func(request *http.Request) testenv.Fault {
		mu.Lock()
		defer mu.Unlock()
		id := request.Method + request.RequestURI + request.Header.Get("Range")
		if rand.N(3) > 0 || inARow[id] == 4 {
			delete(inARow, id)
			return testenv.NoFault
		}
		inARow[id]++
		return faults[rand.N(len(faults))]
	})
}

type order struct {
	ID   int64  `iceberg:"id"`
	City string `iceberg:"city"`
	Note []byte `iceberg:"note"`
}

func TestTablesStayRightBehindAFaultyNetwork(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"copy-on-write", "merge-on-read"} {
		t.Run(mode, func(t *testing.T) {
			r, ctx := newRig(t), t.Context()
			r.misbehave()
			options := []catalog.Option{catalog.Warehouse(r.root), catalog.Properties(r.properties)}
			lake := tabletest.NewLake(t, options...)
			orders := lake.Create("db.t", "id long not null, city string, note binary", table.Key("id"), table.PartitionBy("city"),
				table.Properties(map[string]string{"write.merge.mode": mode, "write.delete.mode": mode, "write.object-storage.enabled": "true"}))
			model := map[int]order{}
			rows := func(from, to int, note string) table.Source {
				var rows []order
				for id := from; id < to; id++ {
					model[id] = order{int64(id), []string{"a/b c", "50%+é"}[id%2], []byte(note)}
					rows = append(rows, model[id])
				}
				return table.Rows(rows)
			}
			check := func() {
				t.Helper()
				got, n := map[int]order{}, 0
				for row, err := range table.Read[order](ctx, lake.Reopen(options...).Open("db.t").Scan()) {
					r.must(err)
					got[int(row.ID)], n = row, n+1
				}
				if n != len(model) || !reflect.DeepEqual(got, model) {
					t.Fatalf("the table's %d rows are not the %d that were written", n, len(model))
				}
			}

			var writers sync.WaitGroup
			for i := range 6 {
				source, handle := rows(i*100, i*100+100, "new"), lake.Reopen(options...).Open("db.t")
				writers.Go(func() {
					if _, err := handle.Append(ctx, source); err != nil {
						t.Error(err)
					}
				})
			}
			writers.Wait()
			tabletest.Must(orders.Append(ctx, rows(1000, 1001, string(noise(minPartSize+1000)))))(t) // goes up in parts
			check()
			tabletest.Must(orders.Upsert(ctx, rows(450, 650, "changed"), table.Merge{}))(t)
			tabletest.Must(orders.Delete(ctx, table.Where("id < 50 or id = 1000")))(t)
			maps.DeleteFunc(model, func(id int, _ order) bool { return id < 50 || id == 1000 })
			check()

			cold := lake.Reopen(options...)
			if report := tabletest.Must(maintenance.Maintain(ctx, cold, "db.t", maintenance.MaintainOptions{}))(t); report.Failed+report.Stopped > 0 {
				t.Errorf("maintain: %+v", report)
			}
			history := tabletest.Must(orders.Snapshots(ctx, table.Point{}))(t)
			expiry := tabletest.Must(maintenance.PlanExpiry(ctx, orders.Table, maintenance.ExpireOptions{OlderThan: time.Now(), RetainLast: 1}))(t)
			tabletest.Must(expiry.Run(ctx))(t)
			check()

			if !slices.ContainsFunc(history, func(s *metadata.Snapshot) bool { return s.Operation() == "replace" }) {
				t.Error("maintenance compacted nothing")
			}
			r.wantOnlyFilesOf(orders)
			sent := r.proxy.Requests()
			for _, fault := range faults {
				if !slices.ContainsFunc(sent, func(q testenv.Request) bool { return q.Fault == fault }) {
					t.Errorf("none of %d requests met fault %d", len(sent), fault)
				}
			}
			if !slices.ContainsFunc(sent, func(q testenv.Request) bool { return q.Query.Has("partNumber") }) {
				t.Error("no file went up in parts")
			}
		})
	}
}

// wantOnlyFilesOf checks that the bucket holds nothing but whole metadata files
// and what a table's snapshots reach, and that no upload is open.
func (r rig) wantOnlyFilesOf(tb tabletest.Table) {
	r.Helper()
	// A verification reads every file that is reached, and no other.
	opened := &openLog{Store: r}
	location := tabletest.Must(tb.Entry(r.Context()))(r).Location
	logged := tabletest.Must(table.OpenFile(r.Context(), location, table.Store(opened)))(r)
	if report := tabletest.Must(maintenance.Verify(r.Context(), logged, maintenance.VerifyOptions{ReadData: true}))(r); len(report.Faults) > 0 {
		r.Errorf("verify: %v", report.Faults)
	}
	hashed := regexp.MustCompile(`/data/([01]{4}/){3}[01]{8}/`)
	for o, err := range r.List(r.Context(), r.root) {
		r.must(err)
		if strings.HasSuffix(o.Location, ".metadata.json") {
			tabletest.Must(catalog.ReadEntry(r.Context(), storage.Files{Store: r}, o.Location))(r)
			if text := tabletest.Must(storage.ReadAll(r.Context(), r, o.Location, o.Size))(r); strings.Contains(string(text), r.properties["s3.secret-access-key"]) {
				r.Errorf("%s holds the secret key", o.Location)
			}
		} else if _, reached := opened.locations.Load(o.Location); !reached {
			r.Errorf("%s was left behind", o.Location)
		} else if strings.HasSuffix(o.Location, ".parquet") && !hashed.MatchString(o.Location) {
			r.Errorf("%s is not in a hashed folder", o.Location)
		}
	}
	if open := testenv.OpenUploads(r.T, r.root); len(open) > 0 {
		r.Errorf("uploads are still open: %q", open)
	}
}

type openLog struct {
	storage.Store
	locations sync.Map
}

func (l *openLog) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	l.locations.Store(location, true)
	return l.Store.Open(ctx, location, size)
}
