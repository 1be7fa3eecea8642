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
	snapshots  map[int64]rows
}

func newModel() *model {
	return &model{map[string]branch{}, map[string]string{}, map[int64]rows{}}
}

// clone shares the snapshots, which operations only read.
func (m *model) clone() *model {
	c := newModel()
	for name, b := range m.branches {
		c.branches[name] = branch{b.rows, maps.Clone(b.writers)}
	}
	maps.Copy(c.properties, m.properties)
	c.snapshots = m.snapshots
	return c
}

func (m *model) add(branchName string, added []row) {
	b := m.branches[branchName]
	b.rows = b.rows.with(added)
	m.branches[branchName] = b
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
func observe(ctx context.Context, t *table.Table, known map[int64]rows) (_ *model, head int64, err error) {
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
	for snap, err := range meta.Snapshots() {
		if err != nil {
			return nil, 0, err
		}
		held, ok := known[snap.ID]
		if !ok {
			if held, err = readRows(ctx, t.Scan(table.AtSnapshot(snap.ID))); err != nil {
				return nil, 0, fmt.Errorf("snapshot %d: %w", snap.SequenceNumber, err)
			}
		}
		if total := snap.Summary["total-records"]; total != fmt.Sprint(len(held)) {
			return nil, 0, fmt.Errorf("snapshot %d has %d rows, but its summary says %s", snap.SequenceNumber, len(held), total)
		}
		m.snapshots[snap.ID] = held
	}
	for name, ref := range meta.Refs {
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
