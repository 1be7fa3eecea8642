package restapi_test

import (
	"fmt"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/metadata"
)

// Each of the server's commits here follows one of its own, and a change that it did not see.
func TestACommitIsJudgedOnTheCurrentVersion(t *testing.T) {
	s := newScene(t)
	orders := s.Create("sales.orders", "id long")
	head := func() int64 { return s.entry("sales.orders").Metadata.Refs[metadata.Main].SnapshotID }
	commitAt := func(snapshot int64, key string) reply {
		return s.post(ordersPath, `{"requirements":[{"type":"assert-ref-snapshot-id","ref":"main","snapshot-id":%d}],"updates":[%s]}`,
			snapshot, setProperty(key, "set"))
	}
	orders.Add("1")
	commitAt(head(), "first").ok()
	orders.Add("2")
	commitAt(head(), "second").ok()
	outdated := head()
	orders.Add("3")
	commitAt(outdated, "third").fails(409, "CommitFailed", "Requirement failed")
	got := s.update(ordersPath, setProperty("fourth", "set")).table().Properties
	equal(t, fmt.Sprint(got["first"], got["second"], got["third"], got["fourth"]), "setsetset")
	equal(t, len(orders.Rows()), 3)

	name := s.entry("sales.orders").Name
	tabletest.Must(0, s.Drop(t.Context(), name))(t)
	s.Create("sales.orders", "id long")
	got = s.update(ordersPath, setProperty("fifth", "set")).table().Properties
	equal(t, got["first"]+got["fifth"], "set")
	tabletest.Must(0, s.Drop(t.Context(), name))(t)
	s.update(ordersPath, setProperty("sixth", "set")).fails(404, "NoSuchTable", "Table does not exist")
}
