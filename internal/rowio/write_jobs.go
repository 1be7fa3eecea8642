package rowio

import (
	"context"

	"github.com/lakekit/lakekit/internal/datafile"
)

// submit hands the partition's waiting rows to a job in the background.
func (w *Writer) submit(p *partitionWriter, then ending, moreRows int) error {
	weight := int64(min(p.held+min(p.spilled.size(), w.limits.stride), w.limits.inFlight))
	if err := w.inFlight.Acquire(w.ctx, weight); err != nil {
		return context.Cause(w.ctx)
	}
	job := w.newJob(p, then, moreRows)
	w.jobs.Go(func() error {
		defer w.inFlight.Release(weight)
		return job()
	})
	return nil
}

// newJob takes the partition's waiting rows, for a job that runs after the
// partition's earlier ones have succeeded.
func (w *Writer) newJob(p *partitionWriter, then ending, moreRows int) func() error {
	spilled, buffer := p.spilled, w.takeBuffer(p)
	earlier, done := p.lastJob, make(chan struct{})
	p.spilled, p.lastJob = nil, done
	return func() error {
		if err := w.await(earlier); err != nil {
			return err
		}
		if err := p.write(spilled, buffer, moreRows, then); err != nil {
			return err
		}
		close(done)
		return nil
	}
}

func (w *Writer) takeBuffer(p *partitionWriter) *datafile.Buffer {
	buffer := p.buffer
	w.buffered -= p.held
	p.buffer, p.size, p.held = nil, 0, 0
	return buffer
}

// await waits for a job, if there is one, and fails if any job has.
func (w *Writer) await(job <-chan struct{}) error {
	if job != nil {
		select {
		case <-job:
		case <-w.ctx.Done():
		}
	}
	return context.Cause(w.ctx)
}
