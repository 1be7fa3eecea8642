package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/tabletest"
)

const (
	// reordering is for the names that may have no control character.
	reordering = "x\u202e\u2066y"
	steering   = "x\x1b[2J\x1b]0;title\a\r\b\x7f\u009b\u202ey"
)

func wantInert(t *testing.T, args []string, printed string) {
	t.Helper()
	if regexp.MustCompile(`[\x00-\x09\x0b-\x1f\x7f-\x{9f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`).MatchString(printed) || !utf8.ValidString(printed) {
		t.Errorf("%q printed %q", args, printed)
	}
}

// runInert runs a command, checks what it prints, and returns that with its exit status.
func runInert(t *testing.T, dir string, args ...string) (string, int) {
	t.Helper()
	cmd, stderr := lakectl(t, dir, args...)
	out, _ := cmd.Output() // the status says enough
	printed := string(out) + stderr.String()
	wantInert(t, args, strings.ReplaceAll(printed, "\n\t", "\n")) // Go source is indented
	return printed, cmd.ProcessState.ExitCode()
}

func TestStoredTextNeverSteersTheTerminal(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows allows no such file names")
	}
	t.Parallel()
	dir := filepath.Join(t.TempDir(), reordering)
	row := tabletest.Must(json.Marshal(map[string]any{"id": 1, "s": steering, steering: map[string]string{steering: steering}}))(t)
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, steering+".jsonl"), row, 0o600); err != nil {
		t.Fatal(err)
	}
	words := strings.NewReplacer("$S", steering, "$R", reordering, "$F", steering+".jsonl")
	for line := range strings.Lines(`append a.t $F --create --partition s --label k=$S --property $S=$S --writer $R --batch 1
		append a.t $F --writer $R --batch 1
		tag create a.t tag$R
		branch create a.t $R
		append a.t $F --branch $R --label k=$S
		branch list a.t
		publish a.t $R
		compact a.t --dry-run --full
		alter a.t add-column new$R string set k=$S
		update a.t --set s=$S$S --all
		upsert a.t $F --key s
		changes a.t --from tag$R
		changes a.t --consumer $R
		scan a.t
		scan a.t --group-by s
		profile a.t
		profile a.t --quick
		describe a.t
		schema a.t
		schema a.t --go
		schema a.t --diff tag$R
		history a.t
		time-travel a.t
		inspect a.t snapshots
		inspect a.t files
		inspect a.t partitions
		inspect a.t manifests
		inspect a.t refs
		health a.t
		verify a.t --read-data
		rollback a.t --to tag$R
		expire a.t --older-than 1s --dry-run
		erase a.t --where id=1 --dry-run --drop-tag tag$R
		maintain
		ingest a.dropped . --glob *.jsonl --create --file-column file
		history a.dropped
		append a.dropped $F --load-id $R
		append a.dropped $F --load-id $R
		check a.dropped --add s='$R'
		describe a.dropped
		! check a.dropped
		! append a.dropped $F
		drop a.t --purge --dry-run --list`) {
		line, findsFaults := strings.CutPrefix(strings.TrimSpace(line), "!")
		args := strings.Fields(line)
		for i := range args {
			args[i] = words.Replace(args[i])
		}
		if printed, status := runInert(t, dir, args...); status != map[bool]int{false: exitDone, true: exitFaults}[findsFaults] {
			t.Errorf("%q: status %d: %s", args, status, printed)
		}
	}
}

func TestNoCommandRepeatsArgumentsThatSteerTheTerminal(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if printed, status := runInert(t, dir, "create", "a.t", "--schema", "id int"); status != exitDone {
		t.Fatal(printed)
	}
	var try func(*cobra.Command)
	try = func(cmd *cobra.Command) {
		args := strings.Fields(cmd.CommandPath())[1:]
		names := strings.Fields(cmd.Use)[1:]
		for range len(names) - 1 {
			args = append(args, "a.t")
		}
		runInert(t, dir, append(args, steering+"\x9b")...)
		for _, sub := range cmd.Commands() {
			try(sub)
		}
	}
	try((&app{}).rootCommand())
	for _, args := range [][]string{
		{"help", reordering},
		{"list", "--" + steering},
		{"list", "-o", steering},
		{"list", "--warehouse", steering},
		{"scan", "a.t", "--where", "id = '" + steering + "'"},
		{"time-travel", "a.t", "--at", steering},
	} {
		if printed, _ := runInert(t, dir, args...); !strings.Contains(printed, `\u202e`) {
			t.Errorf("%q does not name the text at fault: %s", args, printed)
		}
	}
}

func TestAProgressBarEscapesItsTitle(t *testing.T) {
	screen := tabletest.Must(os.Create(filepath.Join(t.TempDir(), "screen")))(t)
	defer screen.Close()
	defer func(was *os.File) { os.Stderr = was }(os.Stderr)
	os.Stderr = screen
	p := progress{showFrom: time.Unix(0, 0)}
	p.show("Loading "+steering, 1, 2, false)
	shown := string(tabletest.Must(os.ReadFile(screen.Name()))(t))
	_, title, found := strings.Cut(shown, "Loading ")
	if wantInert(t, nil, title); !found {
		t.Errorf("the bar is %q", shown)
	}
}
