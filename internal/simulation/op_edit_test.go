package simulation

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

// rowLayouts are both write modes in both format versions.
var rowLayouts = []table.Option{
	rowLayout(metadata.MergeOnRead, "2"), rowLayout(metadata.CopyOnWrite, "2"),
	rowLayout(metadata.MergeOnRead, "3"), rowLayout(metadata.CopyOnWrite, "3"),
}

func rowLayout(mode metadata.RowMode, version string) table.Option {
	return table.Properties(map[string]string{
		"write.delete.mode": string(mode), "write.update.mode": string(mode), "write.merge.mode": string(mode),
		"format-version": version,
	})
}

// A band picks rows by value, so that a rival's append or update can add to them.
type band struct{ from, to int64 }

func (c *client) newBand() band {
	from := c.rand.Int64N(1000) - 100
	return band{from, from + 200}
}

// editIn runs an edit of the band, under the name that alter last gave its column.
func (b band) editIn(ctx context.Context, s *session, edit func(t *table.Table, where table.Condition) (table.Commit, error)) (reply, error) {
	return editIn(ctx, s, func(t *table.Table) (table.Commit, error) {
		entry, err := t.Entry(ctx)
		if err != nil {
			return table.Commit{}, err
		}
		name := strconv.Quote(entry.Metadata.Schema().Field(1).Name)
		commit, err := edit(t, table.Where(name+" between ? and ?", b.from, b.to))
		if err != nil && strings.Contains(err.Error(), name) {
			err = errors.Join(errRenamed, err)
		}
		return commit, err
	})
}

var errRenamed = errors.New("a rival renamed the column")

func (b band) holds(_ string, value int64) bool { return b.from <= value && value <= b.to }

// editIn runs an edit, and answers with its counts.
func editIn(ctx context.Context, s *session, edit func(t *table.Table) (table.Commit, error)) (reply, error) {
	t, err := s.table(ctx)
	if err != nil {
		return reply{}, err
	}
	commit, err := edit(t)
	return reply{answer: fmt.Sprint(commit.RowCounts), snapshot: commit.SnapshotID}, err
}

// edit gives main other rows, and answers with the counts that it took.
func (m *model) edit(next rows) string {
	d := between(m.main(), next)
	gone := d.removed.without(func(key string, _ int64) bool { _, stays := next[key]; return stays })
	updated := len(d.removed) - len(gone)
	m.setMain(next)
	return fmt.Sprint(table.RowCounts{AddedRows: int64(len(d.added) - updated), UpdatedRows: int64(updated), DeletedRows: int64(len(gone))})
}

type deletion struct{ band }

func deleteRows(c *client) { c.do(deletion{c.newBand()}) }

func (op deletion) run(ctx context.Context, s *session) (reply, error) {
	return op.editIn(ctx, s, func(t *table.Table, where table.Condition) (table.Commit, error) { return t.Delete(ctx, where) })
}

func (op deletion) apply(m *model) string { return m.edit(m.main().without(op.holds)) }

type update struct {
	band
	value int64
}

func updateRows(c *client) { c.do(update{c.newBand(), c.rand.Int64N(1000)}) }

func (op update) run(ctx context.Context, s *session) (reply, error) {
	return op.editIn(ctx, s, func(t *table.Table, where table.Condition) (table.Commit, error) {
		return t.Update(ctx, table.Set{"#2": op.value}, where)
	})
}

func (op update) apply(m *model) string {
	var changed []row
	for key, value := range m.main() {
		if op.holds(key, value) {
			changed = append(changed, row{key, op.value})
		}
	}
	return m.edit(m.main().with(changed))
}

// overwrite replaces all the rows that its client has ever made.
type overwrite struct {
	prefix string
	rows   []row
}

func overwriteRows(c *client) { c.do(overwrite{c.name + "/", c.newRows()}) }

func (op overwrite) run(ctx context.Context, s *session) (reply, error) {
	return editIn(ctx, s, func(t *table.Table) (table.Commit, error) {
		return t.Overwrite(ctx, table.Rows(op.rows), table.Where("key like ?", op.prefix+"%"))
	})
}

func (op overwrite) apply(m *model) string {
	return m.edit(m.main().without(func(key string, _ int64) bool { return strings.HasPrefix(key, op.prefix) }).with(op.rows))
}

// upsert writes some of a few keys that all clients share.
type upsert struct{ rows []row }

func (c *client) newUpsert() (op upsert) {
	for _, key := range c.rand.Perm(5)[:1+c.rand.IntN(3)] {
		op.rows = append(op.rows, row{fmt.Sprint("shared/", key), c.rand.Int64N(1000)})
	}
	return op
}

func upsertRows(c *client) { c.do(c.newUpsert()) }

func (op upsert) run(ctx context.Context, s *session) (reply, error) {
	return editIn(ctx, s, func(t *table.Table) (table.Commit, error) { return t.Upsert(ctx, table.Rows(op.rows), table.Merge{}) })
}

func (op upsert) apply(m *model) string { return m.edit(m.main().with(op.rows)) }

func editBranch(c *client) {
	c.do(onDev{[]operation{deletion{c.newBand()}, update{c.newBand(), c.rand.Int64N(1000)}, c.newUpsert()}[c.rand.IntN(3)]})
}
