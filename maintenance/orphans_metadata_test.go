package maintenance_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

func orphanSet(tb tabletest.Table, key, value string) {
	t := tb.T
	change := catalog.Change{Updates: []metadata.Update{metadata.SetProperties{Updates: map[string]string{key: value}}}}
	tabletest.Must(tb.Catalog().Commit(t.Context(), tabletest.Must(tb.Entry(t.Context()))(t), change))(t)
}

func TestOrphansSweepSupersededMetadataAfterItsGrace(t *testing.T) {
	for _, deleteAfterCommit := range []string{"true", "false"} {
		synctest.Test(t, func(t *testing.T) {
			store := &storagetest.Memory{}
			options := []catalog.Option{catalog.Store(store), catalog.Warehouse("mem://lake")}
			l := tabletest.NewLake(t, options...)
			tb := l.Create("a.t", "id long", table.Properties(map[string]string{
				"write.metadata.previous-versions-max": "1", metadata.DeleteAfterCommit.Key: deleteAfterCommit,
			}))
			commit := func(n int) { // each by a process that ends at once
				for range n {
					orphanSet(l.Reopen(options...).Open("a.t"), "at", time.Now().String())
					time.Sleep(time.Second)
				}
			}
			sweep := func(want string) {
				t.Helper()
				tabletest.Must(orphanSweep(t, tb.Table))(t)
				var left []string
				for _, location := range store.Locations() {
					_, name, _ := strings.Cut(location, "/metadata/0000")
					left = append(left, name[:1])
				}
				if !slices.Equal(left, strings.Split(want, "")) {
					t.Errorf("with delete-after-commit %s, versions %s are left, want %s", deleteAfterCommit, left, want)
				}
			}
			commit(1)
			time.Sleep(30 * orphanDay)
			commit(4)
			sweep("12345") // 1 is a month old, but was current a moment ago
			time.Sleep(9 * time.Minute)
			sweep("12345")
			time.Sleep(3 * time.Minute)
			commit(2)
			sweep(map[string]string{"true": "567", "false": "234567"}[deleteAfterCommit])
			time.Sleep(4 * orphanDay)
			sweep("67")
		})
	}
}
