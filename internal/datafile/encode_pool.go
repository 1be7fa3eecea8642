package datafile

import (
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/lakekit/lakekit/internal/column"
)

const (
	// slack is the room that reserve leaves after a slice, so that loops can
	// move short values as whole words.
	slack = 32
	// worthSharing is the least work, in bytes, that repays waking another core.
	worthSharing = 128 << 10
)

// poolable types hold no pointers, and their sizes are powers of two.
type poolable interface {
	byte | int32 | uint32 | dictKey
}

// reserve returns s with room for n more elements and slack. It may move s to
// a pooled block, and then recycles the old one: s must be nil or from reserve.
func reserve[T poolable](s []T, n int) []T {
	if cap(s)-len(s) >= n+slack {
		return s
	}
	block := column.Block(int(unsafe.Sizeof(s[0])) << bits.Len(uint(len(s)+n+slack-1)))
	moved := append(unsafecast.Slice[T](block), s...)
	recycle(s)
	return moved
}

// extend lengthens s by n elements of any value, which it also returns alone.
func extend[T poolable](s []T, n int) (whole, added []T) {
	whole = reserve(s, n)[:len(s)+n]
	return whole, whole[len(s):]
}

// appendPooled is append for slices from reserve.
func appendPooled[T poolable](s, more []T) []T {
	return append(reserve(s, len(more)), more...)
}

// recycle gives up a slice that came from reserve or column.Block.
func recycle[T poolable](s []T) {
	column.Recycle(unsafecast.Slice[byte](s))
}

// spread calls do for 0 to n-1, on every core if the work has enough bytes.
// It returns the first error to occur.
func spread(n, bytes int, do func(i int) error) error {
	var state struct {
		next    atomic.Int64
		failure atomic.Pointer[error]
		helpers sync.WaitGroup
	}
	work := func() {
		for i := int(state.next.Add(1)) - 1; i < n; i = int(state.next.Add(1)) - 1 {
			if err := do(i); err != nil {
				failure := err
				state.failure.CompareAndSwap(nil, &failure)
				return
			}
		}
	}
	if bytes >= worthSharing {
		for range min(runtime.GOMAXPROCS(0), n) - 1 {
			state.helpers.Go(work)
		}
	}
	work()
	state.helpers.Wait()
	if err := state.failure.Load(); err != nil {
		return *err
	}
	return nil
}
