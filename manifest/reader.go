package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"strconv"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// Specs gives a table's partition specs, with the current types of their fields.
type Specs func(id int) (*partition.Spec, []schema.Type, error)

// Reader decodes one manifest, once.
type Reader struct {
	file      File
	container *avro.Container
	shape     *shape
	tuples    tupleDecoder
}

// Open starts reading data, the content of the manifest f.
func Open(f File, data []byte, specs Specs) (*Reader, error) {
	r := &Reader{file: f}
	if err := r.open(data, specs); err != nil {
		return nil, r.named(err)
	}
	return r, nil
}

func (r *Reader) named(err error) error { return fmt.Errorf("manifest %s: %w", r.file.Path, err) }

func (r *Reader) open(data []byte, specs Specs) (err error) {
	f := &r.file
	if r.container, r.shape, err = openContainer(data); err != nil {
		if len(f.KeyMetadata) > 0 {
			return fmt.Errorf("it is encrypted: %w", errors.ErrUnsupported)
		}
		return err
	}
	// A file cut off between two blocks is still valid Avro. Counts show that best:
	// tools that move tables rewrite manifests, and leave the old length in the list.
	if live := f.LiveFiles(); live != Unknown && f.Deleted.Files >= 0 {
		if want := live + f.Deleted.Files; want != int64(r.container.Records) {
			return fmt.Errorf("it has %d entries, but its list says %d", r.container.Records, want)
		}
	} else if f.Length > int64(len(data)) {
		return fmt.Errorf("it has %d bytes, but its list says %d", len(data), f.Length)
	}
	f.Length = int64(len(data))

	if f.SpecID == Unknown {
		f.SpecID = 0
		if text, ok := r.container.Header["partition-spec-id"]; ok {
			if f.SpecID, err = strconv.Atoi(string(text)); err != nil {
				return fmt.Errorf("its partition-spec-id %.40q is not a number", text)
			}
		}
	}
	spec, types, err := specs(f.SpecID)
	if err != nil {
		return err
	}
	r.tuples, err = newTupleDecoder(r.shape.partition, spec, types)
	return err
}

// Lossless reports whether Entries yields all that the manifest holds, so that
// it can be rewritten.
func (r *Reader) Lossless() bool { return !r.shape.unknown && !r.tuples.opaque }

// Entries yields every entry, deleted ones too. It ends at the first error.
func (r *Reader) Entries() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		d := decoder{Reader: r, whole: true, slots: map[int]int{}}
		stopped := errors.New("stopped")
		live, ids := 0, rowIDsOf(&r.file)
		for _, block := range r.container.Blocks {
			// Entries alias their block, so each block gets a buffer of its own.
			_, err := r.container.Read(block, nil, func(c *avro.Cursor) {
				if !d.next(c) {
					return
				}
				if d.Status != Deleted {
					live++
					if r.file.FirstRowID != nil && d.File.FirstRowID == nil {
						d.firstRowID, d.File.FirstRowID = ids.take(d.File.Records), &d.firstRowID
					}
				}
				if !yield(d.release(), nil) {
					c.Fail(stopped)
				}
			})
			if err != nil {
				if !errors.Is(err, stopped) {
					yield(Entry{}, r.named(err))
				}
				return
			}
		}
		if err := cmp.Or(r.checkLive(live), ids.err()); err != nil {
			yield(Entry{}, r.named(err))
		}
	}
}

func (r *Reader) checkLive(live int) error {
	if want := r.file.LiveFiles(); want != Unknown && want != int64(live) {
		return fmt.Errorf("it has %d live files, but its list says %d", live, want)
	}
	return nil
}

// Describe reads the manifest to fill in what a version 1 table may leave out
// of its File.
func (r *Reader) Describe() (File, error) {
	f := r.file
	f.Added, f.Existing, f.Deleted = Count{}, Count{}, Count{}
	for e, err := range r.Entries() {
		if err != nil {
			return File{}, err
		}
		f.count(&e)
		if e.Status != Existing {
			f.SnapshotID = e.SnapshotID
		}
	}
	return f, nil
}

func (f *File) count(e *Entry) {
	count := [...]*Count{Existing: &f.Existing, Added: &f.Added, Deleted: &f.Deleted}[e.Status]
	count.Files++
	count.Rows += e.File.Records
}
