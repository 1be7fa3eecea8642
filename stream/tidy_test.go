package stream_test

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/stream"
	"github.com/lakekit/lakekit/table"
)

const day = 24 * time.Hour

func upTo(n int64) (ids []int64) {
	for id := range n {
		ids = append(ids, id)
	}
	return ids
}

// trickle commits the rows from and up to two IDs, one at a time.
func (l *lake) trickle(w *stream.Writer[event], from, to int64, apart time.Duration) {
	l.t.Helper()
	for id := from; id < to; id++ {
		l.add(w, id)
		l.check(w.Flush(l.t.Context()))
		time.Sleep(apart)
	}
}

func (l *lake) meta() *metadata.Table { return must(l.table.Entry(l.t.Context()))(l.t).Metadata }

func (l *lake) liveFiles(opts ...table.ScanOption) int {
	return len(must(l.table.Scan(opts...).Plan(l.t.Context()))(l.t).Tasks)
}

func TestWhatTheTableSaysComesBeforeTheStreamsRetention(t *testing.T) {
	set := func(key, value string) func(*lake) {
		return func(l *lake) {
			must(l.table.Alter(l.t.Context(), table.SetProperties(map[string]string{key: value})))(l.t)
		}
	}
	for name, c := range map[string]struct {
		prepare    func(*lake)
		opts       []stream.Option
		keepsFirst bool
		history    time.Duration
	}{
		"nothing":     {history: 5 * day},
		"no tidying":  {opts: []stream.Option{stream.WithoutTidying()}, keepsFirst: true, history: 10 * day},
		"a short age": {prepare: set(metadata.MaxSnapshotAgeMs.Key, "86400000"), history: day},
		"a long age":  {prepare: set(metadata.MaxSnapshotAgeMs.Key, "8640000000"), keepsFirst: true, history: 10 * day},
		"a count":     {prepare: set(metadata.MinSnapshotsToKeep.Key, "100"), keepsFirst: true, history: 10 * day},
		"no gc":       {prepare: set(metadata.GCEnabled.Key, "false"), keepsFirst: true, history: 10 * day},
		"a tag": {keepsFirst: true, history: 5 * day, prepare: func(l *lake) {
			must(l.table.CreateTag(l.t.Context(), table.Ref{Name: "audit"}))(l.t)
		}},
		"a consumer": {keepsFirst: true, history: 10 * day, prepare: func(l *lake) {
			changes := l.table.ChangesFor("slow")
			for b, err := range changes.Batches(l.t.Context()) {
				must(b, err)(l.t)
			}
			l.check(changes.Ack(l.t.Context()))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log bytes.Buffer
				l := newLake(t, warningsTo(&log))
				w := l.open(c.opts...)
				l.trickle(w, 0, 1, day/4)
				first := l.meta().Refs[metadata.Main].SnapshotID
				if c.prepare != nil {
					c.prepare(l)
				}
				l.trickle(w, 1, 40, day/4)
				l.check(w.Close(t.Context()))
				l.expect(upTo(40)...)

				meta := l.meta()
				var history time.Duration
				for snap, err := range meta.Ancestors(meta.Refs[metadata.Main].SnapshotID) {
					history = time.Since(must(snap, err)(t).Time())
				}
				if history < c.history || history > c.history+day/2 || meta.HasSnapshot(first) != c.keepsFirst {
					t.Errorf("main goes back %v, want %v; the first snapshot is kept: %t", history, c.history, meta.HasSnapshot(first))
				}
				if files := l.liveFiles(); files > 10 != (c.opts != nil) {
					t.Errorf("the table has %d files", files)
				}
				if log.Len() > 0 {
					t.Error(log.String())
				}
			})
		})
	}
}

func warningsTo(log *bytes.Buffer) table.Option {
	return table.Logger(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn})))
}

func TestTidyingThatFailsOrHangsHoldsUpNoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		l := newLake(t, warningsTo(&log))
		w := l.open()
		l.store.onRead.Store(new(func() error { return errDown }))
		l.trickle(w, 0, 15, time.Hour)
		if synctest.Wait(); !strings.Contains(log.String(), "tidying failed") {
			t.Errorf("the log has %q", log.String())
		}

		release := make(chan struct{})
		l.store.onRead.Store(new(func() error { <-release; return nil }))
		began := time.Now()
		l.trickle(w, 15, 20, time.Hour)
		l.check(w.Close(t.Context()))
		if waited := time.Since(began) - 5*time.Hour; waited != 2*time.Second {
			t.Errorf("the writes and Close waited %v, want only Close's two seconds", waited)
		}
		close(release)
		synctest.Wait()

		l.trickle(l.open(), 20, 21, time.Second)
		if l.expect(upTo(21)...); l.liveFiles() != 1 {
			t.Errorf("the next stream left %d files", l.liveFiles())
		}
	})
}

func TestReplicasTidyAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		l := newLake(t, warningsTo(&log))
		var replicas sync.WaitGroup
		for i := range int64(4) {
			w := must(stream.Open[event](t.Context(), l.table.With()))(t)
			replicas.Go(func() {
				l.trickle(w, 40*i, 40*(i+1), day/4)
				l.check(w.Close(t.Context()))
			})
		}
		replicas.Wait()
		l.expect(upTo(160)...)
		if files, snapshots := l.liveFiles(), l.meta().NumSnapshots(); files > 14 || snapshots > 105 || log.Len() > 0 {
			t.Errorf("%d files and %d snapshots are left; %s", files, snapshots, log.String())
		}
	})
}

func TestAStreamCompactsOnlySmallFilesOfItsBranchAndSpec(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLake(t, table.PartitionBy("bucket(1, id)"))
		l.trickle(l.open(stream.WithoutTidying()), 0, 11, time.Hour)
		must(l.table.Alter(t.Context(), table.SetPartitioning("")))(t)
		l.trickle(l.open(stream.WithoutTidying()), 11, 22, time.Hour)
		must(l.table.CreateBranch(t.Context(), table.Ref{Name: "dev"}))(t)

		w := must(stream.Open[event](t.Context(), l.table.With(table.OnBranch("dev"))))(t)
		l.trickle(w, 22, 23, time.Hour)
		l.check(w.Close(t.Context()))
		if main, dev := l.liveFiles(), l.liveFiles(table.At("dev")); main != 22 || dev != 12 {
			t.Errorf("main has %d files and the branch %d, want 22 and 12", main, dev)
		}
	})
}
