package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
)

// A RowConflictError refuses a revert or a publish because other commits changed the
// same rows. It matches [catalog.ErrConflict].
type RowConflictError struct {
	// SnapshotID is the commit that was to be reverted, or replayed on main.
	SnapshotID int64
	// Commits are those in its way, newest first.
	Commits []Event

	reason string
}

func (e *RowConflictError) Error() string {
	const most = 10
	var names []string
	for _, c := range e.Commits[:min(len(e.Commits), most)] {
		names = append(names, fmt.Sprintf("%d (%s)", c.SnapshotID, c.What()))
	}
	if more := len(e.Commits) - most; more > 0 {
		names = append(names, fmt.Sprint("and ", more, " more"))
	}
	return fmt.Sprintf("%v: %s: %s", catalog.ErrConflict, e.reason, strings.Join(names, ", "))
}

func (e *RowConflictError) Unwrap() error { return catalog.ErrConflict }

// A stretch is part of a line of history, in which reverts may cancel other commits.
type stretch struct {
	// standing holds, newest first, the commits that make up its net effect.
	standing []*metadata.Snapshot
	// revertOf gives the revert that is in force, by the origin of the commit that it undid.
	revertOf map[string]*metadata.Snapshot
}

func stretchOf(newestFirst []*metadata.Snapshot) stretch {
	s, inside := stretch{revertOf: map[string]*metadata.Snapshot{}}, map[string]bool{}
	for _, snap := range newestFirst {
		inside[originOf(snap)] = true
	}
	for _, snap := range newestFirst {
		if s.revertOf[originOf(snap)] != nil || snap.Operation() == "replace" {
			continue
		}
		target := snap.Summary[revertsKey]
		if target != "" {
			s.revertOf[target] = snap
		}
		if !inside[target] {
			s.standing = append(s.standing, snap)
		}
	}
	return s
}

func isRevert(snap *metadata.Snapshot) bool { return snap.Summary[revertsKey] != "" }

// A judge finds the commits that are in the way of a change. It lasts through the
// attempts of one call, so that each looks only at the commits that are new.
type judge struct {
	view
	changes map[int64]rowChange
	cleared map[[2]int64]bool // a commit, and a rival that is not in its way

	guilty map[int64]bool
}

func (j *judge) lookAt(v view) {
	if j.meta == nil || !schema.Same(j.meta.Schema(), v.meta.Schema()) {
		j.changes, j.cleared = map[int64]rowChange{}, map[[2]int64]bool{}
	}
	j.view = v
}

func (j *judge) change(snap *metadata.Snapshot) (c rowChange, err error) {
	c, known := j.changes[snap.ID]
	if !known {
		if c, err = j.changeOf(snap); err == nil {
			j.changes[snap.ID] = c
		}
	}
	return c, err
}

// rule has accuse go through the rivals that are new to a commit, and refuses the
// commit if any is found guilty.
func (j *judge) rule(snap *metadata.Snapshot, rivals []*metadata.Snapshot, reason string, accuse func(rivals []*metadata.Snapshot) error) error {
	rivals = commitsWhere(rivals, func(rival *metadata.Snapshot) bool { return !j.cleared[[2]int64{snap.ID, rival.ID}] })
	if len(rivals) == 0 {
		return nil
	}
	j.guilty = map[int64]bool{}
	if err := accuse(rivals); err != nil {
		return err
	}
	conflict := &RowConflictError{SnapshotID: snap.ID, reason: reason}
	for _, rival := range rivals {
		if j.guilty[rival.ID] {
			conflict.Commits = append(conflict.Commits, eventOf(rival))
		} else {
			j.cleared[[2]int64{snap.ID, rival.ID}] = true
		}
	}
	if len(conflict.Commits) > 0 {
		return conflict
	}
	return nil
}

func commitsWhere(all []*metadata.Snapshot, test func(*metadata.Snapshot) bool) []*metadata.Snapshot {
	return slices.DeleteFunc(slices.Clone(all), func(snap *metadata.Snapshot) bool { return !test(snap) })
}

// A side picks rows of a change.
type side func(rowChange) rowio.Selection

func deletedRows(c rowChange) rowio.Selection  { return c.deleted }
func insertedRows(c rowChange) rowio.Selection { return c.inserted }

// sharing accuses the rivals that have, on one side, a row equal in some columns to
// one of rows. It reads all the rivals at once, however many they are.
func (j *judge) sharing(rows rowio.Selection, columns *schema.Schema, rivals []*metadata.Snapshot, of side) error {
	for rows.Rows() > 0 {
		rivals = commitsWhere(rivals, func(rival *metadata.Snapshot) bool { return !j.guilty[rival.ID] })
		theirs := make([]rowio.Selection, len(rivals))
		for i, rival := range rivals {
			c, err := j.change(rival)
			if err != nil {
				return err
			}
			theirs[i] = of(c)
		}
		all := rowio.Join(theirs...)
		_, rest, err := j.unpaired(rows, all, columns)
		if err != nil || rest.Rows() == all.Rows() {
			return err
		}
		_, paired := all.Split(rest.Places())
		if paired.Rows() == 0 { // two rivals have one place, which hides whose row paired
			return j.sharingEach(rows, columns, rivals, of)
		}
		// A row pairs only once, so another round may find more rivals.
		places := paired.Places()
		for i, rival := range rivals {
			if own, _ := theirs[i].Split(places); own.Rows() > 0 {
				j.guilty[rival.ID] = true
			}
		}
	}
	return nil
}

func (j *judge) sharingEach(rows rowio.Selection, columns *schema.Schema, rivals []*metadata.Snapshot, of side) error {
	for _, rival := range rivals {
		c, err := j.change(rival)
		if err != nil {
			return err
		}
		rest, _, err := j.unpaired(rows, of(c), columns)
		if err != nil {
			return err
		}
		if rest.Rows() < rows.Rows() {
			j.guilty[rival.ID] = true
		}
	}
	return nil
}

// doubling accuses the rivals that inserted one of some rows, or a row with its key.
// The key is that of the rival's upsert, or else the given one, or else the table's.
func (j *judge) doubling(rows rowio.Selection, key *schema.Schema, rivals []*metadata.Snapshot) error {
	key = cmp.Or(key, j.columnsOf(j.meta.Schema().IdentifierFieldIDs), j.meta.Schema())
	byKey := map[string][]*metadata.Snapshot{}
	for _, rival := range rivals {
		byKey[rival.Summary[keyKey]] = append(byKey[rival.Summary[keyKey]], rival)
	}
	for _, alike := range byKey {
		if err := j.sharing(rows, cmp.Or(j.keyOf(alike[0]), key), alike, insertedRows); err != nil {
			return err
		}
	}
	return nil
}

// covering accuses the overwrites that have stated what rows there are where one of
// some rows belongs.
func (j *judge) covering(rows rowio.Selection, rivals []*metadata.Snapshot) error {
	for _, rival := range commitsWhere(rivals, replacesRows) {
		r, err := j.reachOf(rival)
		if err == nil && r != nil && !j.guilty[rival.ID] {
			j.guilty[rival.ID], err = j.reaches(r, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// within accuses the rivals that inserted or deleted a row within a reach.
func (j *judge) within(r *reach, rivals []*metadata.Snapshot) error {
	for _, rival := range rivals {
		c, err := j.change(rival)
		if err == nil && !j.guilty[rival.ID] {
			j.guilty[rival.ID], err = j.reaches(r, c.rows())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
