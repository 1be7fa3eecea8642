package catalog_test

import (
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

func TestASnapshotThatSharesItsSequenceNumberIsFound(t *testing.T) {
	inLake(t, func(l lake) {
		base := l.Commit(l.Stage(orders, map[string]string{metadata.PreviousVersionsMax.Key: "1"}), catalog.Change{})
		l.rivalAppends(1)
		base, err := l.Catalog.Load(l.Context(), base.Name)
		l.Check(err)
		replace, err := metadata.DecodeUpdate([]byte(`{"action":"add-snapshot",
			"snapshot":{"snapshot-id":9,"sequence-number":1,"timestamp-ms":1,"manifest-list":"l"}}`))
		l.Check(err)
		// By the time that it looks, the metadata log no longer names its file.
		_, err = l.faulty(loseReply(func() { l.rivalAppends(2, 3) })).Commit(l.Context(), base, catalog.Change{Updates: []metadata.Update{replace}})
		l.Check(err)
	})
}
