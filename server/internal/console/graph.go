package console

import (
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/table"
)

// The graph's measures, in pixels. A node lies a fixed way down its row, so that a
// row can be as tall as its text.
const (
	laneWidth = 18
	nodeY     = 24
	// Past mostLanes, a commit gets a node in one further lane, and no line.
	mostLanes = 8
)

// A graphRow is one event's slice of the drawing of the branches.
type graphRow struct {
	Node   lane
	IsMove bool // a rollback or a publish, which makes no snapshot
	// Through cross the row, Joins come down into the node, and Down leaves it.
	Through, Joins []lane
	Down           bool
}

// A lane is a column of the graph. The first is main's.
type lane int

// X returns the lane's middle.
func (l lane) X() int { return laneWidth/2 + int(l)*laneWidth }

// Colour numbers the lane's class in the style sheet.
func (l lane) Colour() int {
	if l == 0 {
		return 0
	}
	return 1 + int(l-1)%3
}

// Y returns the node's middle.
func (graphRow) Y() int { return nodeY }

// Curve returns the path from the top of a lane to the node.
func (r graphRow) Curve(from lane) string {
	return fmt.Sprintf("M%d 0C%d %d %d %d %d %d", from.X(), from.X(), nodeY*2/3, from.X(), nodeY, r.Node.X(), nodeY)
}

func isMove(e table.Event) bool {
	return e.Operation == table.OperationRollback || e.Operation == table.OperationPublish
}

// drawGraph lays out events[from:to], and returns the width that they need. The events
// are newest first, and the lines of those before the page run through it.
func drawGraph(events []table.Event, from, to int) (rows []graphRow, width int) {
	position := make(map[int64]int, len(events))
	for i, e := range events {
		if !isMove(e) {
			position[e.SnapshotID] = i
		}
	}
	var awaited [mostLanes + 1]int64 // the snapshot that each lane leads down to, or 0
	widest := lane(0)
	for i, e := range events[:to] {
		row, reached, next := graphRow{IsMove: isMove(e)}, e.SnapshotID, e.ParentID
		if row.IsMove {
			reached, next = awaited[0], awaited[0]
			if next == 0 && e.OnMain {
				next = e.SnapshotID
			}
		} else if !e.OnMain {
			row.Node = chooseLane(awaited[:mostLanes], e.SnapshotID)
		}
		for l, id := range awaited {
			switch {
			case id == 0:
			case id == reached && (!row.IsMove || l == 0):
				row.Joins, awaited[l] = append(row.Joins, lane(l)), 0
			default:
				row.Through = append(row.Through, lane(l))
			}
		}
		// A parent may have expired, or by another writer's clock be the newer.
		if row.Down = position[next] > i && row.Node < mostLanes; row.Down {
			awaited[row.Node] = next
		}
		if i >= from {
			rows, widest = append(rows, row), max(widest, slices.Max(slices.Concat(row.Through, row.Joins, []lane{row.Node})))
		}
	}
	return rows, int(widest+1) * laneWidth
}

// chooseLane returns the lane beside main's that leads to a snapshot, or else a free one.
func chooseLane(awaited []int64, id int64) lane {
	for _, wanted := range []int64{id, 0} {
		if at := slices.Index(awaited[1:], wanted); at >= 0 {
			return lane(at + 1)
		}
	}
	return mostLanes
}
