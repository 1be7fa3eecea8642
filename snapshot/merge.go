package snapshot

import (
	"context"
	"errors"
	"slices"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/storage"
)

const (
	// fanIn manifests of one tier make one of the next.
	fanIn = 10
	// maxMergeInputs spreads another engine's backlog over several commits.
	maxMergeInputs = 100
	// Any commit may merge manifests of up to fewFiles each. Larger ones wait for a commit
	// that adds as many files, or a small append would take as long as a large load.
	fewFiles = 999
)

// tier holds the manifests of one spec and content whose counts of files have as many digits.
type tier struct {
	specID  int
	deletes bool
	digits  int
}

func tierOf(m *manifest.File) tier {
	t := tier{specID: m.SpecID, deletes: m.Deletes}
	for n := m.LiveFiles(); n > 0; n /= fanIn {
		t.digits++
	}
	return t
}

// mayMerge reports whether a manifest is worth merging. Data manifests of earlier
// specs are not, since no more of them arrive. Deletes follow their data file's spec.
func (b *builder) mayMerge(m *manifest.File) bool {
	return b.mergeEnabled && m.Length <= b.targetSize/fanIn && m.LiveFiles() <= b.mostFilesToMerge() &&
		(m.Deletes || m.SpecID == b.meta.Spec().ID()) && m.KeyMetadata == nil
}

// mostFilesToMerge bounds one input of a merge, and fanIn times as many bound them all.
func (b *builder) mostFilesToMerge() int64 {
	return max(fewFiles, b.added.dataFiles+b.added.deleteFiles())
}

// fullTier returns the oldest manifests of the first tier to have enough for a
// merge, oldest first.
func (b *builder) fullTier(list []manifest.File) []*manifest.File {
	tiers := map[tier][]*manifest.File{}
	var full []*manifest.File
	for i := range slices.Backward(list) {
		m := &list[i]
		// The snapshot's own manifests record what it removes, which a merge would drop.
		if !b.mayMerge(m) || m.SnapshotID == b.snap.ID {
			continue
		}
		if keep, _ := storage.Peek[bool](b.files.Cache, m.Path+keepSuffix); keep {
			continue
		}
		t := tierOf(m)
		if tiers[t] = append(tiers[t], m); len(tiers[t]) >= fanIn && (full == nil || full[0] == tiers[t][0]) {
			full = tiers[t]
		}
	}
	var bytes, files int64
	for i, m := range full {
		if bytes, files = bytes+m.Length, files+m.LiveFiles(); i == maxMergeInputs || bytes > b.targetSize || files > fanIn*b.mostFilesToMerge() {
			return full[:i]
		}
	}
	return full
}

// merge returns list with the manifests of one full tier, if there is one, merged.
// A merge removes more manifests than a commit usually adds, so one is enough.
func (b *builder) merge(ctx context.Context, list []manifest.File) ([]manifest.File, error) {
	if len(list) < fanIn || int64(len(list)) < b.minCountToMerge {
		return list, nil
	}
	inputs := b.fullTier(list)
	if len(inputs) == 0 {
		return list, nil
	}
	readers := make([]*manifest.Reader, len(inputs))
	if err := forEach(ctx, inputs, func(ctx context.Context, i int) (err error) {
		readers[i], err = b.open(ctx, inputs[i])
		return err
	}); err != nil {
		return nil, err
	}
	out, err := b.newRoller(inputs[0].SpecID, inputs[0].Deletes)
	writable := !errors.Is(err, errors.ErrUnsupported) // an earlier spec's source column may be gone
	if err != nil && writable {
		return nil, err
	}
	var merged []*manifest.File
	for i, r := range readers {
		if !writable || !r.Lossless() {
			b.files.Cache.Put(inputs[i].Path+keepSuffix, true, 1)
			continue
		}
		if err := out.addLive(ctx, r, nil); err != nil {
			return nil, err
		}
		merged = append(merged, inputs[i])
		b.files.Cache.Remove(inputs[i].Path + contentSuffix)
	}
	if len(merged) == 0 {
		return list, nil
	}
	if err := out.finish(); err != nil {
		return nil, err
	}

	var result []manifest.File
	for i := range list {
		switch slices.Index(merged, &list[i]) {
		case -1:
			result = append(result, list[i])
		case len(merged) - 1:
			result = append(result, out.written...)
		}
	}
	return result, nil
}
