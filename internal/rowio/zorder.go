package rowio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
)

const (
	rankBits = 16
	// A sample of this many rows places a value to within a small part of any file.
	mostSampled, fewestSampled = 1 << 14, 1 << 8
	// rankedBytes is as much of a long value as decides its rank.
	rankedBytes = 256
)

// A ZOrder orders rows so that neighbours are close in each of several columns.
//
// It interleaves the bits of the values' ranks in a sample. The values' own bits
// would not do: the column with the widest range would decide the order alone.
type ZOrder struct {
	meta    *metadata.Table
	columns []schema.Column
}

// NewZOrder returns the z-order of the named columns, or why there is none.
func NewZOrder(meta *metadata.Table, names []string) (*ZOrder, error) {
	z := &ZOrder{meta: meta}
	for _, name := range names {
		c, err := schema.Find(meta.Schema(), name)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(z.columns, func(other schema.Column) bool { return other.ID == c.ID }) {
			return nil, fmt.Errorf("the z-order has column %q twice", c.FullName)
		}
		z.columns = append(z.columns, c)
	}
	_, err := z.keyers(meta.Schema())
	return z, err
}

// keyers returns, for each column, what makes its values comparable as bytes.
func (z *ZOrder) keyers(s *schema.Schema) ([]*partition.Keyer, error) {
	keyers := make([]*partition.Keyer, len(z.columns))
	for i, c := range z.columns {
		var err error
		order := partition.SortOrder{Fields: []partition.SortField{{SourceID: c.ID, Transform: iceberg.IdentityTransform{}}}}
		if keyers[i], err = partition.NewKeyer(nil, order, s); err != nil {
			return nil, err
		}
	}
	return keyers, nil
}

// Fit reads the z-order's columns of some files, within budget, and returns the keys
// by which a [Writer] is to order their rows.
func (z *ZOrder) Fit(ctx context.Context, files storage.Files, tasks []snapshot.Task, budget int64) (KeyFunc, error) {
	partitions, err := partition.NewKeyer(z.meta.Spec(), partition.SortOrder{}, z.meta.Schema())
	if err != nil {
		return nil, err
	}
	keyers, err := z.keyers(z.meta.Schema())
	if err != nil {
		return nil, err
	}
	samples, err := z.sample(ctx, files, tasks, budget)
	if err != nil {
		return nil, err
	}
	k := &zKeyer{partitions: partitions, columns: keyers}
	for _, sample := range samples {
		k.scales = append(k.scales, newScale(sample))
	}
	return k.keys, nil
}

// sample returns, for each column, the keys of rows that are spread over all the files.
func (z *ZOrder) sample(ctx context.Context, files storage.Files, tasks []snapshot.Task, budget int64) ([][][]byte, error) {
	whole := z.meta.Schema()
	var fields []schema.Field
	for i, f := range whole.Fields() {
		if slices.ContainsFunc(z.columns, func(c schema.Column) bool { return c.Path[0] == i }) {
			fields = append(fields, f)
		}
	}
	projection := iceberg.NewSchema(whole.ID, fields...)
	keyers, err := z.keyers(projection)
	if err != nil {
		return nil, err
	}
	var rows int64
	for _, task := range tasks {
		rows += task.Records
	}
	wanted := min(max(budget/16/rankedBytes/int64(len(keyers)), fewestSampled), mostSampled)
	// Gaps of random length cannot fall in step with a pattern in the rows.
	gap, random := rows/wanted+1, rand.New(rand.NewPCG(0, 0))
	samples, next := make([][][]byte, len(keyers)), int64(0)
	for b, err := range Read(ctx, files, z.meta, tasks, ReadOptions{Schema: whole, Projection: projection, Budget: budget / 2}) {
		if err != nil {
			return nil, err
		}
		var picked []int32
		for ; next < b.NumRows(); next += 1 + random.Int64N(2*gap-1) {
			picked = append(picked, int32(next))
		}
		if next -= b.NumRows(); picked == nil {
			continue
		}
		few := column.TakeBatch(b, picked)
		for i, keyer := range keyers {
			keys, err := keyer.Keys(few)
			if err != nil {
				return nil, err
			}
			for row := range picked {
				samples[i] = append(samples[i], bytes.Clone(ranked(keys.Value(row))))
			}
		}
	}
	return samples, nil
}

func ranked(key []byte) []byte { return key[:min(len(key), rankedBytes)] }

// A scale gives a value the share of its column's rows that come before it.
type scale struct {
	keys  [][]byte // distinct and ascending
	ranks []uint16 // of the values up to each key, and then of those after the last
}

func newScale(sample [][]byte) (s scale) {
	slices.SortFunc(sample, bytes.Compare)
	for from, to := 0, 0; from < len(sample); from = to {
		for to < len(sample) && bytes.Equal(sample[to], sample[from]) {
			to++
		}
		// The middle of its rows, so that the first bit parts even a column of two values.
		s.keys, s.ranks = append(s.keys, sample[from]), append(s.ranks, uint16(int64(from+to)<<(rankBits-1)/int64(len(sample))))
	}
	s.ranks = append(s.ranks, math.MaxUint16)
	return s
}

func (s scale) rank(key []byte) uint16 {
	at, _ := slices.BinarySearchFunc(s.keys, ranked(key), bytes.Compare)
	return s.ranks[at]
}

// A zKeyer's keys are a row's partition, and then its interleaved ranks.
type zKeyer struct {
	partitions *partition.Keyer
	columns    []*partition.Keyer
	scales     []scale
}

func (k *zKeyer) keys(b arrow.RecordBatch) (*array.Binary, error) {
	partitions, err := k.partitions.Keys(b)
	if err != nil {
		return nil, err
	}
	rows, width := int(b.NumRows()), len(k.columns)
	ranks := make([]uint16, rows*width)
	for i, keyer := range k.columns {
		keys, err := keyer.Keys(b)
		if err != nil {
			return nil, err
		}
		for row := range rows {
			ranks[row*width+i] = k.scales[i].rank(keys.Value(row))
		}
	}
	size := len(partitions.ValueBytes()) + len(ranks)*rankBits/8
	if size > math.MaxInt32 {
		return nil, errors.New("the z-order's keys pass 2 GiB in one batch")
	}
	offsets, keys := make([]int32, rows+1), make([]byte, 0, size)
	for row := range rows {
		keys = appendInterleaved(append(keys, partitions.Value(row)...), ranks[row*width:][:width])
		offsets[row+1] = int32(len(keys))
	}
	return column.New(arrow.BinaryTypes.Binary, rows, 0, [][]byte{nil, arrow.GetBytes(offsets), keys}).(*array.Binary), nil
}

// appendInterleaved appends the first bit of each rank, then the second, and so on.
func appendInterleaved(key []byte, ranks []uint16) []byte {
	var word uint16
	filled := 0
	for bit := rankBits - 1; bit >= 0; bit-- {
		for _, rank := range ranks {
			word = word<<1 | rank>>bit&1
			if filled++; filled%rankBits == 0 {
				key = binary.BigEndian.AppendUint16(key, word)
			}
		}
	}
	return key
}
