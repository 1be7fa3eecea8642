package parallel

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
)

// counting yields 0, 1, 2 and so on without end, and keeps the next in read.
func counting(read *int) func(yield func(int, error) bool) {
	return func(yield func(int, error) bool) {
		for yield(*read, nil) {
			*read++
		}
	}
}

func TestResultsComeInOrderUpToTheFirstError(t *testing.T) {
	var read, next int
	var running atomic.Int32
	tooBig := errors.New("too big")
	var last error
	for n, err := range Map(t.Context(), counting(&read), func(n int) (int, error) {
		running.Add(1)
		defer running.Add(-1)
		if runtime.Gosched(); n >= 100 {
			return n, tooBig
		}
		return n, nil
	}) {
		if n != next || read-n > 2*runtime.GOMAXPROCS(0) {
			t.Fatalf("got %d after reading %d, want %d", n, read, next)
		}
		next, last = next+1, err
	}
	if next != 101 || !errors.Is(last, tooBig) || running.Load() != 0 {
		t.Errorf("ended after %d results with %v, and %d still running", next, last, running.Load())
	}
}

func TestCancellingEndsWithAnError(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range Map(ctx, counting(new(int)), func(n int) (int, error) { return n, nil }) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
}
