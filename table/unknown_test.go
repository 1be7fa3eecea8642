package table_test

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

// A shakyLake has a process called "unlucky", whose first swaps meet a fault each.
type shakyLake struct {
	faults.World
	t       *testing.T
	deletes int // by that process
}

func inShakyLake(t *testing.T, swaps []faults.Fault, test func(l *shakyLake)) {
	synctest.Test(t, func(t *testing.T) {
		l := &shakyLake{t: t}
		l.Files = &storagetest.Memory{}
		l.Decide = func(c faults.Call) (f faults.Fault) {
			switch {
			case c.Process != "unlucky":
			case c.Op == "Delete":
				l.deletes++
			case c.Op == "Swap" && len(swaps) > 0:
				f, swaps = swaps[0], swaps[1:]
			}
			return f
		}
		test(l)
		tabletest.VerifyTable(t, l.start("verifier"), "a.t")
	})
}

func (l *shakyLake) start(name string) lake {
	return lake{tabletest.LakeOf(l.t, must(l.Start(l.t.Context(), name))(l.t).Catalog), l.t}
}

var shakyProperties = table.Properties(map[string]string{"write.metadata.previous-versions-max": "2"})

func tokenOf(t *testing.T, err error) string {
	t.Helper()
	unknown, ok := errors.AsType[*catalog.UnknownError](err)
	if !ok || !errors.Is(err, catalog.ErrUnknown) || errors.Is(err, catalog.ErrConflict) {
		t.Fatalf("got %v, want an unknown outcome", err)
	}
	return unknown.Token
}

func TestAnAppendWhoseReplyIsLostSucceedsOnce(t *testing.T) {
	for name, swaps := range map[string][]faults.Fault{
		"it was applied": {{Err: faults.ErrInjected}},
		"it is applied after the look and a resend": {{Err: faults.ErrInjected, Delay: time.Minute}},
		"the resend is answered with a conflict":    {{Err: faults.ErrInjected, Delay: time.Second}, {Delay: 2 * time.Second}},
	} {
		t.Run(name, func(t *testing.T) {
			inShakyLake(t, swaps, func(l *shakyLake) {
				tb := l.start("other").create("a.t", "v int", shakyProperties)
				commit := l.start("unlucky").open("a.t").Add("1")
				time.Sleep(time.Hour)
				tb.Expect(everything, "1")
				if history := must(tb.History(l.t.Context()))(l.t); len(history) != 1 || history[0].SnapshotID != commit.SnapshotID || l.deletes > 0 {
					l.t.Errorf("got history %+v and %d deletes; want only snapshot %d, and none", history, l.deletes, commit.SnapshotID)
				}
			})
		})
	}
}

func TestAnUnknownAppendIsResolved(t *testing.T) {
	const arrival = 10 * time.Minute
	late := faults.Fault{Err: faults.ErrInjected, Delay: arrival, Outage: faults.LongOutage}
	commits := func(tb tbl, n int) {
		for range n {
			tb.Add("0")
		}
	}
	for name, meanwhile := range map[string]func(l *shakyLake, tb tbl){
		"at once":            func(*shakyLake, tbl) {},
		"after many commits": func(_ *shakyLake, tb tbl) { commits(tb, 30) },
		"after old metadata is gone": func(l *shakyLake, tb tbl) {
			commits(tb, 5)
			time.Sleep(2 * catalog.MetadataGrace) // an object store waits longer for a full batch
			commits(tb, 1)
			if slices.ContainsFunc(l.Files.Locations(), func(file string) bool { return strings.Contains(file, "/metadata/00000-") }) {
				l.t.Error("the first metadata file is still there")
			}
		},
	} {
		for outcome, want := range map[string][]string{"done": {"1"}, "refused": nil} {
			t.Run(outcome+" "+name, func(t *testing.T) {
				inShakyLake(t, []faults.Fault{late}, func(l *shakyLake) {
					t, tb := l.t, l.start("other").create("a.t", "v int", shakyProperties)
					_, err := l.start("unlucky").open("a.t").Append(t.Context(), textRows("1"))
					token := tokenOf(t, err)
					if want != nil {
						time.Sleep(arrival)
					}
					meanwhile(l, tb)
					for range 2 { // the answer stands once the swap has arrived
						if got := must(l.start("restarted").open("a.t").Resolve(t.Context(), token))(t); got != (want != nil) {
							t.Errorf("Resolve says %t", got)
						}
						time.Sleep(arrival)
						tb.Expect(table.Where("v = 1"), want...)
					}
					if l.deletes > 0 {
						t.Error("files were deleted after an unknown outcome")
					}
				})
			})
		}
	}
}

func TestAnUnknownCreateIsResolved(t *testing.T) {
	for _, dropped := range []bool{false, true} {
		inShakyLake(t, []faults.Fault{{Drop: dropped, Err: faults.ErrInjected, Outage: faults.LongOutage}}, func(l *shakyLake) {
			t, other := l.t, l.start("other")
			_, _, err := table.CreateWith(t.Context(), l.start("unlucky"), "a.t", must(schema.Parse("v int"))(t), textRows("1"), shakyProperties)
			if !must(other.Resolve(t.Context(), tokenOf(t, err)))(t) {
				t.Error("the create was not committed")
			}
			other.open("a.t").Expect(everything, "1")
		})
	}
}

func TestAGarbledTokenChangesNothing(t *testing.T) {
	inShakyLake(t, []faults.Fault{{Drop: true, Err: faults.ErrInjected, Outage: faults.LongOutage}}, func(l *shakyLake) {
		t, tb := l.t, l.start("other").create("a.t", "v int", shakyProperties)
		_, err := l.start("unlucky").open("a.t").Append(t.Context(), textRows("1"))
		token, before := tokenOf(t, err), tb.entry().Location
		garbled := []string{"", "not a token", token[:len(token)/2], token[4:], token + token, base64.RawURLEncoding.EncodeToString([]byte("{}"))}
		for i := range token { // a slip in one character must not pass for another commit
			slip := "A"
			if token[i] == 'A' {
				slip = "Q"
			}
			garbled = append(garbled, token[:i]+slip+token[i+1:])
		}
		for _, bad := range garbled {
			_, err := tb.Resolve(t.Context(), bad)
			if wantError(t, err, "not the whole token"); t.Failed() {
				t.Fatalf("the token was %q", bad)
			}
		}
		if tb.entry().Location != before {
			t.Error("the table has changed")
		}
	})
}
