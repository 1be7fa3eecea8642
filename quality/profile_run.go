package quality

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/lakekit/lakekit/internal/aggregate"
	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/table"
)

// A profiler takes what it can from the files' statistics, and reads the rest.
type profiler struct {
	quick   bool
	scan    *table.Scan
	schema  *schema.Schema
	columns []*profiledColumn
	tallies []*aggregate.Tally
	budget  int64          // of the tallies
	before  table.Progress // the stored rows of the readings that have ended, and of all
	result  TableProfile
}

// A profileReading is the files in which the same columns must be read.
type profileReading struct {
	columns []*profiledColumn
	tasks   []snapshot.Task
	records int64
}

func (p *profiler) run(ctx context.Context, t *table.Table, opts []table.ScanOption) (TableProfile, error) {
	zone, err := t.Zone(ctx)
	if err != nil {
		return TableProfile{}, err
	}
	if err := p.start(ctx, t, opts); err != nil {
		return TableProfile{}, err
	}
	readings, err := p.useStatistics(ctx)
	if err != nil {
		return TableProfile{}, err
	}
	for _, r := range readings {
		if err := p.read(ctx, r); err != nil {
			return TableProfile{}, err
		}
	}
	for _, c := range p.columns {
		p.result.Columns = append(p.result.Columns, c.profile(p.quick, zone))
	}
	return p.result, nil
}

func (p *profiler) start(ctx context.Context, t *table.Table, opts []table.ScanOption) (err error) {
	// The reader gets a sixth, and so do the tallies: they double as they grow, and leave garbage.
	p.budget = max(t.MemoryBudget()/6, 1)
	p.scan = t.With(table.MemoryBudget(p.budget), table.OnProgress(func(now table.Progress) {
		t.ReportProgress(table.Progress{Done: p.before.Done + now.Done, Total: p.before.Total})
	})).Scan(opts...)
	if p.schema, err = p.scan.Schema(ctx); err != nil {
		return err
	}
	for _, leaf := range schema.Leaves(p.schema) {
		c := newProfiledColumn(leaf)
		if p.columns = append(p.columns, c); c.tally != nil {
			p.tallies = append(p.tallies, c.tally)
		}
	}
	snap, err := p.scan.Snapshot(ctx)
	if snap != nil {
		p.result.SnapshotID = snap.ID
	}
	return err
}

// useStatistics accounts for what statistics prove, and returns what is left to read.
func (p *profiler) useStatistics(ctx context.Context) ([]*profileReading, error) {
	plan, err := p.scan.Plan(ctx)
	if err != nil {
		return nil, err
	}
	p.result.Files = len(plan.Tasks)
	// Statistics describe a whole file, so they say nothing exact about some of its rows.
	whole := map[string]int{}
	for i, task := range plan.Tasks {
		if task.AllMatch && len(task.Deletes) == 0 {
			whole[task.Path] = i
		}
	}
	position := map[int]int{}
	for i, c := range p.columns {
		position[c.ID] = i
	}
	settled := make([]profileColumnSet, len(plan.Tasks))
	for file, err := range p.scan.DataFiles(ctx) {
		if err != nil {
			return nil, err
		}
		task, isWhole := whole[file.Path]
		if !isWhole {
			continue
		}
		delete(whole, file.Path)
		for _, m := range file.Metrics {
			if i, wanted := position[m.FieldID]; wanted && !settled[task].has(i) && p.columns[i].addStatistics(m, file.Records, p.quick) {
				settled[task].add(i)
			}
		}
		p.fitBudget()
	}
	return p.readings(plan.Tasks, settled), nil
}

// A profileColumnSet has a bit for each of the profiler's columns.
type profileColumnSet []byte

func (s profileColumnSet) has(i int) bool { return i/8 < len(s) && s[i/8]>>(i%8)&1 != 0 }

func (s *profileColumnSet) add(i int) {
	for len(*s) <= i/8 {
		*s = append(*s, 0)
	}
	(*s)[i/8] |= 1 << (i % 8)
}

func (p *profiler) readings(tasks []snapshot.Task, settled []profileColumnSet) (readings []*profileReading) {
	bySet := map[string]*profileReading{}
	for i, task := range tasks {
		r := bySet[string(settled[i])]
		if r == nil {
			r = &profileReading{}
			for j, c := range p.columns {
				if !settled[i].has(j) {
					r.columns = append(r.columns, c)
				}
			}
			bySet[string(settled[i])], readings = r, append(readings, r)
		}
		if r.columns == nil && settled[i] != nil {
			p.result.Rows += task.Records
			continue
		}
		r.tasks, r.records = append(r.tasks, task), r.records+task.Records
		p.result.FilesRead++
		p.before.Total += task.Records
	}
	return slices.DeleteFunc(readings, func(r *profileReading) bool { return r.tasks == nil })
}

func (p *profiler) read(ctx context.Context, r *profileReading) error {
	wanted := make([]schema.Column, len(r.columns))
	for i, c := range r.columns {
		wanted[i] = c.Column
	}
	projection := schema.SelectColumns(p.schema, wanted)
	leaves := schema.Leaves(projection)
	for b, err := range p.scan.ReadTasks(ctx, r.tasks, projection) {
		if err != nil {
			return err
		}
		var adding sync.WaitGroup
		for i, c := range r.columns {
			arr := column.Leaf(b, leaves[i].Path)
			arr.NullN() // Arrow counts on first use, which goroutines must not share
			adding.Go(func() { c.addRows(arr) })
		}
		adding.Wait()
		p.result.Rows += b.NumRows()
		p.fitBudget()
	}
	p.before.Done += r.records
	return nil
}

// fitBudget shrinks the largest tallies first, so that as many as possible stay exact.
func (p *profiler) fitBudget() {
	const notWorthShrinking = 64 << 10 // the size of the sketch that would replace it
	var total int64
	for _, t := range p.tallies {
		total += t.Size()
	}
	for total > p.budget {
		largest := slices.MaxFunc(p.tallies, func(a, b *aggregate.Tally) int { return cmp.Compare(a.Size(), b.Size()) })
		before := largest.Size()
		if before <= notWorthShrinking {
			return
		}
		largest.Shrink(p.budget / int64(max(len(p.tallies), 8)))
		total += largest.Size() - before
	}
}
