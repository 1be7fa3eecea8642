package table

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/lakekit/lakekit/filter"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/internal/rowio"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

// A RuleError refuses a write to main, because one of its rows breaks a row rule.
type RuleError struct {
	Rule string
	// Row counts from 0 in the input, or in File if that is an adopted file. It is -1
	// for a row that was worked out from the table's own, as by an update or an upsert,
	// and for one that was written before the rule was added.
	Row  int64
	File string
	// Values quotes the row's key or its first columns, and those of the rule.
	Values string
}

// Error counts rows from 1, as people do.
func (e *RuleError) Error() string {
	row := "a row"
	if e.Row >= 0 {
		row = fmt.Sprint("row ", e.Row+1)
	}
	if e.File != "" {
		row += " of " + e.File
	}
	return fmt.Sprintf("%s breaks the rule %s: %s", row, e.Rule, e.Values)
}

// RowRules are the checks that each row of main must pass. The zero value has none.
type RowRules struct {
	rules []rowRule
	meta  *metadata.Table
}

type rowRule struct {
	Check
	breaks *filter.Bound
}

// RowRulesOf returns the row rules of a version of a table. It fails if one cannot be run.
func RowRulesOf(meta *metadata.Table) (RowRules, error) {
	r := RowRules{meta: meta}
	for _, c := range checksIn(meta.Properties, meta.Schema()) {
		if c.Kind != RowCheck && slices.Contains(checkKinds, c.Kind) {
			continue
		}
		rule := rowRule{Check: c}
		if c.Err == nil {
			rule.breaks, c.Err = filter.Bind(*c.Breaks.expr, meta.Schema(), nil)
		}
		if c.Err != nil {
			return RowRules{}, fmt.Errorf("check %q cannot be run: %w; %w", c.Rule, c.Err, ErrCheckInTheWay)
		}
		r.rules = append(r.rules, rule)
	}
	return r, nil
}

// RowRules returns the table's row rules, as the changes so far leave them. A [Source]
// may call it.
func (tx *Tx) RowRules() (RowRules, error) {
	meta, err := tx.metadata()
	if err != nil {
		return RowRules{}, err
	}
	return RowRulesOf(meta)
}

// binding returns the rules that a transaction's rows must pass: none on a branch.
func (tx *Tx) binding(meta *metadata.Table) (RowRules, error) {
	if tx.settings.branch != metadata.Main {
		return RowRules{}, nil
	}
	return RowRulesOf(meta)
}

// Empty reports whether there are no rules.
func (r RowRules) Empty() bool { return len(r.rules) == 0 }

func (rule rowRule) brokenIn(s *schema.Schema, b arrow.RecordBatch) []int32 {
	leaves := map[int]arrow.Array{}
	for _, c := range rule.Columns {
		in, found := schema.FindID(s, c.ID)
		if !found {
			return nil
		}
		leaves[c.ID] = column.Leaf(b, in.Path)
	}
	return rule.breaks.Rows(func(id int) arrow.Array { return leaves[id] }, int(b.NumRows()))
}

// Admit returns a [*RuleError] for the first row of b that breaks a rule, or else nil.
// The batch is in the table's schema.
func (r RowRules) Admit(b arrow.RecordBatch) error {
	if refusal := r.refusal(b, nil); refusal != nil {
		return refusal
	}
	return nil
}

// refusal also quotes the columns with the IDs in key.
func (r RowRules) refusal(b arrow.RecordBatch, key []int) (first *RuleError) {
	for _, rule := range r.rules {
		s := r.meta.Schema()
		if rows := rule.brokenIn(s, b); len(rows) > 0 && (first == nil || int64(rows[0]) < first.Row) {
			shown := rowio.Telling(s, slices.Concat(key, idsOf(rule.Columns)))
			first = &RuleError{Rule: rule.Rule, Row: int64(rows[0]), Values: rowio.Quote(b, int(rows[0]), shown, time.UTC)}
		}
	}
	return first
}

// admitted ends the rows that an edit makes at the first that breaks a rule. Rows that
// it only moves to other files do not come this way.
func (e *edit) admitted(rows iter.Seq2[arrow.RecordBatch, error]) iter.Seq2[arrow.RecordBatch, error] {
	if e.admit == nil {
		return rows
	}
	return func(yield func(arrow.RecordBatch, error) bool) {
		for b, err := range rows {
			if err == nil {
				err = e.admit(b)
			}
			if !yield(b, err) {
				return
			}
		}
	}
}

// admitter returns an edit's test of rows. It reads the rules only once there is a row,
// so that one which cannot be run does not hold up a delete.
func (tx *Tx) admitter(meta *metadata.Table, key []int) func(arrow.RecordBatch) error {
	var rules *RowRules
	return func(b arrow.RecordBatch) error {
		if rules == nil {
			read, err := tx.binding(meta)
			if err != nil {
				return err
			}
			rules = &read
		}
		if refusal := rules.refusal(b, key); refusal != nil {
			refusal.Row = -1
			return refusal
		}
		return nil
	}
}

// admit reads the files back for the rules that their rows have not met: all of them if the
// files were adopted, and otherwise any that were added since the rows were written.
func (op *appendOp) admit(a *attempt, tx *Tx) error {
	if tx.settings.branch != metadata.Main {
		return nil
	}
	a.requireChecks()
	meta, err := a.metadata()
	if err != nil || op.admitted != nil && sameChecks(op.admitted, meta) {
		return err
	}
	r, err := RowRulesOf(meta)
	if err != nil || r.Empty() {
		return err
	}
	if err := tx.files.Wait(); err != nil {
		return err
	}
	tasks := make([]snapshot.Task, len(op.files))
	for i := range op.files {
		tasks[i] = snapshot.TaskOf(&op.files[i])
	}
	v := view{ctx: a.ctx, table: tx.table, files: a.base.Files, meta: meta}
	for _, rule := range r.rules {
		if err := v.refuseBroken(tasks, rule, op.admitted == nil); err != nil {
			return err
		}
	}
	op.admitted = meta
	return nil
}

func (v view) refuseBroken(tasks []snapshot.Task, rule rowRule, adopted bool) error {
	shown := schema.SelectColumns(v.meta.Schema(), rowio.Telling(v.meta.Schema(), idsOf(rule.Columns)))
	for found, err := range v.locate(tasks, rowio.ReadOptions{Filter: rule.breaks, Projection: shown}) {
		if err != nil {
			return err
		}
		refusal := &RuleError{Rule: rule.Rule, Row: -1, Values: rowio.Quote(found.Batch, 0, rowio.Leaves(shown), time.UTC)}
		if adopted {
			refusal.Row, refusal.File = found.Positions[0], tasks[found.Task].Path
		}
		return refusal
	}
	return nil
}
