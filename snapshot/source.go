package snapshot

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// Manifests are fetched many at a time, to hide an object store's latency.
const (
	manifestsInFlight = 32
	bytesInFlight     = 16 << 20
)

// Suffixes of cache keys, after a file's location.
const (
	listSuffix    = "\x00list"    // []manifest.File
	contentSuffix = "\x00content" // the bytes of a small manifest that was written here
	keepSuffix    = "\x00keep"    // true if a merge would lose part of the manifest
)

// source reads one table's manifests and lists.
type source struct {
	files storage.Files
	meta  *metadata.Table
}

func (s source) spec(id int) (*partition.Spec, []schema.Type, error) {
	spec, err := s.meta.SpecByID(id)
	if err != nil {
		return nil, nil, err
	}
	types, err := s.meta.PartitionTypes(id)
	return spec, types, err
}

// list returns a snapshot's manifests, newest first, with all their counts. The
// result is shared.
func (s source) list(ctx context.Context, snap *metadata.Snapshot) ([]manifest.File, error) {
	if snap == nil {
		return nil, nil
	}
	if snap.KeyID != "" {
		return nil, fmt.Errorf("snapshot %d is encrypted: %w", snap.ID, errors.ErrUnsupported)
	}
	if snap.ManifestList == "" {
		list := make([]manifest.File, len(snap.Manifests))
		for i, path := range snap.Manifests {
			list[i] = manifest.Unlisted(path, snap.ID)
		}
		return list, s.describe(ctx, list)
	}
	return storage.Cached(s.files.Cache, snap.ManifestList+listSuffix, func() ([]manifest.File, int64, error) {
		data, err := storage.ReadAll(ctx, s.files, snap.ManifestList, manifest.MaxFileBytes)
		if err != nil {
			return nil, 0, fmt.Errorf("manifest list of snapshot %d: %w", snap.ID, err)
		}
		list, err := manifest.ReadList(snap.ManifestList, data)
		if err != nil {
			return nil, 0, err
		}
		if len(list) == 0 && hasFiles(snap) {
			return nil, 0, fmt.Errorf("manifest list %s is empty, but snapshot %d has data files", snap.ManifestList, snap.ID)
		}
		return list, listFootprint(list), s.describe(ctx, list)
	})
}

func hasFiles(snap *metadata.Snapshot) bool {
	added, _ := strconv.Atoi(snap.Summary[addedFiles])
	total, _ := strconv.Atoi(snap.Summary[totalFiles])
	return added > 0 || total > 0
}

func listFootprint(list []manifest.File) (bytes int64) {
	for i := range list {
		bytes += int64(192 + len(list[i].Path) + len(list[i].KeyMetadata))
		for _, summary := range list[i].Partitions {
			bytes += int64(56 + cap(summary.Lower) + cap(summary.Upper))
		}
	}
	return bytes
}

// describe fills in the counts that a version 1 table may lack.
func (s source) describe(ctx context.Context, list []manifest.File) error {
	var lacking []*manifest.File
	for i := range list {
		if !list[i].Counted() {
			lacking = append(lacking, &list[i])
		}
	}
	return forEach(ctx, lacking, func(ctx context.Context, i int) error {
		r, err := s.open(ctx, lacking[i])
		if err == nil {
			*lacking[i], err = r.Describe()
		}
		return err
	})
}

func (s source) open(ctx context.Context, m *manifest.File) (*manifest.Reader, error) {
	data, ok := storage.Peek[[]byte](s.files.Cache, m.Path+contentSuffix)
	if !ok {
		var err error
		if data, err = storage.ReadAll(ctx, s.files, m.Path, manifest.MaxFileBytes); err != nil {
			return nil, fmt.Errorf("read manifest: %w", err)
		}
	}
	return manifest.Open(*m, data, s.spec)
}

// forEach works on manifests side by side, and stops at the first error.
func forEach(ctx context.Context, manifests []*manifest.File, work func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	room := semaphore.NewWeighted(bytesInFlight)
	for i, m := range manifests {
		weight := weightOf(m)
		if room.Acquire(running, weight) != nil {
			break
		}
		group.Go(func() error {
			defer room.Release(weight)
			return work(running, i)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// weightOf returns a manifest's part of bytesInFlight. Two of the largest still fit, so
// that one is fetched while the other is decoded.
func weightOf(m *manifest.File) int64 {
	return min(max(m.Length, bytesInFlight/int64(storage.InFlight(m.Path, manifestsInFlight))), bytesInFlight/2)
}

// inOrder is [forEach] for results that are used one at a time. A manifest is in flight
// until its result has been yielded. No work outlasts the iteration.
func inOrder[T any](ctx context.Context, manifests []*manifest.File, work func(context.Context, *manifest.File) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		running, stop := context.WithCancel(ctx)
		defer stop()
		for result, err := range parallel.MapWithin(running, bytesInFlight, weightOf, parallel.Values(manifests), func(m *manifest.File) (T, error) { return work(running, m) }) {
			if !yield(result, err) || err != nil {
				stop()
				return
			}
		}
		if err := ctx.Err(); err != nil {
			var none T
			yield(none, err)
		}
	}
}
