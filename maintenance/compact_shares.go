package maintenance

import (
	"context"
	"math"
)

const (
	// budgetPerInput gives the lists of a share's files about a sixteenth of the budget.
	budgetPerInput = 16 << 10
	fewestInputs   = 256
	// manyDeletes delete files slow a data file's reads, however few rows they remove.
	manyDeletes = 32
)

// A compactionShare is some of a plan's files: as many as a run keeps in view at once.
// They are known by their prints, since to rewrite another file by mistake is harmless.
type compactionShare struct {
	due, optional []uint64
	manifests     map[string]bool // that listed them
	continues     bool            // the partition in which the share before it ended
	rows          int64           // of its groups
}

func (p *CompactionPlan) fill(ctx context.Context) error {
	v, err := (&compaction{table: p.table, CompactOptions: p.options}).look(ctx)
	if err != nil {
		return err
	}
	c := census{roster: v.newRoster(), zorder: v.zorderMark()}
	if err := c.take(ctx); err != nil {
		return err
	}
	c.sort()
	var leaving printSet
	most := int(min(max(p.table.MemoryBudget()/budgetPerInput, fewestInputs), math.MaxInt32))
	for members, continues := range c.shares(most) {
		groups := c.groups(members, func(_ *CompactionGroup, m member) {
			if len(v.reach.Deletes) > 0 {
				leaving.add(m.fingerprint)
			}
		})
		// Files that move, or that an earlier share writes, may give it work yet.
		if len(groups) > 0 || continues || c.moves(c.members[0]) {
			p.add(c.newShare(members, continues), groups)
		}
	}
	if p.manifests = c.manifests; len(p.shares) == 0 {
		p.shares = []compactionShare{{}} // there may be deletes to drop
	}
	spent, err := v.spentDeletes(ctx, func(path string) bool { return leaving.has(printOf(path)) }, v.head)
	p.DeleteFiles = len(spent)
	return err
}

func (p *CompactionPlan) add(share compactionShare, groups []CompactionGroup) {
	for _, g := range groups {
		p.Files, p.Bytes, share.rows = p.Files+g.Files, p.Bytes+g.Bytes, share.rows+g.Rows
	}
	p.Groups, p.shares = append(p.Groups, groups...), append(p.shares, share)
}

// enter turns a compaction to a share. Of the files that it has written, it keeps in view
// those that the share's may join.
func (c *compaction) enter(share compactionShare, manifests []string) {
	c.inputs, c.elsewhere = make(map[uint64]compactionInput, len(share.due)+len(share.optional)), map[string]bool{}
	for _, id := range share.optional {
		c.inputs[id] = compactionInput{}
	}
	for _, id := range share.due {
		c.inputs[id] = compactionInput{due: true}
	}
	for path, moved := range c.written {
		if moved || share.continues {
			c.inputs[printOf(path)] = compactionInput{}
		} else {
			delete(c.written, path)
		}
	}
	for _, path := range manifests {
		if !share.manifests[path] {
			c.elsewhere[path] = true
		}
	}
}
