package snapshot

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/partition"
)

// A position orders entries by partition, and then as they were listed.
type position struct {
	tuple        partition.Tuple
	input, entry int
}

type sortInput struct {
	*manifest.File
	first, last *position // of its live files, once it has been read
}

type heldEntry struct {
	position
	*manifest.Entry
}

// An entrySorter sorts in passes. Each gathers the least entries that are left, as
// many as fit, and skips the manifests that are known to have none of them.
type entrySorter struct {
	source
	order  tupleOrder
	inputs []sortInput
	limit  int64

	held        []heldEntry
	heldBytes   int64
	after, upTo *position // what this pass takes; nil is no bound
}

func (s *entrySorter) compare(a, b position) int {
	return cmp.Or(s.order.compare(a.tuple, b.tuple), a.input-b.input, a.entry-b.entry)
}

// takes reports whether this pass takes anything from first to last.
func (s *entrySorter) takes(first, last position) bool {
	return (s.after == nil || s.compare(last, *s.after) > 0) && (s.upTo == nil || s.compare(first, *s.upTo) <= 0)
}

func (s *entrySorter) each(ctx context.Context, yield func(*manifest.Entry) error) error {
	for {
		for i, in := range s.inputs {
			if in.first != nil && !s.takes(*in.first, *in.last) {
				continue
			}
			if err := s.gather(ctx, i); err != nil {
				return err
			}
		}
		s.sort()
		for _, e := range s.held {
			if err := yield(e.Entry); err != nil {
				return err
			}
		}
		if s.upTo == nil {
			return nil
		}
		s.held, s.heldBytes, s.after, s.upTo = nil, 0, s.upTo, nil
	}
}

func (s *entrySorter) sort() {
	slices.SortFunc(s.held, func(a, b heldEntry) int { return s.compare(a.position, b.position) })
}

func (s *entrySorter) gather(ctx context.Context, input int) error {
	in := &s.inputs[input]
	r, err := s.open(ctx, in.File)
	if err != nil {
		return err
	}
	if !r.Lossless() {
		return fmt.Errorf("manifest %s has fields or partition values that would be lost in rewriting it", in.Path)
	}
	at := position{input: input}
	for e, err := range r.Entries() {
		if err != nil {
			return err
		}
		if e.Status == manifest.Deleted {
			continue
		}
		at.tuple, at.entry = e.File.Partition.Clone(), at.entry+1
		if in.first == nil || s.compare(at, *in.first) < 0 {
			in.first = new(at)
		}
		if in.last == nil || s.compare(at, *in.last) > 0 {
			in.last = new(at)
		}
		if s.takes(at, at) {
			s.hold(at, e)
		}
	}
	return ctx.Err()
}

// hold copies what e shares with the block that it was decoded from. If memory is
// then short, it leaves the greater half of the entries to a later pass.
func (s *entrySorter) hold(at position, e manifest.Entry) {
	f := &e.File
	e.Status, f.Partition, f.KeyMetadata = manifest.Existing, at.tuple, bytes.Clone(f.KeyMetadata)
	for i := range f.Metrics {
		m := &f.Metrics[i]
		m.Lower, m.Upper = bytes.Clone(m.Lower), bytes.Clone(m.Upper)
	}
	s.held, s.heldBytes = append(s.held, heldEntry{at, &e}), s.heldBytes+footprintOf(f)
	if s.heldBytes <= s.limit || len(s.held) < 2 {
		return
	}
	s.sort()
	half := len(s.held) / 2
	for _, dropped := range s.held[half:] {
		s.heldBytes -= footprintOf(&dropped.File)
	}
	s.held = slices.Delete(s.held, half, len(s.held))
	s.upTo = new(s.held[half-1].position)
}

func footprintOf(f *manifest.DataFile) int64 {
	size := 400 + len(f.Path) + len(f.ReferencedDataFile) + 48*len(f.Partition) + 8*len(f.SplitOffsets) + 96*cap(f.Metrics)
	for _, m := range f.Metrics {
		size += cap(m.Lower) + cap(m.Upper)
	}
	return int64(size)
}
