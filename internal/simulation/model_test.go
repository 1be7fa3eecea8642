package simulation

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// A row is unique by its key, so that a doubled one shows.
type row struct {
	Key   string `iceberg:"key"`
	Value int64  `iceberg:"value"`
}

// rows maps keys to values. It never changes, so models share it.
type rows map[string]int64

func (r rows) with(added []row) rows {
	next := make(rows, len(r)+len(added))
	maps.Copy(next, r)
	for _, a := range added {
		next[a.Key] = a.Value
	}
	return next
}

// without returns the rows but those that gone picks.
func (r rows) without(gone func(key string, value int64) bool) rows {
	next := maps.Clone(r)
	maps.DeleteFunc(next, gone)
	return next
}

func (r rows) holds(key string, value int64) bool {
	held, ok := r[key]
	return ok && held == value
}

// A delta is the rows that went, and those that came. An updated row is in both.
type delta struct{ removed, added rows }

func between(before, after rows) delta {
	return delta{before.without(after.holds), after.without(before.holds)}
}

// on returns other rows changed in the same way, unless they differ in a key that it changes.
func (d delta) on(other rows) (_ rows, fits bool) {
	next := other.without(d.removed.holds)
	kept := len(next)
	maps.Copy(next, d.added)
	return next, kept == len(other)-len(d.removed) && len(next) == kept+len(d.added)
}

// A position is a writer's last batch.
type position struct {
	batch      int64
	checkpoint string
}

type branch struct {
	rows    rows
	writers map[string]position
}

// A model is all that a table should hold. It has no branches before it is created.
type model struct {
	branches   map[string]branch
	properties map[string]string
	*past
}

// A past is all the snapshots that a table has had, which operations only read.
type past struct {
	kept      map[int64]bool // those that have not expired
	snapshots map[int64]rows
	parents   map[int64]int64
	edits     map[int64]string // what each did, if more than a plain append
	heads     map[string]int64
	states    map[int64]branch // of the snapshots that have been heads
}

func newModel() *model {
	return &model{map[string]branch{}, map[string]string{}, &past{map[int64]bool{}, map[int64]rows{}, map[int64]int64{}, map[int64]string{}, map[string]int64{}, map[int64]branch{}}}
}

func (m *model) clone() *model {
	c := newModel()
	for name, b := range m.branches {
		c.branches[name] = branch{b.rows, maps.Clone(b.writers)}
	}
	maps.Copy(c.properties, m.properties)
	c.past = m.past
	return c
}

func (m *model) main() rows { return m.branches[metadata.Main].rows }

func (m *model) setMain(r rows) {
	m.branches[metadata.Main] = branch{r, m.branches[metadata.Main].writers}
}

func (m *model) add(added []row) { m.setMain(m.main().with(added)) }

// ancestry lists a snapshot and its ancestors, newest first.
func (p *past) ancestry(id int64) (line []int64) {
	for ; p.snapshots[id] != nil; id = p.parents[id] {
		line = append(line, id)
	}
	return line
}

// distance counts the facts in which two models' current states differ.
func (m *model) distance(other *model) int {
	n := differences(m.properties, other.properties)
	for name := range other.branches {
		if _, ok := m.branches[name]; !ok {
			n += 1 + len(other.branches[name].rows) + len(other.branches[name].writers)
		}
	}
	for name, b := range m.branches {
		o, ok := other.branches[name]
		if n += differences(b.rows, o.rows) + differences(b.writers, o.writers); !ok {
			n++
		}
	}
	return n
}

func differences[V comparable](a, b map[string]V) int {
	n, shared := 0, 0
	for key, v := range a {
		w, ok := b[key]
		if ok {
			shared++
		}
		if !ok || v != w {
			n++
		}
	}
	return n + len(b) - shared
}

// propertyPrefix marks the properties that the model follows.
const propertyPrefix = "model."

// writerNames are the writers that the model follows.
var writerNames = []string{"w0", "w1"}

// observe reads a version of a table into a model. It takes the rows of known
// snapshots on trust, and reads the others.
func observe(ctx context.Context, t *table.Table, known *past) (_ *model, head int64, err error) {
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, 0, err
	}
	m, meta := newModel(), entry.Metadata
	for key, value := range meta.Properties {
		if strings.HasPrefix(key, propertyPrefix) {
			m.properties[key] = value
		}
	}
	m.observeLayout(meta)
	maps.Copy(m.snapshots, known.snapshots)
	maps.Copy(m.parents, known.parents)
	maps.Copy(m.edits, known.edits)
	maps.Copy(m.states, known.states)
	for snap, err := range meta.Snapshots() {
		if err != nil {
			return nil, 0, err
		}
		held, ok := known.snapshots[snap.ID]
		if !ok {
			if held, err = readRows(ctx, t.Scan(table.AtSnapshot(snap.ID))); err != nil {
				return nil, 0, fmt.Errorf("snapshot %d: %w", snap.SequenceNumber, err)
			}
		}
		if total := snap.Summary["total-records"]; snap.Summary["total-delete-files"] == "0" && total != fmt.Sprint(len(held)) {
			return nil, 0, fmt.Errorf("snapshot %d has %d rows, but its summary says %s", snap.SequenceNumber, len(held), total)
		}
		m.kept[snap.ID], m.edits[snap.ID] = true, snap.Summary["lakekit.operation"]
		if m.snapshots[snap.ID] = held; snap.ParentID != nil {
			m.parents[snap.ID] = *snap.ParentID
		}
	}
	for name, ref := range meta.Refs {
		m.heads[name] = ref.SnapshotID
		m.branches[name] = branch{m.snapshots[ref.SnapshotID], map[string]position{}}
		if ref.Type == metadata.Tag {
			continue
		}
		for _, writer := range writerNames {
			record, err := t.Writer(ctx, writer, table.OnBranch(name))
			if err != nil {
				return nil, 0, err
			}
			if record != nil {
				m.branches[name].writers[writer] = position{record.Batch, record.Checkpoint}
			}
		}
		m.states[ref.SnapshotID] = m.branches[name]
	}
	return m, meta.Refs[metadata.Main].SnapshotID, nil
}

func readRows(ctx context.Context, scan *table.Scan) (rows, error) {
	found := rows{}
	for r, err := range table.Read[row](ctx, scan) {
		if err != nil {
			return nil, err
		}
		if _, twice := found[r.Key]; twice {
			return nil, fmt.Errorf("row %s is there twice", r.Key)
		}
		found[r.Key] = r.Value
	}
	return found, nil
}
