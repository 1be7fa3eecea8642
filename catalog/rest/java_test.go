package rest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/catalogtest"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

func TestConformance(t *testing.T) {
	catalogtest.RunOn(t, func(t *testing.T) *catalogtest.Lake {
		return catalogtest.NewLake(t, testenv.LocalREST(t), catalog.Warehouse(""))
	}, catalogtest.OneCatalog, catalogtest.ServerWrites)
}

// An interception takes the place of the server for one commit. deliver has the
// server handle the commit, at any time, and returns its reply.
type interception func(w http.ResponseWriter, deliver func() *httptest.ResponseRecorder)

// A scene is a table in Java's server, by a handle whose commits can be intercepted
// and by a rival's.
type scene struct {
	tabletest.Table
	rival     tabletest.Table
	intercept atomic.Pointer[interception]
	down      atomic.Bool
}

func newScene(t *testing.T, opts ...table.Option) *scene {
	t.Parallel()
	uri, s := testenv.LocalREST(t), &scene{}
	java := httputil.NewSingleHostReverseProxy(tabletest.Must(url.Parse(uri))(t))
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case s.down.Load():
			w.WriteHeader(http.StatusBadGateway)
		case r.Method != http.MethodPost || s.intercept.Load() == nil:
			java.ServeHTTP(w, r)
		default:
			body := readAll(r)
			(*s.intercept.Swap(nil))(w, func() *httptest.ResponseRecorder {
				reply := httptest.NewRecorder()
				java.ServeHTTP(reply, httptest.NewRequest(r.Method, r.URL.String(), strings.NewReader(body)))
				return reply
			})
		}
	}))
	t.Cleanup(front.Close)
	direct := open(t, uri, nil)
	s.rival = tabletest.LakeOf(t, direct).Create("sales.orders", "id long, city string", opts...)
	s.Table = tabletest.LakeOf(t, open(t, front.URL, nil)).Open("sales.orders")
	return s
}

func (s *scene) onCommit(f interception) { s.intercept.Store(&f) }

// before lets something happen after the next commit was sent, and before it arrives.
func (s *scene) before(f func()) {
	s.onCommit(func(w http.ResponseWriter, deliver func() *httptest.ResponseRecorder) {
		f()
		relay(w, deliver())
	})
}

func relay(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w)
}

func (s *scene) want(snapshots int, rows ...string) {
	s.T.Helper()
	s.rival.Expect(table.Where("id > 0"), rows...)
	if got := tabletest.Must(s.rival.Entry(s.T.Context()))(s.T).Metadata.NumSnapshots(); got != snapshots {
		s.T.Errorf("the table has %d snapshots, want %d", got, snapshots)
	}
	tabletest.Verify(s.T, s.rival.Catalog())
}

func (s *scene) expireAll(handle tabletest.Table) {
	ctx := s.T.Context()
	plan := tabletest.Must(maintenance.PlanExpiry(ctx, handle.Table, maintenance.ExpireOptions{OlderThan: time.Now().Add(time.Hour)}))(s.T)
	tabletest.Must(plan.Run(ctx))(s.T)
}

func TestEngine(t *testing.T) {
	for version := 2; version <= 3; version++ {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			s, ctx := newScene(t, table.FormatVersion(version), table.PartitionBy("city"), table.SortBy("id")), t.Context()
			first := s.Add("1|a", "2|a").SnapshotID
			s.Add("3|b")
			tabletest.Must(s.Delete(ctx, table.Where("id = 2")))(t)
			wantError(t, s.Ack(ctx, "reader", first), nil)
			wantError(t, s.DropConsumer(ctx, "reader"), nil)
			tabletest.Must(s.Alter(ctx, table.AddColumn("n", schema.Int), table.SetPartitioning("bucket(2, id)"), table.SetSortOrder("city")))(t)
			tabletest.Must(s.Alter(ctx, table.DropColumn("n"), table.SetPartitioning("city"), table.UpgradeFormat(3)))(t)
			tabletest.Must(s.CreateBranch(ctx, table.Ref{Name: "dev"}))(t)
			tabletest.Must(s.Append(ctx, tabletest.TextRows("4|b"), table.OnBranch("dev")))(t)
			s.Add("5|c")
			tabletest.Must(s.Publish(ctx, "dev"))(t)
			_ = s.DropBranch(ctx, "dev")
			s.expireAll(s.Table)
			s.want(1, "1|a", "3|b", "4|b", "5|c")
			if refs := tabletest.Must(s.Refs(ctx))(t); len(refs) != 1 {
				t.Errorf("refs are left: %v", refs)
			}
			wantError(t, s.TrimMetadataLog(ctx, "any"), errors.ErrUnsupported)
			tabletest.Must(tabletest.Must(maintenance.PlanPurge(ctx, s.Table.Table))(t).Run(ctx))(t)
			_, err := s.Entry(ctx)
			wantError(t, err, catalog.ErrNoTable)
		})
	}
}

func TestFieldIDsAreKept(t *testing.T) {
	cat := open(t, testenv.LocalREST(t), nil)
	columns := iceberg.NewSchema(0, iceberg.NestedField{ID: 7, Name: "id", Type: schema.Long}, iceberg.NestedField{ID: 1, Name: "n", Type: schema.Long})
	made, _, err := table.CreateWith(t.Context(), cat, "a.b.t", columns, tabletest.TextRows("1|2"), table.PartitionBy("id"))
	wantError(t, err, nil)
	tabletest.LakeOf(t, cat).Open("a.b.t").Expect(table.Where("id = 1"), "1|2")
	if got := tabletest.Must(made.Entry(t.Context()))(t).Metadata.Schema(); !got.Equals(columns) {
		t.Errorf("the table has %v", got)
	}
}

func TestLostReplies(t *testing.T) {
	type deliver = func() *httptest.ResponseRecorder
	for name, c := range map[string]struct {
		happen    func(*scene, http.ResponseWriter, deliver)
		snapshots int
		rivals    []string
	}{
		"applied, and the connection is cut": {snapshots: 2, happen: func(_ *scene, _ http.ResponseWriter, d deliver) {
			d()
			panic(http.ErrAbortHandler)
		}},
		"never delivered": {snapshots: 2, happen: func(_ *scene, w http.ResponseWriter, _ deliver) { w.WriteHeader(http.StatusGatewayTimeout) }},
		"applied only after the look": {snapshots: 2, happen: func(s *scene, w http.ResponseWriter, d deliver) {
			s.before(func() { d() })
			w.WriteHeader(http.StatusGatewayTimeout)
		}},
		"sent twice by a proxy": {snapshots: 2, happen: func(_ *scene, w http.ResponseWriter, d deliver) {
			d()
			relay(w, d())
		}},
		"lost to a rival": {snapshots: 3, rivals: []string{"9|r"}, happen: func(s *scene, w http.ResponseWriter, d deliver) {
			s.rival.Add("9|r")
			d()
			w.WriteHeader(http.StatusInternalServerError)
		}},
		"applied, and expired since": {snapshots: 1, rivals: []string{"9|r"}, happen: func(s *scene, w http.ResponseWriter, d deliver) {
			d()
			s.rival.Add("9|r")
			s.expireAll(s.rival)
			w.WriteHeader(http.StatusBadGateway)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.Add("1|a")
			s.onCommit(func(w http.ResponseWriter, d deliver) { c.happen(s, w, d) })
			s.Add("2|b")
			s.want(c.snapshots, append(c.rivals, "1|a", "2|b")...)
		})
	}
}

func TestLostReplyOfAnAlteration(t *testing.T) {
	s := newScene(t)
	s.onCommit(func(w http.ResponseWriter, deliver func() *httptest.ResponseRecorder) {
		deliver()
		tabletest.Must(s.rival.Alter(t.Context(), table.SetProperties(map[string]string{"owner": "later"})))(t)
		w.WriteHeader(http.StatusBadGateway)
	})
	tabletest.Must(s.Alter(t.Context(), table.AddColumn("n", schema.Int), table.SetProperties(map[string]string{"owner": "first"})))(t)
	if got := tabletest.Must(s.Entry(t.Context()))(t).Metadata.Properties["owner"]; got != "later" {
		t.Errorf("the owner is %q: the change was made twice", got)
	}
}

func TestResolve(t *testing.T) {
	for _, arrives := range []bool{true, false} {
		t.Run(fmt.Sprint("arrives ", arrives), func(t *testing.T) {
			s := newScene(t)
			s.Add("1|a")
			ctx, giveUp := context.WithCancel(t.Context())
			held := make(chan func() *httptest.ResponseRecorder, 1)
			s.onCommit(func(w http.ResponseWriter, deliver func() *httptest.ResponseRecorder) {
				held <- deliver
				s.down.Store(true)
				giveUp()
				w.WriteHeader(http.StatusGatewayTimeout)
			})
			_, err := s.Append(ctx, tabletest.TextRows("2|b"))
			unknown, ok := errors.AsType[*catalog.UnknownError](err)
			if !ok {
				t.Fatalf("got %v, want an unknown outcome", err)
			}
			deliver, rows := <-held, []string{"1|a"}
			if arrives {
				deliver()
				rows = append(rows, "2|b")
			}
			for range 2 {
				if got := tabletest.Must(s.rival.Resolve(t.Context(), unknown.Token))(t); got != arrives {
					t.Errorf("resolved as %v", got)
				}
				deliver() // too late
			}
			s.want(2, rows...)
		})
	}
}

func TestWhatTheProtocolCannotAssert(t *testing.T) {
	t.Run("a snapshot expires under a new consumer", func(t *testing.T) {
		s := newScene(t)
		first := s.Add("1|a").SnapshotID
		s.Add("2|b")
		s.before(func() { s.expireAll(s.rival) })
		wantError(t, s.Ack(t.Context(), "reader", first), table.ErrPositionLost)
	})
	t.Run("a snapshot is tagged once expiry has chosen it", func(t *testing.T) {
		s := newScene(t)
		first := s.Add("1|a").SnapshotID
		s.Add("2|b")
		_, _, err := s.Expire(t.Context(), func(meta *metadata.Table) (e table.Expiry, err error) {
			if _, tagged := meta.Refs["keep"]; !tagged {
				e.Snapshots = []int64{first}
				_, err = s.rival.CreateTag(t.Context(), table.Ref{Name: "keep", At: table.AtSnapshot(first)})
			}
			return e, err
		})
		wantError(t, err, nil)
		s.want(2, "1|a", "2|b")
	})
	t.Run("the table is upgraded under a delete", func(t *testing.T) {
		s := newScene(t)
		s.Add("1|a", "2|a")
		s.before(func() { tabletest.Must(s.rival.Alter(t.Context(), table.UpgradeFormat(3)))(t) })
		tabletest.Must(s.Delete(t.Context(), table.Where("id = 2")))(t)
		s.want(2, "1|a")
		if head := tabletest.Must(tabletest.Must(s.Entry(t.Context()))(t).Metadata.Head(metadata.Main))(t); head.Summary["added-dvs"] != "1" {
			t.Errorf("the delete is no deletion vector: %v", head.Summary)
		}
	})
	t.Run("two replicas write one batch", func(t *testing.T) {
		s := newScene(t)
		var group errgroup.Group
		for _, replica := range []tabletest.Table{s.Table, s.rival} {
			group.Go(func() error {
				_, err := replica.Append(t.Context(), tabletest.TextRows("1|a"), table.Batch("w", 1, "x"))
				return err
			})
		}
		wantError(t, group.Wait(), nil)
		s.want(1, "1|a")
	})
}
