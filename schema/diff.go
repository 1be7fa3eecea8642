package schema

import (
	"slices"
	"strconv"
)

// A Difference is one way in which a field differs between two schemas.
type Difference struct {
	ID int
	// Column is the field's full name in the later schema, if that has it.
	Column string
	// Change is "added", "dropped", "renamed", "moved", "type", "required", "key",
	// "default" or "comment".
	Change string
	// From and To are the names, types, positions from 1, truths, defaults or comments.
	From, To string
}

// Diff compares two schemas by field ID. The fields inside one that was added or
// dropped are not listed.
func Diff(from, to *Schema) []Difference {
	before, after := NodesByID(from), NodesByID(to)
	moves := map[int][2]int{}
	findMoves(moves, from.Fields(), to.Fields())
	var found []Difference
	note := func(n *Node, change, from, to string) {
		if from != to {
			found = append(found, Difference{n.ID, n.FullName, change, from, to})
		}
	}
	for _, n := range Nodes(from) {
		if after[n.ID] == nil && (n.Parent == nil || after[n.Parent.ID] != nil) {
			note(n, "dropped", formatMember(n.Field), "")
		}
	}
	for _, n := range Nodes(to) {
		old := before[n.ID]
		if old == nil {
			if n.Parent == nil || before[n.Parent.ID] != nil {
				note(n, "added", "", formatMember(n.Field))
			}
			old = &Node{Field: Field{Name: n.Name, Type: n.Type, Required: n.Required}}
		}
		note(n, "renamed", old.Name, n.Name)
		note(n, "moved", strconv.Itoa(moves[n.ID][0]), strconv.Itoa(moves[n.ID][1]))
		if Children(old.Type) == nil {
			note(n, "type", FormatType(old.Type), FormatType(n.Type))
		}
		note(n, "required", strconv.FormatBool(old.Required), strconv.FormatBool(n.Required))
		note(n, "key", strconv.FormatBool(slices.Contains(from.IdentifierFieldIDs, n.ID)), strconv.FormatBool(slices.Contains(to.IdentifierFieldIDs, n.ID)))
		note(n, "default", WriteDefault.Text(old.Field), WriteDefault.Text(n.Field))
		note(n, "comment", old.Doc, n.Doc)
		findMoves(moves, Children(old.Type), Children(n.Type))
	}
	return found
}

// findMoves notes the old and new positions of the fewest fields whose moving
// explains the new order: those outside the longest run that kept its order.
func findMoves(moves map[int][2]int, from, to []Field) {
	was, run := make([]int, len(to)), make([]int, len(to))
	longest := 0
	for i, f := range to {
		if was[i] = indexOfID(from, f.ID); was[i] < 0 {
			continue
		}
		run[i] = 1
		for j := range i {
			if was[j] < was[i] {
				run[i] = max(run[i], run[j]+1)
			}
		}
		longest = max(longest, run[i])
	}
	next := len(from)
	for i, f := range slices.Backward(to) {
		switch {
		case was[i] < 0:
		case run[i] == longest && was[i] < next:
			longest, next = longest-1, was[i]
		default:
			moves[f.ID] = [2]int{was[i] + 1, i + 1}
		}
	}
}
