package parallel

import (
	"context"
	"iter"
	"runtime"
	"sync"
)

// Map yields work's result for each input, in the inputs' order, and ends at the
// first error. It reads inputs on the caller's goroutine, and only a few ahead of
// what it has yielded, which bounds memory. No work outlasts the iteration.
func Map[In, Out any](ctx context.Context, inputs iter.Seq2[In, error], work func(In) (Out, error)) iter.Seq2[Out, error] {
	return MapAhead(ctx, Width(), inputs, work)
}

// Width returns how many inputs [Map] works on at once.
func Width() int { return 2 * runtime.GOMAXPROCS(0) }

// MapAhead is [Map] for work that mostly waits, on up to ahead inputs at once.
func MapAhead[In, Out any](ctx context.Context, ahead int, inputs iter.Seq2[In, error], work func(In) (Out, error)) iter.Seq2[Out, error] {
	return MapWithin(ctx, int64(ahead), func(In) int64 { return 1 }, inputs, work)
}

// MapWithin is [MapAhead] for inputs of different weights. It starts no more while those
// that have not been yielded weigh as much as room.
func MapWithin[In, Out any](ctx context.Context, room int64, weigh func(In) int64, inputs iter.Seq2[In, error], work func(In) (Out, error)) iter.Seq2[Out, error] {
	type result struct {
		out Out
		err error
	}
	type job struct {
		done   chan result
		weight int64
	}
	return func(yield func(Out, error) bool) {
		var running []job
		var held int64
		defer func() {
			for _, j := range running {
				<-j.done
			}
		}()
		yieldOldest := func() bool {
			r := <-running[0].done
			running, held = running[1:], held-running[0].weight
			return yield(r.out, r.err) && r.err == nil
		}
		for in, err := range inputs {
			done := make(chan result, 1)
			if err != nil {
				running = append(running, job{done: done})
				done <- result{err: err}
				break
			}
			weight := weigh(in)
			running, held = append(running, job{done, weight}), held+weight
			go func() {
				r := result{}
				if r.out, r.err = work(in); r.err == nil {
					r.err = ctx.Err()
				}
				done <- r
			}()
			for held >= room && len(running) > 0 {
				if !yieldOldest() {
					return
				}
			}
		}
		for len(running) > 0 {
			if !yieldOldest() {
				return
			}
		}
	}
}

// Values yields a slice's elements, as a sequence that never fails.
func Values[T any](all []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, v := range all {
			if !yield(v, nil) {
				return
			}
		}
	}
}

// Indexes yields a slice's indexes, as [Values] does its elements.
func Indexes[T any](all []T) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i := range all {
			if !yield(i, nil) {
				return
			}
		}
	}
}

// Once is [sync.OnceValues] for work that waits on storage. The other callers wait on a
// channel, since a mutex would stop the clock of a simulation.
func Once[T any](work func() (T, error)) func() (T, error) {
	turn, once := make(chan struct{}, 1), sync.OnceValues(work)
	return func() (T, error) {
		turn <- struct{}{}
		defer func() { <-turn }()
		return once()
	}
}
