package console

import (
	"reflect"
	"testing"

	"github.com/lakekit/lakekit/table"
)

func TestGraph(t *testing.T) {
	events := []table.Event{
		{SnapshotID: 2, Operation: table.OperationRollback, OnMain: true},
		{SnapshotID: 4, ParentID: 2},
		{SnapshotID: 3, ParentID: 1},
		{SnapshotID: 2, ParentID: 1, OnMain: true},
		{SnapshotID: 1, ParentID: 99, OnMain: true}, // whose parent has expired
	}
	want := []graphRow{
		{IsMove: true, Down: true},
		{Node: 1, Through: []lane{0}, Down: true},
		{Node: 2, Through: []lane{0, 1}, Down: true},
		{Joins: []lane{0, 1}, Through: []lane{2}, Down: true},
		{Joins: []lane{0, 2}},
	}
	for from := range events {
		if got, width := drawGraph(events, from, len(events)); !reflect.DeepEqual(got, want[from:]) || width != 3*laneWidth {
			t.Errorf("from %d: got %+v, %d wide; want %+v", from, got, width, want[from:])
		}
	}
}

func TestGraphOfManyBranchesStaysNarrow(t *testing.T) {
	var events []table.Event
	for id := range int64(100) {
		events = append(events, table.Event{SnapshotID: 2 + id, ParentID: 1})
	}
	events = append(events, table.Event{SnapshotID: 1, OnMain: true})
	if _, width := drawGraph(events, 0, len(events)); width != (mostLanes+1)*laneWidth {
		t.Errorf("it is %d wide", width)
	}
}
