package maintenance

import (
	"context"
	"slices"

	"github.com/lakekit/lakekit/snapshot"
)

// A census decides once which files are due, so that the deletes that arrive during a
// run cannot keep it going.
type census struct {
	*roster
	zorder      string
	rowsReached map[deleteID]int64

	manifests []string // of data; nil if it is not known which has each member
	// The members from starts[i] on were listed in listedIn[i].
	starts   []int32
	listedIn []string
}

type deleteID struct {
	path   string
	offset int64
}

func (c *census) take(ctx context.Context) error {
	if err := c.measureDeletes(ctx); err != nil {
		return err
	}
	list, err := snapshot.Manifests(ctx, c.files, c.meta, c.head)
	if err != nil {
		return err
	}
	for i := range list {
		if !list[i].Deletes {
			c.manifests = append(c.manifests, list[i].Path)
		}
	}
	live, err := snapshot.NewStream(ctx, c.files, c.meta, c.head, c.where)
	if err != nil {
		return err
	}
	var sharing printSet
	for part, err := range live.Parts(ctx) {
		if err != nil {
			return err
		}
		c.starts, c.listedIn = append(c.starts, int32(len(c.members))), append(c.listedIn, part.Manifest.Path)
		c.makeRoom(len(part.Tasks), live.Files-live.FilesSkipped())
		for i := range part.Tasks {
			task := &part.Tasks[i]
			if c.judge(task); c.Force && sharesDeletes(task) {
				sharing.add(printOf(task.Path))
			}
		}
	}
	if !c.Force {
		return nil
	}
	// These would keep a delete file of many files in the table.
	for task, err := range c.reach.Tasks(ctx) {
		if err != nil {
			return err
		}
		if sharesDeletes(&task) && !sharing.has(printOf(task.Path)) {
			c.judge(&task)
			c.manifests = nil
		}
	}
	return nil
}

// makeRoom takes at once all that a long roster may need, since growing holds it twice.
func (c *census) makeRoom(more, most int) {
	const long = 1 << 18
	if n := len(c.members); n > long && n+more > cap(c.members) {
		c.members = slices.Grow(c.members, min(most, 16*n)-n)
	}
}

func sharesDeletes(task *snapshot.Task) bool {
	return slices.ContainsFunc(task.Deletes, func(d *snapshot.Delete) bool { return d.ReferencedDataFile == "" })
}

func (c *census) measureDeletes(ctx context.Context) error {
	c.rowsReached = map[deleteID]int64{}
	if c.DeletedShare == 0 { // any delete is a burden
		return nil
	}
	for task, err := range c.reach.Tasks(ctx) {
		if err != nil {
			return err
		}
		for _, d := range task.Deletes {
			c.rowsReached[deleteID{d.Path, d.ContentOffset}] += task.Records
		}
	}
	return nil
}

// burdened reports whether a file's deletes are worth applying. A delete file of many
// data files is taken to hit their rows evenly.
func (c *census) burdened(task *snapshot.Task) bool {
	if n := len(task.Deletes); n == 0 || n >= manyDeletes {
		return n > 0
	}
	var share float64
	for _, d := range task.Deletes {
		share += float64(d.Records) / float64(max(c.rowsReached[deleteID{d.Path, d.ContentOffset}], 1))
	}
	return share >= c.DeletedShare
}

func (c *census) judge(task *snapshot.Task) {
	name := parseRunName(task.Path)
	if c.SmallerThan > 0 && (task.Size >= c.SmallerThan || task.SpecID != c.meta.Spec().ID() || name.zorder != "") {
		return
	}
	unordered := c.Sort && task.SortOrderID != c.meta.SortOrder().ID || c.zorder != "" && name.zorder != c.zorder
	oversized := task.Size/2 > c.target && task.Records > 1 && name.target != c.target
	c.add(task, name, c.Force || c.burdened(task) || unordered || oversized)
}

func (c *census) newShare(members []member, continues bool) compactionShare {
	share := compactionShare{manifests: map[string]bool{}, continues: continues}
	for _, m := range members {
		if m.due {
			share.due = append(share.due, m.fingerprint)
		} else {
			share.optional = append(share.optional, m.fingerprint)
		}
		if after, _ := slices.BinarySearch(c.starts, m.at+1); after > 0 {
			share.manifests[c.listedIn[after-1]] = true
		}
	}
	return share
}
