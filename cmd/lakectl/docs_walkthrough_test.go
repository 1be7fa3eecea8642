//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
)

// TestDocsWalkthroughsRunAsPrinted follows each page in a folder of its own.
//
// A console block has commands after "$ ", each with all that it prints. A command that
// fails is followed by "echo $?". An sh block must succeed, unless the comment above it
// says "not run: WHY", or "in the background" for a server among the examples.
func TestDocsWalkthroughsRunAsPrinted(t *testing.T) {
	for _, page := range docPages(t) {
		if !page.isWalkthrough() {
			continue
		}
		t.Run(filepath.Base(page.path), func(t *testing.T) {
			t.Parallel()
			r := reader{t: t, dir: tabletest.Must(filepath.EvalSymlinks(t.TempDir()))(t), actual: map[string]string{}}
			for _, block := range page.blocks {
				switch {
				case strings.HasPrefix(block.remark, "not run: "):
				case block.remark == "in the background":
					r.serve(block.text)
				case block.language == "sh":
					if out, status := r.run("set -e\n" + block.text); status != 0 {
						t.Fatalf("%s%sstatus %d", block.text, out, status)
					}
				case block.language == "console":
					r.follow(block.text)
				}
			}
		})
	}
}

// A reader types a page's commands.
type reader struct {
	t      *testing.T
	dir    string
	actual map[string]string // what this run has in place of the page's IDs, folders and addresses
}

var goRun = regexp.MustCompile(`go run (\./examples/\w+)`)

func (r reader) command(script string) *exec.Cmd {
	for shown, actual := range r.actual {
		script = strings.ReplaceAll(script, shown, actual)
	}
	// An example is built in the repository, and runs in the reader's folder.
	script = goRun.ReplaceAllStringFunc(script, func(call string) string {
		program := filepath.Join(r.t.TempDir(), "example")
		build := exec.CommandContext(r.t.Context(), "go", "build", "-C", repositoryRoot, "-ldflags=-s -w", "-o", program, strings.Fields(call)[2])
		if out, err := build.CombinedOutput(); err != nil {
			r.t.Fatalf("%s: %v: %s", call, err, out)
		}
		return "'" + program + "'"
	})
	cmd := exec.CommandContext(r.t.Context(), "sh", "-c", script)
	cmd.Dir, cmd.Env = r.dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	return cmd
}

func (r reader) run(script string) (out string, status int) {
	cmd := r.command(script)
	printed, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		r.t.Fatal(err)
	}
	return strings.ReplaceAll(string(printed), r.dir, "/home/you"), cmd.ProcessState.ExitCode()
}

// serve starts a server on a free port, which later commands get in place of its usual one.
func (r reader) serve(line string) {
	if _, err := exec.LookPath("curl"); err != nil && os.Getenv("CI") == "" {
		r.t.Skip("needs curl")
	}
	server := r.command("exec " + strings.TrimSpace(line) + " -listen 127.0.0.1:0")
	out := tabletest.Must(server.StdoutPipe())(r.t)
	if err := server.Start(); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = server.Wait() }) // the test's context has ended it
	var address string
	tabletest.Must(fmt.Fscanf(out, "listening on %s\n", &address))(r.t)
	r.actual["127.0.0.1:8080"] = address
}

var (
	prompted = regexp.MustCompile(`(?s)^((?:[^\n]*\\\n)*[^\n]*)\n?(.*)`)
	// Rows come in no promised order.
	printsRowsInAnyOrder = regexp.MustCompile(`^lakectl (scan|time-travel|changes) `)
)

func (r reader) follow(transcript string) {
	steps := strings.Split("\n"+transcript, "\n$ ")[1:]
	status := 0
	for i, step := range steps {
		parts := prompted.FindStringSubmatch(step)
		line, shown := parts[1], parts[2]
		var out string
		out, status = r.run(strings.Replace(line, "echo $?", fmt.Sprint("echo ", status), 1))
		unnoticed := status != 0 && (i+1 == len(steps) || !strings.HasPrefix(steps[i+1], "echo $?"))
		if !r.matches(shown, out, printsRowsInAnyOrder.MatchString(line)) || unnoticed {
			r.t.Errorf("$ %s\nthe page shows:\n%s\nbut it exits with %d and prints:\n%s", line, shown, status, out)
		}
	}
}

// matches compares lines, whatever the widths of their columns.
func (r reader) matches(shown, out string, anyOrder bool) bool {
	printed := tidyLines(out)
	for _, line := range tidyLines(shown) {
		i := slices.IndexFunc(printed, func(candidate string) bool { return r.matchesLine(line, candidate) })
		if i < 0 || i > 0 && !anyOrder {
			return false
		}
		printed = slices.Delete(printed, i, i+1)
	}
	return len(printed) == 0
}

var rule = regexp.MustCompile(`─+`)

func tidyLines(text string) (lines []string) {
	for line := range strings.Lines(strings.TrimSpace(rule.ReplaceAllString(text, "─"))) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

// varying is what differs from run to run. The pages' present is 2026-07-25, and their rows are older.
var varying = []struct {
	shown, actual string
	// A name must stand for the same thing wherever a page shows it.
	isName bool
}{
	{`\b\d{18,19}\b`, `\d+`, true},
	{`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`, `[0-9a-f-]{36}`, true},
	{`\b[0-9a-f]{12}\b`, `[0-9a-f]{12}`, true},
	{`2026-07-25[ T]\d\d:\d\d:\d\d(?:\.\d+)?`, `\d{4}-\d\d-\d\d[ T][\d:.]+`, false},
	{`[\d.]+ k?B\b`, `[\d.]+ k?B`, false},
}

var anyVarying = func() *regexp.Regexp {
	var groups []string
	for _, v := range varying {
		groups = append(groups, "("+v.shown+")")
	}
	return regexp.MustCompile(strings.Join(groups, "|"))
}()

// matchesLine also learns this run's names for those that the page shows for the first time.
func (r reader) matchesLine(shown, printed string) bool {
	between := anyVarying.Split(shown, -1)
	pattern := "^" + regexp.QuoteMeta(between[0])
	var fresh []string
	for i, match := range anyVarying.FindAllStringSubmatch(shown, -1) {
		v := varying[slices.Index(match[1:], match[0])]
		switch actual, known := r.actual[match[0]]; {
		case known:
			pattern += actual
		case v.isName:
			pattern, fresh = pattern+"("+v.actual+")", append(fresh, match[0])
		default:
			pattern += v.actual
		}
		pattern += regexp.QuoteMeta(between[i+1])
	}
	found := regexp.MustCompile(pattern + "$").FindStringSubmatch(printed)
	if found == nil {
		return false
	}
	for i, name := range fresh {
		r.actual[name] = found[i+1]
	}
	return true
}

func TestDocsOutputMayDifferOnlyInWhatVaries(t *testing.T) {
	r := reader{actual: map[string]string{}}
	for _, c := range []struct {
		shown, out string
		want       bool
	}{
		{"snapshot 4812203741950361337  at 2026-07-25 10:00:00", "snapshot 77 at 2031-01-02 03:04:05\n", true},
		{"snapshot 4812203741950361337", "snapshot 78", false},
		{"2026-07-20 10:00:00", "2026-07-20 11:00:00", false},
		{"3 rows", "4 rows", false},
		{"a\nb", "b\na", false},
		{"a", "a\na", false},
	} {
		if got := r.matches(c.shown, c.out, false); got != c.want {
			t.Errorf("%q and %q: got %t", c.shown, c.out, got)
		}
	}
}
