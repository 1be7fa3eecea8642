package snapshot

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// ReadLiveFiles decodes manifests side by side, without their metrics, and keeps none
// in the cache. It calls visit, from many goroutines, with the live files of each or
// with the reason why it cannot be read, and stops at the first error that visit returns.
func ReadLiveFiles(ctx context.Context, files storage.Files, meta *metadata.Table, manifests []*manifest.File,
	visit func(m *manifest.File, live []manifest.Chunk, err error) error,
) error {
	cores := semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))
	return forEach(ctx, manifests, func(ctx context.Context, i int) error {
		m := manifests[i]
		r, err := source{files, meta}.open(ctx, m)
		if err != nil {
			return visit(m, nil, err)
		}
		columns, err := r.Columns(ctx, nil, cores)
		if err != nil {
			return visit(m, nil, err)
		}
		return visit(m, columns.Chunks, nil)
	})
}
