package metadata_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/metadata"
)

// Snapshot 1 is tagged, and the last is main's. Engines differ in what expiry leaves of those between.
func TestAsOfGivesNoNearbyAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		last, between string
		answers       bool
	}{
		"its child":           {last: `"sequence-number":3,"parent-snapshot-id":1`, answers: true},
		"a replaced table":    {last: `"sequence-number":2`, answers: true},
		"a missing parent":    {last: `"sequence-number":3,"parent-snapshot-id":2`},
		"a cleared parent":    {last: `"sequence-number":3`},
		"an entry left there": {last: `"sequence-number":3,"parent-snapshot-id":2`, between: `{"timestamp-ms":2000,"snapshot-id":2},`},
	} {
		meta, err := metadata.Parse(fmt.Appendf(nil, `{"format-version":2,"table-uuid":"u","location":"/t","last-sequence-number":3,
			"last-updated-ms":3000,"last-column-id":1,"schema":{"type":"struct","fields":[{"id":1,"name":"v","type":"int","required":false}]},"partition-spec":[],"current-snapshot-id":3,
			"snapshots":[{"snapshot-id":1,"sequence-number":1,"timestamp-ms":1000,"manifest-list":"a"},{"snapshot-id":3,%s,"timestamp-ms":3000,"manifest-list":"b"}],
			"snapshot-log":[{"timestamp-ms":1000,"snapshot-id":1},%s{"timestamp-ms":3000,"snapshot-id":3}]}`, c.last, c.between))
		if err != nil {
			t.Fatal(err)
		}
		if snap, err := meta.AsOf(time.UnixMilli(1000)); err != nil || snap.ID != 1 {
			t.Errorf("%s, at the tag's own time: %v", name, err)
		}
		_, err = meta.AsOf(time.UnixMilli(2500).UTC())
		if (err == nil) != c.answers || err != nil && !strings.Contains(err.Error(), "earliest time that can be reached is 1970-01-01T00:00:03Z") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
