package interop

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
)

// A host is a process that serves the whole suite. It starts when a test first needs it.
type host struct {
	command func(context.Context, ...string) (*exec.Cmd, error)
	script  string

	once    sync.Once
	process *peer.Process
	err     error
	lakes   sync.Map // those to which it holds connections
}

var (
	python    = &host{command: peer.Python, script: "python_engines.py"}
	jvm       = &host{command: peer.Spark, script: "jvm_engines.py"}
	newestJVM = &host{command: peer.NewestSpark, script: "jvm_engines.py"}
	hosts     = []*host{python, jvm, newestJVM}
)

// binaries holds lakectl, once a test has asked for it.
var binaries string

var buildLakectl = sync.OnceValues(func() (_ string, err error) {
	if binaries, err = os.MkdirTemp("", "lakekit-interop-"); err != nil {
		return "", err
	}
	binary := filepath.Join(binaries, "lakectl")
	return binary, peer.Run(context.Background(), "..", "go", "build", "-ldflags=-s -w", "-o", binary, "./cmd/lakectl")
})

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(binaries)
	for _, h := range hosts {
		if h.process != nil {
			_ = h.process.Close() // the results are in
		}
	}
}

func (h *host) start() (*peer.Process, error) {
	// Listing the scripts also tells go test that its cached results depend on them.
	if _, err := os.ReadDir("engines"); err != nil {
		return nil, err
	}
	cmd, err := h.command(context.Background(), filepath.Join("engines", h.script))
	if err != nil {
		return nil, err
	}
	return peer.Start(cmd)
}

type args map[string]any

func (h *host) call(t *testing.T, op string, a args, result any) {
	t.Helper()
	h.once.Do(func() { h.process, h.err = h.start() })
	check(t, h.err)
	if err := h.process.Call(op, a, result); err != nil {
		t.Fatalf("%.300s: %v", fmt.Sprint(a["table"], a["query"]), err)
	}
}

// callOn is call for an operation on a table.
func (h *host) callOn(t *testing.T, ref tableRef, op string, a args, result any) {
	t.Helper()
	h.lakes.Store(ref.lake, true)
	a["lake"], a["table"] = ref.lake, ref.name
	h.call(t, op, a, result)
}

// newLake returns an empty lake on SQLite or PostgreSQL, from which the hosts disconnect when the test ends.
func newLake(t *testing.T, backend string) peer.Lake {
	lake := peer.LocalLake(t.TempDir())
	if backend == "postgres" {
		lake.URI = testenv.Postgres(t)
	}
	disconnectAfter(t, lake)
	return lake
}

func disconnectAfter(t *testing.T, lake peer.Lake) {
	t.Cleanup(func() {
		for _, h := range hosts {
			if _, open := h.lakes.LoadAndDelete(lake); open {
				h.call(t, "close", args{"lake": lake}, nil)
			}
		}
	})
}

// onBothCatalogs runs a test with an empty lake of each kind.
func onBothCatalogs(t *testing.T, test func(*testing.T, peer.Lake)) {
	for _, backend := range []string{"sqlite", "postgres"} {
		t.Run(backend, func(t *testing.T) { test(t, newLake(t, backend)) })
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must ends the test if a call failed: must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}
