//go:build unix

package medallion

import (
	"bufio"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/internal/tabletest"
)

// A site is a warehouse and a folder of dropped files.
type site struct {
	t         *testing.T
	lake      tabletest.Lake
	bin, drop string
}

func newSite(t *testing.T, bin string) site {
	return site{t, tabletest.NewLake(t), bin, t.TempDir()}
}

func (s site) put(name string, content []byte) {
	if err := os.WriteFile(filepath.Join(s.drop, name), content, 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s site) deliver(name string) { s.put(name, tabletest.Must(os.ReadFile("drop/"+name))(s.t)) }

// A kill ends the script and its children some time after a step has begun. Steps count from 1.
type kill struct {
	step  int
	after time.Duration
}

// killed is the exit status of a process that a signal ended.
const killed = -1

// run runs the script, and returns how long each step took and its exit status.
func (s site) run(k kill) (steps []time.Duration, status int, log string) {
	ctx, cancel := context.WithCancel(s.t.Context())
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-x", "pipeline.sh", s.drop)
	cmd.Env = []string{"PATH=" + s.bin, "HOME=" + s.bin, "TMPDIR=" + s.t.TempDir(), "LAKEKIT_WAREHOUSE=" + s.lake.Dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	trace := bufio.NewScanner(tabletest.Must(cmd.StderrPipe())(s.t))
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	var starts []time.Time
	for trace.Scan() { // until the last process has ended
		inPipe := strings.Contains(log, "parquet") // whose two ends start together, and are one step
		if log += trace.Text() + "\n"; strings.HasPrefix(trace.Text(), "+ ") && strings.Contains(trace.Text(), "lakectl") && !inPipe {
			if starts = append(starts, time.Now()); len(starts) == k.step {
				time.AfterFunc(k.after, cancel)
			}
		}
	}
	_ = cmd.Wait() // the status says how it ended
	for i, end := range append(starts, time.Now())[1:] {
		steps = append(steps, end.Sub(starts[i]))
	}
	return steps, cmd.ProcessState.ExitCode(), log
}

func (s site) finish() []time.Duration {
	s.t.Helper()
	steps, status, log := s.run(kill{})
	if status != 0 {
		s.t.Fatalf("status %d:\n%s", status, log)
	}
	return steps
}

// rows returns the sorted rows of each table.
func (s site) rows(names ...string) (rows [][]string) {
	for _, name := range names {
		rows = append(rows, slices.Sorted(slices.Values(s.lake.Open(name).Rows())))
	}
	return rows
}

func (s site) expect(want [][]string, names ...string) {
	s.t.Helper()
	if diff := cmp.Diff(want, s.rows(names...)); diff != "" {
		s.t.Error(diff)
	}
}

func TestPipeline(t *testing.T) {
	bin := t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", bin, "../../cmd/lakectl").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	all := []string{"bronze.orders", "silver.orders", "gold.daily"}
	deliveries := []string{"orders_0720.csv", "orders_0721.csv"}

	clean := newSite(t, bin)
	var timings [][]time.Duration // by delivery
	for _, name := range deliveries {
		clean.deliver(name)
		timings = append(timings, clean.finish())
	}
	want := clean.rows(all...)
	totals := "```text\nday,orders,revenue\n" + strings.ReplaceAll(strings.Join(want[2], "\n"), "|", ",") + "\n```"
	if readme := tabletest.Must(os.ReadFile("README.md"))(t); len(want[0]) != 8 || len(want[1]) != 5 || !strings.Contains(string(readme), totals) {
		t.Fatalf("want 8 rows, 5 orders and the README's totals; got %q", want)
	}
	clean.finish()
	clean.expect(want, all...)

	t.Run("a failed audit", func(t *testing.T) {
		const header = "id,ordered_at,updated_at,status,amount\n"
		s := clean
		s.t = t
		s.put("bad.csv", []byte(header+"6,2026-07-22 09:00,2026-07-22 09:00,paid,-5\n7,2026-07-22 09:00,2026-07-22 09:00,paid,1\n"))
		if _, status, log := s.run(kill{}); status != 3 {
			t.Errorf("status %d:\n%s", status, log)
		}
		s.expect(want[1:], all[1:]...)
		s.put("fixed.csv", []byte(header+"6,2026-07-22 09:00,2026-07-22 10:00,paid,5\n"))
		s.finish()
		s.expect([][]string{append(slices.Clone(want[2]), "2026-07-22|2|6.00")}, "gold.daily")
	})

	for i := range timings[0] {
		t.Run(fmt.Sprint("a kill in step ", i+1), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, bin)
			for n, name := range deliveries {
				s.deliver(name)
				// A kill that comes after the last step has ended is tried again, sooner.
				for k := (kill{i + 1, rand.N(timings[n][i] + 1)}); ; k.after /= 2 {
					steps, status, log := s.run(k)
					t.Logf("%s: a kill after %v ended step %d, with status %d", name, k.after, len(steps), status)
					if status == killed {
						break
					} else if status != 0 {
						t.Fatal(log)
					}
				}
				s.finish()
			}
			s.expect(want, all...)
		})
	}
}
