package crashtest

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// patience is how long anything is awaited before the test fails.
const patience = 90 * time.Second

const replicas = 2

// loaders are the writers that lakectl loads for.
var loaders = []string{"exports", "imports"}

// The events that a fleet counts.
const (
	serviceCommits = "commits by services"
	loadCommits    = "commits by lakectl"
	serviceKills   = "services killed during an append"
	loadKills      = "lakectls killed after writing a data file"
	loadRepeats    = "loads found to be repeats"
)

// A fleet is services and runs of lakectl that write to one table until it is stopped.
type fleet struct {
	journal
	t       *testing.T
	table   *table.Table
	folder  string // the table's
	env     []string
	kill    bool
	running context.Context
	stop    func()
}

// newFleet makes a table in the catalog at uri, which its processes reach at writersURI.
func newFleet(t *testing.T, uri, writersURI string) *fleet {
	dir := t.TempDir()
	cat, err := catalog.Open(t.Context(), uri, catalog.Warehouse(dir))
	check(t, err)
	t.Cleanup(func() { _ = cat.Close() })
	f := &fleet{
		journal: journal{outcomes: map[batch]outcome{}, counts: map[string]int{}}, t: t,
		env: []string{"HOME=" + dir, "LAKEKIT_URI=" + writersURI, "LAKEKIT_WAREHOUSE=" + dir, "GOCOVERDIR=" + t.TempDir()},
	}
	f.table, err = table.Create(t.Context(), cat, tableName, schema.MustOf[row](), table.PartitionBy("writer"))
	check(t, err)
	entry, err := f.table.Entry(t.Context())
	check(t, err)
	f.folder = strings.TrimPrefix(entry.Metadata.Location, "file://")
	return f
}

// startFleet is newFleet with its writers running.
func startFleet(t *testing.T, uri, writersURI string, kill bool) *fleet {
	f := newFleet(t, uri, writersURI)
	f.kill = kill
	lakectl, err := buildLakectl()
	check(t, err)

	var supervisors sync.WaitGroup
	var cancel func()
	f.running, cancel = context.WithCancel(t.Context())
	f.stop = func() {
		cancel()
		supervisors.Wait()
	}
	t.Cleanup(f.stop)
	var runs atomic.Int64
	for range replicas {
		supervisors.Go(func() {
			for f.running.Err() == nil && !t.Failed() {
				f.runService(fmt.Sprint("replica", runs.Add(1)))
			}
		})
	}
	for _, writer := range loaders {
		supervisors.Go(func() { f.load(lakectl, writer) })
	}
	return f
}

func (f *fleet) command(program string, args ...string) (*exec.Cmd, *bytes.Buffer) {
	cmd, stderr := exec.CommandContext(f.t.Context(), program, args...), &bytes.Buffer{}
	cmd.Env, cmd.Stderr = f.env[:len(f.env):len(f.env)], stderr
	return cmd, stderr
}

// killWithin sends SIGKILL at a random moment, unless the process has ended.
func killWithin(cmd *exec.Cmd, limit time.Duration) {
	time.AfterFunc(rand.N(limit), func() { _ = cmd.Process.Kill() })
}

func wasKilled(cmd *exec.Cmd) bool { return cmd.ProcessState.ExitCode() == -1 }

// runService runs one replica until it is killed or the fleet stops.
func (f *fleet) runService(replica string) {
	self, _ := os.Executable() // without it, Start fails
	cmd, stderr := f.command(self)
	cmd.Env = append(cmd.Env, replicaVariable+"="+replica)
	stdin, _ := cmd.StdinPipe() // these fail only if they are called twice
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		f.t.Error(err)
		return
	}
	defer context.AfterFunc(f.running, func() { _ = stdin.Close() })()
	doomed, underWay := false, 0
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		var b batch
		var o outcome
		if _, err := fmt.Sscan(lines.Text(), &o, &b.Writer, &b.Number, &b.Replica); err != nil {
			f.t.Errorf("%s printed %q", replica, lines.Text())
		}
		f.record(b, o)
		if o == begun {
			underWay++
		} else {
			underWay--
		}
		if o == done {
			f.add(serviceCommits)
		}
		// Counting from its first answer lets a slow machine get as far as a quick one.
		if f.kill && !doomed && o != begun {
			doomed = true
			killWithin(cmd, 50*time.Millisecond)
		}
	}
	switch err := cmd.Wait(); {
	case doomed && wasKilled(cmd) && underWay > 0:
		f.add(serviceKills)
	case err != nil && (!doomed || !wasKilled(cmd)):
		f.t.Errorf("%s: %v: %s", replica, err, stderr)
	}
}

// load does what a scheduler does: it runs each batch's command until that succeeds.
func (f *fleet) load(lakectl, writer string) {
	dataFiles := func() int {
		files, _ := os.ReadDir(filepath.Join(f.folder, "data", "writer="+writer)) // it is missing at first
		return len(files)
	}
	lifetime := 20 * time.Millisecond // follows what a run takes, so that about half are killed
	for b := (batch{writer, 1, "lakectl"}); !f.t.Failed(); {
		cmd, stderr := f.command(lakectl, "append", tableName, "-", "--format", "csv", "--writer", writer, "--batch", strconv.FormatInt(b.Number, 10))
		input, stdout := bytes.NewBufferString("writer,batch,replica,line\n"), &strings.Builder{}
		for _, r := range b.rows() {
			fmt.Fprintf(input, "%s,%d,%s,%d\n", r.Writer, r.Batch, r.Replica, r.Line)
		}
		cmd.Stdin, cmd.Stdout, cmd.Env = input, stdout, append(cmd.Env, "TMPDIR="+f.t.TempDir())
		before := dataFiles()
		if err := cmd.Start(); err != nil {
			f.t.Error(err)
			return
		}
		if f.kill {
			killWithin(cmd, 2*lifetime)
		}
		switch err := cmd.Wait(); {
		case err == nil:
			f.record(b, done)
			if strings.Contains(stdout.String(), "already") {
				f.add(loadRepeats)
			} else {
				f.add(loadCommits)
			}
			if b.Number++; f.running.Err() != nil {
				return
			}
			lifetime -= lifetime / 8
		case f.kill && wasKilled(cmd):
			if lifetime += lifetime / 8; dataFiles() > before {
				f.add(loadKills)
			}
		case f.kill || !strings.Contains(stderr.String(), "PostgreSQL database"):
			f.t.Errorf("%v: %v: %s", b, err, stderr)
		default: // the catalog is away
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// until waits for a condition while the writers work.
func (f *fleet) until(what string, holds func() bool) {
	f.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if f.t.Failed() || time.Now().After(deadline) {
			f.t.Fatalf("gave up waiting for %s, at %v", what, f.tally())
		}
	}
}

// await waits until an event has happened n times in all.
func (f *fleet) await(n int, event string) {
	f.t.Helper()
	f.until(fmt.Sprint(n, " ", event), func() bool { return f.tally()[event] >= n })
}

// awaitProgress waits until both kinds of writer have committed again.
func (f *fleet) awaitProgress() {
	f.t.Helper()
	before := f.tally()
	f.await(before[serviceCommits]+10, serviceCommits)
	f.await(before[loadCommits]+2, loadCommits)
}

// finish lets the writers end, and checks the table.
func (f *fleet) finish() {
	f.stop()
	unacknowledged := f.check(f.t, f.table, len(sharedWriters)+len(loaders))
	if unacknowledged > 0 && !f.kill {
		f.t.Errorf("%d batches were committed without an answer", unacknowledged)
	}
	f.t.Logf("%v; %d batches were committed by services that died before the answer", f.tally(), unacknowledged)
}
