package maintenance

import (
	"iter"
	"slices"

	"github.com/lakekit/lakekit/internal/wording"
)

// Sizes is a histogram of data files, with the same buckets for every table.
type Sizes []SizeBucket

// NewSizes returns a histogram of no files.
func NewSizes() (buckets Sizes) {
	for _, from := range []int64{0, 100e3, 1e6, 10e6, 50e6, 100e6, 250e6, 500e6, 1e9} {
		buckets = append(buckets, SizeBucket{FromBytes: from})
	}
	return buckets
}

// Add counts a file.
func (s Sizes) Add(bytes int64) {
	at := 0
	for at+1 < len(s) && s[at+1].FromBytes <= bytes {
		at++
	}
	s[at].Files++
	s[at].Bytes += bytes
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
