package growth

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	_ "github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/internal/tabletest"
)

var (
	lakectl = flag.String("lakectl", "", "the `program` to measure, in place of a new build")
	limit   = flag.Duration("limit", 10*time.Minute, "how long a command may take")
)

// A warehouse is a folder with a SQLite catalog, to whose first state every command returns.
type warehouse struct {
	b       *testing.B
	dir     string
	catalog catalog.Catalog // while it is being filled
	env     []string

	database []byte
	files    []string // each has a second link in kept, under its index
	kept     string
}

func newWarehouse(b *testing.B, fill func(*warehouse)) *warehouse {
	w := &warehouse{b: b, dir: b.TempDir(), kept: b.TempDir()}
	program := *lakectl
	if program == "" {
		program = filepath.Join(w.dir, "lakectl")
		if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", program, "../../cmd/lakectl").CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
	}
	uri, lake := "sqlite:///"+filepath.Join(w.dir, "catalog.db"), filepath.Join(w.dir, "lake")
	w.env = append(os.Environ(), "program="+program, "LAKEKIT_URI="+uri, "LAKEKIT_WAREHOUSE="+lake, "LAKEKIT_CATALOG=default")
	w.catalog = tabletest.Must(catalog.Open(b.Context(), uri, catalog.Warehouse(lake)))(b)
	w.write("few.csv", "id,p,v\n5,7,1\n")
	w.write("drop/few.csv", "id,p,v\n5,7,1\n")
	w.write("elsewhere.csv", "id,p,v\n5,-1,1\n")
	fill(w)
	w.check(w.catalog.Close())
	w.catalog = nil

	w.database = tabletest.Must(os.ReadFile(filepath.Join(w.dir, "catalog.db")))(b)
	w.walk(func(file string) error {
		w.files = append(w.files, file)
		return os.Link(file, w.link(len(w.files)-1))
	})
	return w
}

func (w *warehouse) check(err error) {
	w.b.Helper()
	if err != nil {
		w.b.Fatal(err)
	}
}

func (w *warehouse) write(name, text string) {
	file := filepath.Join(w.dir, name)
	w.check(os.MkdirAll(filepath.Dir(file), 0o755))
	w.check(os.WriteFile(file, []byte(text), 0o644))
}

func (w *warehouse) link(i int) string { return filepath.Join(w.kept, fmt.Sprint(i)) }

func (w *warehouse) walk(visit func(file string) error) {
	w.check(filepath.WalkDir(filepath.Join(w.dir, "lake"), func(file string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		return visit(file)
	}))
}

// restore undoes what commands did. It relies on no file of a table ever being changed.
func (w *warehouse) restore() {
	missing := make(map[string]int, len(w.files))
	for i, file := range w.files {
		missing[file] = i
	}
	w.walk(func(file string) error {
		if _, original := missing[file]; !original {
			return os.Remove(file)
		}
		delete(missing, file)
		return nil
	})
	for file, i := range missing {
		w.check(os.MkdirAll(filepath.Dir(file), 0o755))
		w.check(os.Link(w.link(i), file))
	}
	for _, left := range []string{"-wal", "-shm"} { // by a command that was ended
		w.check(os.RemoveAll(filepath.Join(w.dir, "catalog.db"+left)))
	}
	w.write("catalog.db", string(w.database))
}

func (w *warehouse) run(commands []command) {
	for _, c := range commands {
		w.b.Run(c.name, func(b *testing.B) {
			w := *w
			w.b = b
			var cpu time.Duration
			var peak int64
			for range b.N {
				b.StopTimer()
				used := w.runScript(strings.Split(c.script, "\n"))
				cpu, peak = cpu+time.Duration(used.Utime.Nano()+used.Stime.Nano()), max(peak, used.Maxrss)
			}
			b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(float64(peak>>10), "peak-MiB")
		})
	}
}

// runScript returns what the last line used.
func (w *warehouse) runScript(lines []string) *syscall.Rusage {
	defer func() {
		if now, _ := os.ReadFile(filepath.Join(w.dir, "catalog.db")); w.b.Failed() || !bytes.Equal(now, w.database) {
			w.restore()
		}
	}()
	for _, line := range lines[:len(lines)-1] {
		w.runLine(line)
	}
	// A child's peak starts from its parent's.
	debug.FreeOSMemory()
	w.check(os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
	w.b.StartTimer()
	defer w.b.StopTimer()
	return w.runLine(lines[len(lines)-1])
}

func (w *warehouse) runLine(line string) *syscall.Rusage {
	ctx, cancel := context.WithTimeout(w.b.Context(), *limit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "sh", "-c", strings.Replace(line, "lakectl", `exec "$program"`, 1))
	cmd.Dir, cmd.Env, cmd.Stderr = w.dir, w.env, &stderr
	if err := cmd.Run(); err != nil {
		w.b.Fatalf("%s: %v, after %v of CPU: %.300s", strings.TrimSpace(line), err, cmd.ProcessState.UserTime(), &stderr)
	}
	return cmd.ProcessState.SysUsage().(*syscall.Rusage)
}
