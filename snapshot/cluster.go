package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// A Clustering is manifests that have been written to take the place of others with
// the same live files. Any snapshot that still has those others can take it.
type Clustering struct {
	Replaced, Written []manifest.File
}

// Cluster writes the live files of some manifests again, in the order of their
// partitions, with their sequence numbers and row IDs. It holds about budget bytes, and
// reads manifests more than once if their files take more. It tells progress how many
// files have been written. The manifests are durable once batch.Wait returns.
func Cluster(ctx context.Context, files storage.Files, batch *storage.Batch, meta *metadata.Table, manifests []manifest.File, budget int64, progress func(files int64)) (*Clustering, error) {
	settings, err := readSettings(meta)
	if err != nil {
		return nil, err
	}
	b := &builder{
		source: source{files, meta}, settings: settings, batch: batch,
		snap: &metadata.Snapshot{SequenceNumber: meta.NextSequenceNumber()}, attempt: settings.clusterPrefix() + uuid.NewString(),
	}
	c, done := new(Clustering), int64(0)
	for _, family := range familiesOf(manifests) {
		s := &entrySorter{source: b.source, limit: budget / 4}
		if s.order, err = b.tupleOrder(family[0].SpecID); err != nil {
			return nil, err
		}
		for _, m := range slices.Backward(family) {
			s.inputs, c.Replaced = append(s.inputs, sortInput{File: m}), append(c.Replaced, *m)
		}
		out, err := b.newRoller(family[0].SpecID, family[0].Deletes)
		if err != nil {
			return nil, err
		}
		if err := s.each(ctx, func(e *manifest.Entry) error {
			done++
			if err := out.add(e); err != nil || out.current != nil {
				return err
			}
			progress(done)
			return batch.Wait() // or finished manifests would pile up in memory
		}); err != nil {
			return nil, err
		}
		if err := out.finish(); err != nil {
			return nil, err
		}
		progress(done)
		c.Written = append(c.Written, out.written...)
	}
	return c, nil
}

// swap returns list with the clustered manifests in place of those that they replace.
func (b *builder) swap(list []manifest.File, c *Clustering) ([]manifest.File, error) {
	kept, found := Without(list, c.Replaced)
	if len(found) != len(c.Replaced) {
		return nil, fmt.Errorf("%w: another commit rewrote some of the manifests", metadata.ErrConflict)
	}
	if err := b.assignRowIDs(kept); err != nil {
		return nil, err
	}
	// Files lack row IDs only just after an upgrade, and then inherit them.
	unnumbered := slices.ContainsFunc(found, func(m manifest.File) bool { return !m.Deletes && m.FirstRowID == nil })
	written := slices.Clone(c.Written)
	for i := range slices.Backward(written) {
		m := &written[i]
		m.SnapshotID, m.SequenceNumber = b.snap.ID, b.snap.SequenceNumber
		if unnumbered && !m.Deletes && b.snap.FirstRowID != nil {
			if err := b.reserveRowIDs(m, m.Existing.Rows); err != nil {
				return nil, err
			}
		}
	}
	list = slices.Concat(kept, written)
	return list, b.assignRowIDs(list)
}

// summarize adds what Java records of such a commit, unless c is nil.
func (c *Clustering) summarize(summary map[string]string, manifests int) {
	if c == nil {
		return
	}
	var entries int64
	for i := range c.Written {
		entries += c.Written[i].LiveFiles()
	}
	summary["operation"] = "replace"
	summary["manifests-created"] = strconv.Itoa(len(c.Written))
	summary["manifests-kept"] = strconv.Itoa(manifests - len(c.Written))
	summary["manifests-replaced"] = strconv.Itoa(len(c.Replaced))
	summary["entries-processed"] = strconv.FormatInt(entries, 10)
}

// Without divides list into the manifests that are not among some, and those that are.
// One whose files have since been given row IDs counts as another.
func Without(list, some []manifest.File) (others, found []manifest.File) {
	type identity struct {
		path       string
		firstRowID int64
	}
	identityOf := func(m *manifest.File) identity { return identity{m.Path, *cmp.Or(m.FirstRowID, new(int64(-1)))} }
	among := make(map[identity]bool, len(some))
	for i := range some {
		among[identityOf(&some[i])] = true
	}
	for i := range list {
		if among[identityOf(&list[i])] {
			found = append(found, list[i])
		} else {
			others = append(others, list[i])
		}
	}
	return others, found
}
