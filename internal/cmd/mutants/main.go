package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A mutant replaces the one occurrence of old in a file, which pkg's tests must catch.
type mutant struct {
	name, pkg      string
	file, old, new string
}

const simulation = "./internal/simulation"

var mutants = []mutant{
	{"the wait for data files", simulation, "table/commit.go", "tx.files.Wait()", "error(nil)"},
	{"the wait for manifests", simulation, "table/commit.go", "a.batch.Wait()", "error(nil)"},
	{"the wait for the metadata file", simulation, "catalog/commit.go", "file.Wait()", "nil"},
	{"the sync of a file", "./storage", "storage/disk.go", "fsync(w.file)", "error(nil)"},
	{"the sync of a folder", "./storage", "storage/disk_folders.go", "fsync(f)", "nil"},
	{"the sync of new folders' parents", "./storage", "storage/disk_folders.go", "!current.own.durable()", "false"},
	{"the look for one's own commit", simulation, "catalog/swap.go", "c.settle(ctx, s, err)", "false, nil"},
	{"the fence that Resolve puts up", simulation, "catalog/resolve.go", "err == nil && open {", "err == nil && open {\nreturn false, nil\n} else if false {"},
	{"the writer check for a repeat", simulation, "table/writer.go", "case last.position == next.position:", "case last.position == next.position:\ncase false:"},
	{"the writer check for a stale replica", simulation, "table/writer.go", "batch.Batch-1 != last.Batch", "false"},
	{"an edit's look at a rival's new files", simulation, "table/edit_operation.go", "len(due) == 0 || !serializable", "true"},
}

func main() {
	failed := false
	for _, m := range mutants {
		if parts := os.Args[1:]; len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(m.name, part) }) {
			continue
		}
		if test, err := m.catcher(); err != nil {
			failed = true
			fmt.Printf("FAIL  without %s: %v\n", m.name, err)
		} else {
			fmt.Printf("ok    without %s, %s fails\n", m.name, test)
		}
	}
	if failed {
		os.Exit(1)
	}
}

var failedTest = regexp.MustCompile(`--- FAIL: (\S+)`)

// catcher returns a test that fails for the mutant. One that does not build is not caught.
func (m mutant) catcher() (string, error) {
	dir, err := os.MkdirTemp("", "lakekit-mutant-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	overlay, err := m.writeOverlay(dir)
	if err != nil {
		return "", err
	}
	output, err := exec.Command("go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-failfast", m.pkg).CombinedOutput()
	if err == nil {
		return "", errors.New("every test passes")
	}
	tests := failedTest.FindAllSubmatch(output, -1)
	if tests == nil {
		return "", fmt.Errorf("no test failed, but go test did: %w\n%s", err, output)
	}
	return string(tests[len(tests)-1][1]), nil
}

func (m mutant) writeOverlay(dir string) (string, error) {
	source, err := os.ReadFile(m.file)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), m.old); n != 1 {
		return "", fmt.Errorf("%s has %q %d times, not once: bring this program's list up to date", m.file, m.old, n)
	}
	mutated, overlay := filepath.Join(dir, "mutant.go"), filepath.Join(dir, "overlay.json")
	config, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{m.file: mutated}})
	return overlay, errors.Join(err,
		os.WriteFile(mutated, []byte(strings.Replace(string(source), m.old, m.new, 1)), 0o600),
		os.WriteFile(overlay, config, 0o600))
}
