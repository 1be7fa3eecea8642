package snapshot

import (
	"context"
	"slices"

	"github.com/lakekit/lakekit/manifest"
)

// forget returns list with its manifests written again where they record an earlier
// snapshot's removals. Such an entry keeps the bounds and the partition of its file.
func (b *builder) forget(ctx context.Context, list []manifest.File) ([]manifest.File, error) {
	r, err := b.newRemover(Change{})
	if err != nil {
		return nil, err
	}
	manifests, written := make([]*manifest.File, len(list)), make([][]manifest.File, len(list))
	for i := range list {
		manifests[i] = &list[i]
	}
	err = forEach(ctx, manifests, func(ctx context.Context, i int) (err error) {
		if written[i] = list[i : i+1]; list[i].Deleted.Files > 0 {
			written[i], err = r.rewrite(ctx, manifests[i])
		}
		return err
	})
	return slices.Concat(written...), err
}
