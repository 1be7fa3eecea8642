package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/testenv"
)

// lakectl returns a run in dir that none of the user's settings reach.
func lakectl(t *testing.T, dir string, args ...string) (cmd *exec.Cmd, stderr *bytes.Buffer) {
	cmd, stderr = exec.CommandContext(t.Context(), "lakectl", args...), &bytes.Buffer{}
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + t.TempDir(), "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}, stderr
	return cmd, stderr
}

func TestEveryCommandHasAnExampleOfItself(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()+" ") {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	check((&app{}).rootCommand())
}

func TestCommitOutcomesHaveTheirOwnExitStatus(t *testing.T) {
	for err, want := range map[error]int{
		fmt.Errorf("table a.b: %w", catalog.ErrConflict):                   4,
		fmt.Errorf("table a.b: %w", catalog.ErrUnknown):                    5,
		fmt.Errorf("%w after %w", catalog.ErrUnknown, catalog.ErrConflict): 5,
		fmt.Errorf("write to the catalog: %w", io.ErrClosedPipe):           1,
	} {
		if got := statusOf(err); got != want {
			t.Errorf("%v: got status %d, want %d", err, got, want)
		}
	}
}

// manyRows is more CSV than a pipe holds.
func manyRows() string { return "id,name\n" + strings.Repeat("1,some text for the row\n", 100_000) }

func TestAnInterruptedLoadLeavesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt")
	}
	dir := t.TempDir()
	load, stderr := lakectl(t, dir, "append", "a.b", "-", "--format", "csv", "--create", "--schema", "id int, name string")
	stdin, err := load.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := load.Start(); err != nil {
		t.Fatal(err)
	}
	// Once this has been taken, the load is under way; the pipe stays open.
	if _, err := io.WriteString(stdin, manyRows()); err != nil {
		t.Fatal(err)
	}
	if err := load.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := load.Wait(); load.ProcessState.ExitCode() != exitFailed || !strings.Contains(stderr.String(), "interrupted") {
		t.Errorf("got %v: %s", err, stderr)
	}
	list, _ := lakectl(t, dir, "list", "-o", "jsonl")
	if out, err := list.Output(); err != nil || len(out) > 0 {
		t.Errorf("the tables are %s, %v", out, err)
	}
	if files, err := filesBelow(dir, "*.parquet"); err != nil || files != nil {
		t.Errorf("the data files are %q, %v", files, err)
	}
}

func TestAClosedPipeIsNoFailure(t *testing.T) {
	dir := t.TempDir()
	reader, closed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer closed.Close()
	reader.Close()
	load, stderr := lakectl(t, dir, "append", "a.b", "-", "--format", "csv", "--create")
	load.Stdin, load.Stdout = strings.NewReader(manyRows()), closed
	if err := load.Run(); err != nil {
		t.Fatalf("%v: %s", err, stderr)
	}
	for _, format := range outputFormats() {
		scan, stderr := lakectl(t, dir, "scan", "a.b", "-o", format)
		scan.Stdout = closed
		if err := scan.Run(); err != nil || stderr.Len() > 0 {
			t.Errorf("%s: got %v: %s", format, err, stderr)
		}
	}
}

func TestTablesOfOtherEnginesAreRead(t *testing.T) {
	dir := testenv.SharedData(t, "foreign-tables")
	expected, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(expected)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		location, want := fields[0], fields[1]
		name, _, _ := strings.Cut(strings.TrimPrefix(location, "data/persistent/"), "/")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scan, stderr := lakectl(t, dir, "scan", location, "-o", "jsonl")
			out, err := scan.Output()
			if rows := bytes.Count(out, []byte("\n")); err != nil || strconv.Itoa(rows) != want {
				t.Errorf("got %d rows, want %s; %v: %s", rows, want, err, stderr)
			}
		})
	}
}
