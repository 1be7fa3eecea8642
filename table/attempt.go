package table

import (
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/marks"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

// An attempt gathers what one try at a commit assumes and changes.
type attempt struct {
	ctx    context.Context
	base   *catalog.Entry
	batch  *storage.Batch // the manifests and lists, which no other attempt uses
	change catalog.Change

	draft   *metadata.Table // base, with the first applied of the updates
	applied int
	next    *nextSnapshot

	checksRequired bool
	refsRequired   map[string]bool
}

// A nextSnapshot is still open, so that appends can share it.
type nextSnapshot struct {
	id      int64
	branch  string
	labels  map[string]string
	sources Sources
	records map[string]summaryRecord
	change  snapshot.Change

	// An edit names itself and counts its rows, which files do not show.
	operation string
	counts    RowCounts
}

// Keys of the summary of a snapshot that holds an edit.
const (
	operationKey   = "lakekit.operation"
	addedRowsKey   = "lakekit.added-rows"
	updatedRowsKey = "lakekit.updated-rows"
	deletedRowsKey = "lakekit.deleted-rows"
	// totalRowsKey counts the live rows, where delete files keep Iceberg's total from doing so.
	totalRowsKey = "lakekit.total-rows"
)

// Values of operationKey that mean something to other commits.
const (
	editOverwrite = "overwrite"
	editRevert    = "revert"
)

func newAttempt(ctx context.Context, base *catalog.Entry) *attempt {
	return &attempt{ctx: ctx, base: base, draft: base.Metadata, batch: storage.NewBatch(ctx, base.Files.Store), refsRequired: map[string]bool{}}
}

// require adds an assumption about the base.
func (a *attempt) require(r metadata.Requirement) {
	a.change.Requirements = append(a.change.Requirements, r)
}

// requireRef assumes that a branch or tag is where the base has it, or absent.
func (a *attempt) requireRef(name string) {
	if a.refsRequired[name] {
		return
	}
	a.refsRequired[name] = true
	r := metadata.AssertRefSnapshotID{Ref: name}
	if ref, ok := a.base.Metadata.Refs[name]; ok {
		r.SnapshotID = &ref.SnapshotID
	}
	a.require(r)
}

func (a *attempt) update(updates ...metadata.Update) {
	a.change.Updates = append(a.change.Updates, updates...)
}

// metadata returns the table with the updates so far. An open snapshot is not
// among them.
func (a *attempt) metadata() (*metadata.Table, error) {
	if pending := a.change.Updates[a.applied:]; len(pending) > 0 {
		draft, err := a.draft.Apply("", time.Now(), pending...)
		if err != nil {
			return nil, err
		}
		a.draft, a.applied = draft, len(a.change.Updates)
	}
	return a.draft, nil
}

// snapshotFor returns the snapshot that takes a transaction's next files.
func (a *attempt) snapshotFor(tx *Tx) (*nextSnapshot, error) {
	w := tx.settings
	if a.next == nil || a.next.branch != w.branch || !maps.Equal(a.next.labels, w.labels) || !a.next.sources.equal(w.sources) {
		if err := a.closeSnapshot(); err != nil {
			return nil, err
		}
		a.next = &nextSnapshot{id: snapshot.NewID(a.draft), branch: w.branch, labels: w.labels, sources: w.sources, records: map[string]summaryRecord{}}
	}
	tx.result.SnapshotID = a.next.id
	return a.next, nil
}

// stage puts files in a transaction's snapshot, and in its result.
func (a *attempt) stage(tx *Tx, change snapshot.Change, counts RowCounts) error {
	next, err := a.snapshotFor(tx)
	if err != nil {
		return err
	}
	next.change.Added = append(next.change.Added, change.Added...)
	next.change.Removed = append(next.change.Removed, change.Removed...)
	next.counts.add(counts)
	tx.result.add(counts)
	for i, f := range change.Added {
		if i == 0 || f.Path != change.Added[i-1].Path { // deletion vectors share a file
			tx.result.AddedFiles++
			tx.result.AddedBytes += f.Size
		}
	}
	return nil
}

func (next *nextSnapshot) summarize() {
	if next.change.Summary == nil {
		next.change.Summary = map[string]string{}
	}
	summary := next.change.Summary
	for key, value := range next.labels {
		summary[marks.LabelPrefix+key] = value
	}
	next.sources.summarize(summary)
	if next.operation == "" {
		return
	}
	summary[operationKey] = next.operation
	for key, n := range map[string]int64{addedRowsKey: next.counts.AddedRows, updatedRowsKey: next.counts.UpdatedRows, deletedRowsKey: next.counts.DeletedRows} {
		if n > 0 {
			summary[key] = strconv.FormatInt(n, 10)
		}
	}
}

// closeSnapshot writes the open snapshot, if there is one, and moves its branch.
func (a *attempt) closeSnapshot() error {
	next := a.next
	if next == nil {
		return nil
	}
	a.next = nil
	meta, err := a.metadata()
	if err != nil {
		return err
	}
	parent, err := meta.Head(next.branch)
	if err != nil {
		return err
	}
	next.summarize()
	properties := next.storeRecords(meta.NextSequenceNumber())
	if a.applied > 0 { // the parent may be this attempt's, and is not always in the cache
		if err := a.batch.Wait(); err != nil {
			return err
		}
	}
	snap, err := snapshot.Next(a.ctx, a.base.Files, a.batch, meta, parent, next.id, next.change)
	if err != nil {
		return err
	}
	if before := totalRows(parent); before >= 0 && totalRows(snap) < 0 {
		snap.Summary[totalRowsKey] = strconv.FormatInt(before+next.counts.AddedRows-next.counts.DeletedRows, 10)
	}
	a.requireRef(next.branch)
	a.update(metadata.AddSnapshot{Snapshot: snap}, metadata.SetSnapshotRef{Name: next.branch, SnapshotID: snap.ID})
	if len(properties) > 0 {
		a.update(metadata.SetProperties{Updates: properties})
	}
	return nil
}
