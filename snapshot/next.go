package snapshot

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// Change is what one commit does to a table's files.
type Change struct {
	Added []manifest.DataFile
	// Summary goes into the snapshot's summary, apart from keys that Next sets itself.
	Summary map[string]string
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
func Next(ctx context.Context, files storage.Files, batch *storage.Batch, meta *metadata.Table, parent *metadata.Snapshot, id int64, c Change) (*metadata.Snapshot, error) {
	settings, err := readSettings(meta)
	if err != nil {
		return nil, err
	}
	snap := &metadata.Snapshot{
		ID: id, SequenceNumber: meta.NextSequenceNumber(), TimestampMs: meta.NextTimestampMs(time.Now()),
		SchemaID: new(meta.Schema().ID), Summary: summarize(parent, c),
	}
	if parent != nil {
		snap.ParentID, snap.TimestampMs = new(parent.ID), max(snap.TimestampMs, parent.TimestampMs)
	}
	b := &builder{source: source{files, meta}, settings: settings, batch: batch, snap: snap, attempt: uuid.NewString()}

	inherited, err := b.list(ctx, parent)
	if err != nil {
		return nil, err
	}
	added, err := b.writeAdded(c.Added)
	if err != nil {
		return nil, err
	}
	// A manifest without live files only records what an earlier snapshot removed.
	kept := slices.DeleteFunc(slices.Clone(inherited), func(m manifest.File) bool { return m.LiveFiles() == 0 })
	if kept, err = b.merge(ctx, kept); err != nil {
		return nil, err
	}
	if err := b.writeList(slices.Concat(added, kept)); err != nil {
		return nil, err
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
	if meta.FormatVersion != 2 {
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
	batch     *storage.Batch
	snap      *metadata.Snapshot
	attempt   string // makes the names of its files unique
	manifests int    // written so far
}

// writeAdded returns the manifests of the added files, newest first.
func (b *builder) writeAdded(files []manifest.DataFile) ([]manifest.File, error) {
	var rollers []*roller
	for i := range files {
		file := &files[i]
		at := slices.IndexFunc(rollers, func(r *roller) bool { return r.specID == file.SpecID })
		if at < 0 {
			r, err := b.newRoller(file.SpecID, false)
			if err != nil {
				return nil, fmt.Errorf("file %s: %w", file.Path, err)
			}
			at, rollers = len(rollers), append(rollers, r)
		}
		if err := rollers[at].add(&manifest.Entry{
			Status: manifest.Added, SnapshotID: b.snap.ID,
			SequenceNumber: manifest.Unknown, FileSequenceNumber: manifest.Unknown, File: *file,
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
	data, err := manifest.WriteList(manifest.ListHeader{SnapshotID: snap.ID, ParentID: snap.ParentID, SequenceNumber: snap.SequenceNumber}, list, b.codec)
	if err != nil {
		return err
	}
	snap.ManifestList = storage.Join(b.meta.MetadataLocation(), fmt.Sprintf("snap-%d-1-%s.avro", snap.ID, b.attempt))
	b.batch.Put(snap.ManifestList, data)
	b.files.Cache.Put(snap.ManifestList+listSuffix, list, listFootprint(list))
	return nil
}
