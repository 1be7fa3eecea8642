package maintenance

import (
	"iter"
	"slices"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/snapshot"
)

// CountSizes returns a histogram of a plan's files, with the same buckets for every table.
func CountSizes(tasks []snapshot.Task) (buckets []SizeBucket) {
	for _, from := range []int64{0, 100e3, 1e6, 10e6, 50e6, 100e6, 250e6, 500e6, 1e9} {
		buckets = append(buckets, SizeBucket{FromBytes: from})
	}
	for i := range tasks {
		size, at := tasks[i].Size, 0
		for at+1 < len(buckets) && buckets[at+1].FromBytes <= size {
			at++
		}
		buckets[at].Files++
		buckets[at].Bytes += size
	}
	return buckets
}

// LabelSizes yields each bucket with its range in words, such as "1.0 MB to 10 MB".
// It leaves out the empty buckets at both ends.
func LabelSizes(buckets []SizeBucket) iter.Seq2[string, SizeBucket] {
	hasFiles := func(b SizeBucket) bool { return b.Files > 0 }
	return func(yield func(string, SizeBucket) bool) {
		for i := slices.IndexFunc(buckets, hasFiles); i >= 0 && slices.ContainsFunc(buckets[i:], hasFiles); i++ {
			end := " or more"
			if i+1 < len(buckets) {
				end = " to " + wording.Bytes(buckets[i+1].FromBytes)
			}
			if !yield(wording.Bytes(buckets[i].FromBytes)+end, buckets[i]) {
				return
			}
		}
	}
}
