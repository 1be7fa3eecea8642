package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// Scattered returns those of some manifests that [Cluster] would improve: the small,
// the oversized, and those whose partitions overlap. It leaves out any that could
// not be written again without loss.
func Scattered(ctx context.Context, files storage.Files, meta *metadata.Table, list []manifest.File) ([]manifest.File, error) {
	settings, err := readSettings(meta)
	if err != nil {
		return nil, err
	}
	b := &builder{source: source{files, meta}, settings: settings}
	var scattered []manifest.File
	for _, family := range familiesOf(list) {
		chosen, err := b.scattered(ctx, family)
		if err != nil {
			return nil, err
		}
		for _, m := range chosen {
			scattered = append(scattered, *m)
		}
	}
	return scattered, nil
}

// familiesOf groups the manifests whose live files could share one, keeping their order.
func familiesOf(list []manifest.File) (families [][]*manifest.File) {
	for i := range list {
		m := &list[i]
		if m.LiveFiles() == 0 || m.KeyMetadata != nil {
			continue
		}
		at := slices.IndexFunc(families, func(f []*manifest.File) bool { return f[0].SpecID == m.SpecID && f[0].Deletes == m.Deletes })
		if at < 0 {
			at, families = len(families), append(families, nil)
		}
		families[at] = append(families[at], m)
	}
	return families
}

func (b *builder) scattered(ctx context.Context, family []*manifest.File) ([]*manifest.File, error) {
	_, err := b.newRoller(family[0].SpecID, family[0].Deletes)
	if errors.Is(err, errors.ErrUnsupported) { // an earlier spec's source column may be gone
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	order, err := b.tupleOrder(family[0].SpecID)
	if err != nil {
		return nil, err
	}
	for {
		chosen := b.misfits(family, order)
		lossless := make([]bool, len(chosen))
		if err := forEach(ctx, chosen, func(ctx context.Context, i int) error {
			r, err := b.open(ctx, chosen[i])
			lossless[i] = err == nil && r.Lossless()
			return err
		}); err != nil || !slices.Contains(lossless, false) {
			return chosen, err
		}
		lossy := map[*manifest.File]bool{}
		for i, m := range chosen {
			lossy[m] = !lossless[i]
		}
		family = slices.DeleteFunc(family, func(m *manifest.File) bool { return lossy[m] })
	}
}

// misfits chooses so that, once they are clustered, the family has one small
// manifest at most and no overlap. Then there is nothing to choose.
func (b *builder) misfits(family []*manifest.File, order tupleOrder) []*manifest.File {
	oversized := func(m *manifest.File) bool { return m.Length/2 > b.targetSize && m.LiveFiles() > 1 }
	misfit := order.overlapping(family)
	var hull span
	for _, m := range family {
		if misfit[m] = misfit[m] || m.Length < b.targetSize/2 || oversized(m); misfit[m] {
			hull = order.join(hull, order.spanOf(m))
		}
	}
	// The new manifests may straddle any that lies between the misfits.
	chosen := slices.DeleteFunc(slices.Clone(family), func(m *manifest.File) bool {
		return !misfit[m] && !order.overlap(hull, order.spanOf(m))
	})
	if len(chosen) == 0 || len(chosen) == 1 && !oversized(chosen[0]) || b.clusteredTogether(chosen) {
		return nil
	}
	return chosen
}

// clusterPrefix starts the names of clustered manifests. Compression and the limits
// of a manifest can leave them far from the target, so sizes alone cannot tell that
// another run would change nothing.
func (s settings) clusterPrefix() string { return fmt.Sprintf("clustered-%d-", s.targetSize) }

func (b *builder) clusteredTogether(manifests []*manifest.File) bool {
	first := manifests[0].Path
	run := first[:max(strings.LastIndex(first, "-m"), 0)]
	return strings.HasPrefix(path.Base(run), b.clusterPrefix()) &&
		!slices.ContainsFunc(manifests, func(m *manifest.File) bool { return !strings.HasPrefix(m.Path, run) })
}

// A tupleOrder lists a spec's fields by how much scans gain if manifests are divided
// by them: times first, since most filters have one, and buckets last.
type tupleOrder []orderField

type orderField struct {
	at   int
	kind schema.Kind
	rank int
}

func (s source) tupleOrder(specID int) (order tupleOrder, err error) {
	spec, types, err := s.spec(specID)
	if err != nil {
		return nil, err
	}
	for i, f := range partition.FieldsOf(spec) {
		field := orderField{at: i, kind: schema.KindOf(types[i]), rank: 1}
		switch f.Transform.(type) {
		case iceberg.VoidTransform:
			continue
		case iceberg.YearTransform, iceberg.MonthTransform, iceberg.DayTransform, iceberg.HourTransform:
			field.rank = 0
		case iceberg.BucketTransform:
			field.rank = 2
		default:
			if field.kind == schema.KindDate {
				field.rank = 0
			}
		}
		order = append(order, field)
	}
	slices.SortStableFunc(order, func(a, b orderField) int { return a.rank - b.rank })
	return order, nil
}

// compare puts null first.
func (f orderField) compare(a, b schema.Value) int {
	switch {
	case a != nil && b != nil:
		return schema.Compare(f.kind, a, b)
	case a != nil:
		return 1
	case b != nil:
		return -1
	}
	return 0
}

func (o tupleOrder) compare(a, b partition.Tuple) int {
	for _, f := range o {
		if c := f.compare(a[f.at], b[f.at]); c != 0 {
			return c
		}
	}
	return 0
}

// A span covers a manifest's values of the leading field. It is zero if they are not known.
type span struct{ lower, upper schema.Value }

func (o tupleOrder) spanOf(m *manifest.File) span {
	if len(o) == 0 || o[0].at >= len(m.Partitions) {
		return span{}
	}
	kind, summary := o[0].kind, m.Partitions[o[0].at]
	if s := (span{kind.Widened(summary.Lower), kind.Widened(summary.Upper)}); s.lower != nil && s.upper != nil && kind.Decodes(s.lower) && kind.Decodes(s.upper) {
		return s
	}
	return span{}
}

func (o tupleOrder) join(a, b span) span {
	if a.lower == nil || b.lower != nil && o[0].compare(b.lower, a.lower) < 0 {
		a.lower = b.lower
	}
	if b.upper != nil && o[0].compare(b.upper, a.upper) > 0 {
		a.upper = b.upper
	}
	return a
}

// overlap lets neighbours share a value, since a partition may fill several manifests.
func (o tupleOrder) overlap(a, b span) bool {
	return a.lower != nil && b.lower != nil && o[0].compare(a.lower, b.upper) < 0 && o[0].compare(b.lower, a.upper) < 0
}

// overlapping returns the manifests that overlap another.
func (o tupleOrder) overlapping(family []*manifest.File) map[*manifest.File]bool {
	found := map[*manifest.File]bool{}
	known := slices.DeleteFunc(slices.Clone(family), func(m *manifest.File) bool { return o.spanOf(m).lower == nil })
	slices.SortFunc(known, func(a, b *manifest.File) int {
		x, y := o.spanOf(a), o.spanOf(b)
		return cmp.Or(o[0].compare(x.lower, y.lower), o[0].compare(x.upper, y.upper))
	})
	var furthest *manifest.File
	for _, m := range known {
		if furthest != nil && o.overlap(o.spanOf(furthest), o.spanOf(m)) {
			found[furthest], found[m] = true, true
		}
		if furthest == nil || o[0].compare(o.spanOf(m).upper, o.spanOf(furthest).upper) > 0 {
			furthest = m
		}
	}
	return found
}
