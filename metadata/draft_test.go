package metadata_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/lakekit/lakekit/metadata"
)

// Versions share the memory of their lists, so one that grows must not show in another.
func TestVersionsThatForkKeepTheirOwnHistory(t *testing.T) {
	type version struct {
		meta *metadata.Table
		ids  []int64
	}
	random := rand.New(rand.NewPCG(1, 2))
	versions := []version{{meta: must(newTable(nil))}}
	for i := range 400 {
		base, id := versions[max(0, i-random.IntN(3))], 1+random.Int64N(1<<62)
		versions = append(versions, version{appendTo(base.meta, metadata.Main, id, int64(i)), append(slices.Clip(base.ids), id)})
	}
	last := versions[len(versions)-1].ids
	for _, v := range versions {
		var stored, logged []int64
		for snap, err := range v.meta.Snapshots() {
			stored = append(stored, must(snap, err).ID)
		}
		for _, entry := range must(v.meta.SnapshotLog()) {
			logged = append(logged, entry.SnapshotID)
		}
		if !slices.Equal(stored, v.ids) || !slices.Equal(logged, v.ids) {
			t.Fatalf("a version has snapshots %v and the log %v, want %v", stored, logged, v.ids)
		}
		for _, id := range slices.Concat(v.ids, last) {
			if has := v.meta.HasSnapshot(id); has != slices.Contains(v.ids, id) {
				t.Fatalf("a version of %d snapshots has %d: %v", len(v.ids), id, has)
			}
		}
	}
}
