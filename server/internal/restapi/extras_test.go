package restapi_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// overtaken returns the lake as a client sees it whose first commit a rival gets ahead
// of: on the way to the server, or after the server has judged it.
func (s scene) overtaken(inServer bool, rival func() error) tabletest.Lake {
	rival = sync.OnceValue(rival)
	handler := newServer(s.t, s.hooked(func(context.Context) error { return rival() }))
	s.url = listen(s.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && !inServer {
			_ = rival() // the hook reports it
		}
		handler.ServeHTTP(w, r)
	}))
	return s.client()
}

func TestAnExpirySparesWhatIsMadeMeanwhile(t *testing.T) {
	for name, hold := range map[string]func(context.Context, tabletest.Table, int64) error{
		"tag": func(ctx context.Context, direct tabletest.Table, id int64) error {
			_, err := direct.CreateTag(ctx, table.Ref{Name: "kept", At: table.AtSnapshot(id)})
			return err
		},
		"consumer": func(ctx context.Context, direct tabletest.Table, id int64) error {
			return direct.Ack(ctx, "billing", id)
		},
	} {
		for when, inServer := range map[string]bool{" on the way": false, " in the server": true} {
			t.Run(name+when, func(t *testing.T) {
				s, ctx := newScene(t), t.Context()
				direct := s.Create("sales.orders", "id long")
				direct.Add("1")
				direct.Add("2")
				held := s.entry("sales.orders").Metadata.Refs[metadata.Main].SnapshotID
				direct.Add("3")

				viaREST := s.overtaken(inServer, func() error { return hold(ctx, direct, held) }).Open("sales.orders")
				plan := tabletest.Must(maintenance.PlanExpiry(ctx, viaREST.Table, maintenance.ExpireOptions{OlderThan: time.Now().Add(time.Hour)}))(t)
				equal(t, len(plan.Snapshots), 2)
				equal(t, tabletest.Must(plan.Run(ctx))(t).Expired, 1)
				equal(t, s.entry("sales.orders").Metadata.HasSnapshot(held), true)
			})
		}
	}
}

func TestARuleBindsAWriteInFlight(t *testing.T) {
	s, ctx := newScene(t), t.Context()
	direct := s.Create("sales.orders", "id long")
	viaREST := s.overtaken(false, func() error {
		_, err := direct.Alter(ctx, table.AddCheck("id > 0"))
		return err
	}).Open("sales.orders")
	_, err := viaREST.Append(ctx, tabletest.TextRows("-1"))
	if _, broken := errors.AsType[*table.RuleError](err); !broken {
		t.Errorf("got %v, want a broken rule", err)
	}
	equal(t, len(direct.Rows()), 0)
}

func TestEraseTrimsTheServersLog(t *testing.T) {
	s, ctx := newScene(t).as("seller"), t.Context()
	orders := s.client().Create("sales.orders", "name string")
	orders.Add("Annika", "Bo")
	tabletest.Must(orders.Overwrite(ctx, tabletest.TextRows("Annika"), table.Where("name = 'Annika'")))(t) // whose summary has the filter
	showing := pathOf(s.entry("sales.orders").Location)
	equal(t, strings.Contains(string(tabletest.Must(os.ReadFile(showing))(t)), `"lakekit.filter"`), true)

	plan := tabletest.Must(maintenance.PlanErasure(ctx, orders.Table, table.Where("name = 'Annika'"), maintenance.EraseOptions{}))(t)
	tabletest.Must(plan.Run(ctx))(t)
	if _, err := os.Stat(showing); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the metadata file that shows the name: %v", err)
	}
	equal(t, strings.Join(orders.Rows(), " "), "Bo")
}

func TestALimitedClientPurgesATableWithoutALedger(t *testing.T) {
	s, ctx := newScene(t).as("seller"), t.Context()
	orders := s.client().Create("sales.orders", "id long")
	orders.Add("1")
	tabletest.Must(tabletest.Must(maintenance.PlanPurge(ctx, orders.Table))(t).Run(ctx))(t)
	equal(t, countFiles(s.Dir+"/sales"), 0)
}
