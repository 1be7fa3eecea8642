package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/lakekit/lakekit/bench/internal/job"
	"github.com/lakekit/lakekit/interop/peer"
)

// A lab is one run of the benchmark: its scratch folder, and the programs and fixtures made so far.
type lab struct {
	*settings
	ctx      context.Context
	scratch  string
	row      string         // the name of the workload under way
	made     map[string]any // see once
	cleanups []func()
}

func newLab(ctx context.Context, s *settings) (l *lab, err error) {
	dir := s.dir
	if dir == "" {
		// Not the temporary folder: where that is in memory, a sync costs nothing.
		if dir, err = peer.CacheDir(); err != nil {
			return nil, err
		}
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if s.profiles != "" {
		if err := os.MkdirAll(s.profiles, 0o750); err != nil {
			return nil, err
		}
	}
	scratch, err := os.MkdirTemp(dir, "bench-")
	return &lab{settings: s, ctx: ctx, scratch: scratch, made: map[string]any{}}, err
}

func (l *lab) close() {
	for _, cleanup := range l.cleanups {
		cleanup()
	}
	_ = os.RemoveAll(l.scratch)
}

// once makes a thing the first time that the run asks for it by name.
func once[T any](l *lab, name string, build func() (T, error)) (T, error) {
	if thing, ok := l.made[name]; ok {
		return thing.(T), nil
	}
	thing, err := build()
	if err != nil {
		return thing, fmt.Errorf("making %s: %w", name, err)
	}
	l.made[name] = thing
	return thing, nil
}

// program builds the Go command in a folder, and returns a way to run it.
func (l *lab) program(dir string, args ...string) (*exec.Cmd, error) {
	binary, err := once(l, dir, func() (string, error) {
		binary := filepath.Join(l.scratch, filepath.Base(dir))
		return binary, peer.Run(l.ctx, dir, "go", "build", "-o", binary, ".")
	})
	return exec.CommandContext(l.ctx, binary, args...), err
}

func (l *lab) command(e engine) (*exec.Cmd, error) {
	switch script := "engines/" + string(e) + "_engine.py"; e {
	case pyiceberg, duckDB:
		return peer.Python(l.ctx, script)
	case spark:
		return peer.NewestSpark(l.ctx, script)
	}
	return l.program("engines/" + map[engine]string{lakekit: "lakekit", icebergGo: "icebergo", parquetGo: "parquetgo"}[e])
}

// A caller runs an operation in an engine's process.
type caller func(op string, a job.Args) (job.Result, error)

// inProcess starts an engine for the length of use, and returns its peak memory.
func (l *lab) inProcess(e engine, use func(caller) error) (memory uint64, err error) {
	cmd, err := l.command(e)
	if err != nil {
		return 0, err
	}
	process, err := peer.Start(cmd)
	if err != nil {
		return 0, err
	}
	err = use(func(op string, a job.Args) (result job.Result, err error) {
		before := bytesWritten(process.PID())
		err = process.Call(op, a, &result)
		result.Written = bytesWritten(process.PID()) - before
		if err != nil || result.Output == "" {
			return result, err
		}
		batches, err := job.ReadStream(result.Output)
		for _, batch := range batches {
			result.AddBatch(batch, true)
		}
		return result, errors.Join(err, os.Remove(result.Output))
	})
	memory = peakMemory(process.PID())
	if e == spark { // whose script only drives a JVM
		memory = peakMemory(firstChild(process.PID()))
	}
	return memory, errors.Join(err, process.Close())
}

// call runs one operation off the clock, in a process of its own.
func (l *lab) call(e engine, op string, a job.Args) (result job.Result, err error) {
	_, err = l.inProcess(e, func(call caller) (err error) {
		result, err = call(op, a)
		return err
	})
	return result, err
}

// Spark gets some runs off the clock for each one on it, for its JVM to compile what it needs, or fewer of a slow one.
const (
	jvmWarmUps    = 3
	longestWarmUp = 45 * time.Second
)

// measure returns an engine's median time for a step of the operation that each run calls.
func (l *lab) measure(e engine, run func(caller) error) (m measurement, err error) {
	m.memory, err = l.inProcess(e, func(call caller) (err error) {
		for i, start := 0, time.Now(); e == spark && i < jvmWarmUps*l.runs && time.Since(start) < longestWarmUp; i++ {
			if err := run(call); err != nil {
				return err
			}
		}
		var steps int
		m.seconds, err = median(l.runs, func() (seconds float64, err error) {
			err = run(func(op string, a job.Args) (job.Result, error) {
				a.Profile = l.profileOf(e)
				syscall.Sync() // so that no engine waits for what another left unwritten
				result, err := call(op, a)
				seconds, steps = result.Seconds*float64(a.Steps), a.Steps
				return result, err
			})
			return seconds, err
		})
		m.seconds /= float64(steps)
		return err
	})
	return m, err
}

func (l *lab) profileOf(e engine) string {
	if e != lakekit || l.profiles == "" {
		return ""
	}
	return filepath.Join(l.profiles, l.row)
}

// peakMemory is the process's own. The figure in a child's rusage would include this process's peak.
func peakMemory(pid int) uint64 { return uint64(processFigure(pid, "status", "VmHWM:")) << 10 }

func firstChild(pid int) int {
	return int(processFigure(pid, fmt.Sprintf("task/%d/children", pid), ""))
}

func bytesWritten(pid int) int64 { return processFigure(pid, "io", "wchar:") }

// processFigure asks Linux, and is 0 elsewhere.
func processFigure(pid int, file, label string) (figure int64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := bytes.Cut(text, []byte(label))
	_, _ = fmt.Sscan(string(rest), &figure)
	return figure
}
