package stream_test

import (
	"bytes"
	"flag"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

var longSoak = flag.Bool("soak", false, "soak a stream with two days of commits ten seconds apart")

// A level is the most that one period of a soak saw.
type level struct {
	snapshots, metadataBytes, liveFiles, storedFiles int
	commit                                           time.Duration // the median
}

// realTime is not the bubble's.
func realTime(t *testing.T) time.Duration {
	var now syscall.Timeval
	must(0, syscall.Gettimeofday(&now))(t)
	return time.Duration(now.Nano())
}

// The long form meets the limit of 5,000 snapshots, and the short one that of five days.
func TestSoak(t *testing.T) {
	const periods, rowsPerCommit = 8, 10
	apart, length := 40*time.Minute, 16*day
	if *longSoak {
		apart, length = 10*time.Second, 2*day
	}
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		l := newLake(t, warningsTo(&log))
		w := l.open()
		var levels [periods]level
		var rows, badLoad int64
		start, perPeriod := time.Now(), int(length/periods/apart)
		for p := range levels {
			var took []time.Duration
			for i := range perPeriod {
				if time.Since(start) == length-2*time.Hour {
					badLoad = must(l.table.Append(t.Context(), table.Rows([]event{{ID: -1}, {ID: -2}})))(t).SnapshotID
				}
				for range rowsPerCommit {
					l.add(w, rows)
					rows++
				}
				began := realTime(t)
				time.Sleep(10 * time.Second) // the stream's own interval
				l.check(w.Flush(t.Context()))
				took = append(took, realTime(t)-began)
				time.Sleep(apart - 10*time.Second)
				if synctest.Wait(); i%(perPeriod/24) == 0 {
					l.measure(&levels[p])
				}
			}
			slices.Sort(took)
			levels[p].commit = took[len(took)/2]
			t.Logf("after %v: %+v", time.Since(start), levels[p])
		}

		// Without tidying, each would double from halfway to the end.
		settled, last := levels[periods/2-1], levels[periods-1]
		for name, grew := range map[string]bool{
			"snapshots":    last.snapshots > settled.snapshots*11/10 || last.snapshots > 5400,
			"metadata":     last.metadataBytes > settled.metadataBytes*11/10,
			"stored files": last.storedFiles > settled.storedFiles*11/10,
			"live files":   last.liveFiles > 100,
			"commit time":  *longSoak && last.commit > settled.commit*3/2,
		} {
			if grew {
				t.Errorf("%s did not level off: %+v, and then %+v", name, settled, last)
			}
		}
		if log.Len() > 0 {
			t.Error(log.String())
		}

		if commit := must(l.table.Revert(t.Context(), badLoad))(t); commit.DeletedRows != 2 {
			t.Errorf("the revert removed %d rows", commit.DeletedRows)
		}
		l.check(w.Close(t.Context()))
		l.expect(upTo(rows)...)
		l.expectEarliestTime(start.Add(time.Hour))
	})
}

func (l *lake) measure(most *level) {
	entry := must(l.table.Entry(l.t.Context()))(l.t)
	most.snapshots = max(most.snapshots, entry.Metadata.NumSnapshots())
	most.metadataBytes = max(most.metadataBytes, len(must(entry.Metadata.Encode(nil))(l.t)))
	most.liveFiles = max(most.liveFiles, l.liveFiles())
	most.storedFiles = max(most.storedFiles, len(l.store.Locations()))
}

// expectEarliestTime checks that travel to an expired time says how far back it can go.
func (l *lake) expectEarliestTime(expired time.Time) {
	meta := l.meta()
	var earliest time.Time
	for snap, err := range meta.Ancestors(meta.Refs[metadata.Main].SnapshotID) {
		earliest = must(snap, err)(l.t).Time().UTC()
	}
	_, err := l.table.Scan(table.AsOf(expired)).Count(l.t.Context())
	if err == nil || !strings.Contains(err.Error(), earliest.Format(time.DateOnly)) || !strings.Contains(err.Error(), earliest.Format(time.TimeOnly)) {
		l.t.Errorf("travel to %v gives %v, want an error that names %v", expired, err, earliest)
	}
}
