package snapshot

import (
	"context"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// roller writes entries of one spec and content, starting a new manifest
// whenever one reaches the target size.
type roller struct {
	*builder
	specID  int
	deletes bool
	layout  *manifest.Layout
	current *manifest.Writer
	written []manifest.File // newest first
}

// cachedLayout is cached by the addresses of its schema and spec, since the ID of
// one that was never committed can be used again. Holding them keeps the
// addresses from being reused.
type cachedLayout struct {
	layout *manifest.Layout
	schema *schema.Schema
	spec   *partition.Spec
}

func (b *builder) newRoller(specID int, deletes bool) (*roller, error) {
	spec, types, err := b.spec(specID)
	if err != nil {
		return nil, err
	}
	s, version := b.meta.Schema(), b.meta.FormatVersion
	cached, err := storage.Cached(b.files.Cache, fmt.Sprintf("\x00layout %p %p %t %d", s, spec, deletes, version), func() (cachedLayout, int64, error) {
		layout, err := manifest.NewLayout(version, s, spec, types, deletes)
		if err != nil {
			return cachedLayout{}, 0, err
		}
		return cachedLayout{layout, s, spec}, 4 * layout.Footprint(), nil // the schema outweighs its JSON
	})
	return &roller{builder: b, specID: specID, deletes: deletes, layout: cached.layout}, err
}

func (r *roller) add(e *manifest.Entry) error {
	if r.current == nil {
		r.current = r.layout.NewWriter(r.snap.ID, r.snap.SequenceNumber, r.targetSize, r.codec)
	}
	if err := r.current.Add(e); err != nil || !r.current.Full() {
		return err
	}
	return r.finish()
}

// addLive copies a manifest's live files, which keep their sequence numbers and row
// IDs. Unless it is nil, edit may change each entry, or leave it out.
func (r *roller) addLive(ctx context.Context, from *manifest.Reader, edit func(*manifest.Entry) (keep bool)) error {
	var e manifest.Entry
	var err error
	for e, err = range from.Entries() {
		if err == nil && e.Status != manifest.Deleted {
			if e.Status = manifest.Existing; edit == nil || edit(&e) {
				err = r.add(&e)
			}
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// finish stores the manifest in progress, if there is one.
func (r *roller) finish() error {
	if r.current == nil {
		return nil
	}
	file, data, err := r.current.Finish(storage.Join(r.meta.MetadataLocation(), fmt.Sprintf("%s-m%d.avro", r.attempt, r.manifests.Add(1)-1)))
	if err != nil {
		return err
	}
	r.batch.Put(file.Path, data)
	if r.mayMerge(&file) {
		r.files.Cache.Put(file.Path+contentSuffix, data, int64(cap(data)))
	}
	r.current, r.written = nil, slices.Insert(r.written, 0, file)
	return nil
}
