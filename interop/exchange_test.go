package interop

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/interop/peer"
)

// eachLayout runs a test on each layout, less the columns that match the patterns.
func eachLayout(t *testing.T, lake peer.Lake, test func(*testing.T, tableRef, dataset), patterns ...string) {
	for name, d := range layouts {
		for _, pattern := range patterns {
			d = d.without(pattern)
		}
		if len(d) > 0 {
			t.Run(name, func(t *testing.T) { test(t, tableRef{lake, "shared." + name}, d) })
		}
	}
}

func TestPeersReadWhatLakekitWrote(t *testing.T) {
	t.Parallel()
	for _, engine := range []reader{spark, pyiceberg, java, duckdb, icebergGo{}} {
		t.Run(engine.String(), func(t *testing.T) {
			t.Parallel()
			onBothCatalogs(t, func(t *testing.T, lake peer.Lake) {
				eachLayout(t, lake, func(t *testing.T, ref tableRef, d dataset) {
					ours := connect(t, lake)
					s := ours.create(t, ref, d, nil)
					ours.appendUntilMerged(t, s)
					s.checkFilters(t, engine)
				}, cannotRead[engine.String()])
			})
		})
	}
}

// Here the peer comes first, so it makes the catalog's own tables too.
func TestLakekitReadsAndAppendsToWhatPeersWrote(t *testing.T) {
	t.Parallel()
	for _, engine := range []remote{spark, pyiceberg, java} {
		t.Run(engine.name, func(t *testing.T) {
			t.Parallel()
			onBothCatalogs(t, func(t *testing.T, lake peer.Lake) {
				eachLayout(t, lake, func(t *testing.T, ref tableRef, d dataset) {
					s := engine.create(t, ref, d, map[string]string{"commit.manifest-merge.enabled": "true"})
					engine.append(t, s, 1)
					engine.append(t, s, d.cycle()-1)
					ours := connect(t, lake)
					s.checkFilters(t, ours)

					theirs := ours.partitions(t, ref)
					ours.appendUntilMerged(t, s)
					if diff := cmp.Diff(theirs, ours.partitions(t, ref)); diff != "" {
						t.Errorf("the same values went to other partitions (-%s +lakekit):\n%s", engine, diff)
					}

					engine.append(t, s, 1)
					s.checkRows(t, engine)
					s.checkFilters(t, ours)
					verify(t, ref)

					ours.compact(t, ref)
					verify(t, ref)
					s.checkRows(t, engine)
				}, cannotRead[engine.name], cannotWrite[engine.name])
			})
		})
	}
}

func TestLakekitReadsFormatVersion1(t *testing.T) {
	t.Parallel()
	for _, engine := range []remote{spark, pyiceberg, java} {
		t.Run(engine.name, func(t *testing.T) {
			lake := newLake(t, "sqlite")
			eachLayout(t, lake, func(t *testing.T, ref tableRef, d dataset) {
				s := engine.create(t, ref, d, map[string]string{"format-version": "1"})
				engine.append(t, s, 1)
				engine.append(t, s, d.cycle()-1)
				ours := connect(t, lake)
				if version := must(ours.open(t, ref).Entry(t.Context()))(t).Metadata.FormatVersion; version != 1 {
					t.Fatalf("%s wrote format version %d", engine, version)
				}
				s.checkFilters(t, ours)
				verify(t, ref)
			}, cannotRead[engine.name], cannotWrite[engine.name])
		})
	}
}
