package snapshot

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// Change is what one commit does to a table's files.
type Change struct {
	// Added and Removed hold data files and delete files alike. Of a removed file,
	// Next needs only Content, Path, SpecID, Partition and ContentOffset. An added
	// file that has a FirstRowID keeps it.
	Added, Removed []manifest.DataFile
	// Elsewhere has the paths of manifests that are known to hold no removed file. It only
	// saves reading them.
	Elsewhere map[string]bool
	// Clustering, if it is set, is all that the commit does.
	Clustering *Clustering
	// Summary goes into the snapshot's summary, apart from keys that Next sets itself.
	Summary map[string]string
	// Forget leaves no entry for a file that an earlier snapshot removed.
	Forget bool
	// Rewrites, if set, is the snapshot from which the rows of the added files were
	// read. The change is then a "replace", which leaves the table's rows as they are,
	// and its files are as old as that snapshot, so that later equality deletes reach them.
	Rewrites *metadata.Snapshot
}

// sequenceNumber returns the age of the added files' rows.
func (c Change) sequenceNumber() int64 {
	if c.Rewrites == nil {
		return manifest.Unknown
	}
	return c.Rewrites.SequenceNumber
}

// NewID returns a random, positive snapshot ID that the table does not have.
func NewID(meta *metadata.Table) int64 {
	for {
		if id := 1 + rand.Int64N(math.MaxInt64); !meta.HasSnapshot(id) {
			return id
		}
	}
}

// CheckWritable refuses a table for which Next can build no snapshot. Call it
// before writing data files.
func CheckWritable(meta *metadata.Table) error {
	_, err := readSettings(meta)
	return err
}

// Next builds the snapshot id, which applies c to parent; parent is nil for the
// first snapshot of a branch. Its files are durable once batch.Wait returns. Call
// Next again, with a new batch, for each attempt to commit.
//
// The delete files and vectors that are for a removed data file alone go with it.
// The error wraps [metadata.ErrConflict] if a removed file is not live in parent, or
// a data file would be left with two vectors.
func Next(ctx context.Context, files storage.Files, batch *storage.Batch, meta *metadata.Table, parent *metadata.Snapshot, id int64, c Change) (*metadata.Snapshot, error) {
	settings, err := readSettings(meta)
	if err != nil {
		return nil, err
	}
	snap := &metadata.Snapshot{
		ID: id, SequenceNumber: meta.NextSequenceNumber(), TimestampMs: meta.NextTimestampMs(time.Now()),
		SchemaID: new(meta.Schema().ID),
	}
	if parent != nil {
		snap.ParentID, snap.TimestampMs = new(parent.ID), max(snap.TimestampMs, parent.TimestampMs)
	}
	if meta.FormatVersion >= 3 {
		snap.FirstRowID, snap.AddedRows = new(meta.NextRowID), new(int64(0))
	}
	b := &builder{
		source: source{files, meta}, settings: settings, tally: tally{partitions: partitionSet{}},
		batch: batch, snap: snap, attempt: uuid.NewString(),
	}
	list, err := b.writeManifests(ctx, parent, c)
	if err != nil {
		return nil, err
	}
	if err := b.writeList(list); err != nil {
		return nil, err
	}
	snap.Summary = b.summary(parent, c.Summary)
	c.Clustering.summarize(snap.Summary, len(list))
	if c.Rewrites != nil {
		snap.Summary["operation"] = "replace"
	}
	if parent != nil {
		files.Cache.Remove(parent.ManifestList + listSuffix) // a long-lived writer would fill the cache with these
	}
	return snap, nil
}

// settings are the table properties that shape a snapshot's files.
type settings struct {
	codec           manifest.Codec
	targetSize      int64
	mergeEnabled    bool
	minCountToMerge int64
}

func readSettings(meta *metadata.Table) (s settings, err error) {
	if meta.FormatVersion < 2 {
		return s, fmt.Errorf("the table has format version %d, and only version 2 can be written; upgrade it first: %w",
			meta.FormatVersion, errors.ErrUnsupported)
	}
	// Java's default suits merging everything at once, which tiers never do.
	minCount := metadata.ManifestMinCountToMerge
	minCount.Default = 0

	var errs [4]error
	s.codec, errs[0] = manifest.ParseCodec(meta.Properties[manifest.CodecProperty])
	s.targetSize, errs[1] = metadata.ManifestTargetSize.Get(meta.Properties)
	s.mergeEnabled, errs[2] = metadata.ManifestMergeEnabled.Get(meta.Properties)
	s.minCountToMerge, errs[3] = minCount.Get(meta.Properties)
	return s, errors.Join(errs[:]...)
}

// builder writes the files of one attempt.
type builder struct {
	source
	settings
	tally
	batch     *storage.Batch
	snap      *metadata.Snapshot
	attempt   string       // makes the names of its files unique
	manifests atomic.Int64 // written so far
}

// writeManifests returns the snapshot's manifests, newest first.
func (b *builder) writeManifests(ctx context.Context, parent *metadata.Snapshot, c Change) ([]manifest.File, error) {
	inherited, err := b.list(ctx, parent)
	if err != nil {
		return nil, err
	}
	// A manifest without live files only records what an earlier snapshot removed.
	kept := slices.DeleteFunc(slices.Clone(inherited), func(m manifest.File) bool { return m.LiveFiles() == 0 })
	if c.Clustering != nil {
		return b.swap(kept, c.Clustering)
	}
	if err := b.assignRowIDs(kept); err != nil {
		return nil, err
	}
	added, err := b.writeAdded(c.Added, c.sequenceNumber())
	if err != nil {
		return nil, err
	}
	if c.Forget {
		if kept, err = b.forget(ctx, kept); err != nil {
			return nil, err
		}
	}
	if kept, err = b.remove(ctx, kept, c); err != nil {
		return nil, err
	}
	if kept, err = b.merge(ctx, kept); err != nil {
		return nil, err
	}
	list := slices.Concat(added, kept)
	return list, b.assignRowIDs(list)
}

// writeAdded returns the manifests of the added files, newest first.
func (b *builder) writeAdded(files []manifest.DataFile, sequenceNumber int64) ([]manifest.File, error) {
	var rollers []*roller
	for i := range files {
		file := &files[i]
		if file.Content == manifest.PositionDeletes && !file.IsVector() && b.meta.FormatVersion >= 3 {
			return nil, fmt.Errorf("file %s: format version 3 takes deletion vectors, and no new position delete files: %w", file.Path, errors.ErrUnsupported)
		}
		b.add(file)
		deletes := file.Content != manifest.Data
		at := slices.IndexFunc(rollers, func(r *roller) bool { return r.specID == file.SpecID && r.deletes == deletes })
		if at < 0 {
			r, err := b.newRoller(file.SpecID, deletes)
			if err != nil {
				return nil, fmt.Errorf("file %s: %w", file.Path, err)
			}
			at, rollers = len(rollers), append(rollers, r)
		}
		if err := rollers[at].add(&manifest.Entry{
			Status: manifest.Added, SnapshotID: b.snap.ID,
			SequenceNumber: sequenceNumber, FileSequenceNumber: manifest.Unknown, File: *file,
		}); err != nil {
			return nil, err
		}
	}
	var written []manifest.File
	for _, r := range rollers {
		if err := r.finish(); err != nil {
			return nil, err
		}
		written = slices.Concat(r.written, written)
	}
	return written, nil
}

func (b *builder) writeList(list []manifest.File) error {
	snap := b.snap
	header := manifest.ListHeader{SnapshotID: snap.ID, ParentID: snap.ParentID, SequenceNumber: snap.SequenceNumber, FirstRowID: snap.FirstRowID}
	data, err := manifest.WriteList(header, list, b.codec)
	if err != nil {
		return err
	}
	snap.ManifestList = storage.Join(b.meta.MetadataLocation(), fmt.Sprintf("snap-%d-1-%s.avro", snap.ID, b.attempt))
	b.batch.Put(snap.ManifestList, data)
	b.files.Cache.Put(snap.ManifestList+listSuffix, list, listFootprint(list))
	return nil
}
