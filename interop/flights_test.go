package interop

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/interop/peer"
)

// workspace returns an empty folder, and the lake that lakectl makes there when it has no settings.
func workspace(t *testing.T) (string, peer.Lake) {
	dir := t.TempDir()
	lake := peer.LocalLake(filepath.Join(dir, "warehouse"))
	disconnectAfter(t, lake)
	return dir, lake
}

// lakectl runs the command in dir, with none of the user's settings, and returns what it printed.
func lakectl(t *testing.T, dir string, arguments ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), must(buildLakectl())(t), arguments...)
	var messages bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"HOME=" + dir, "TMPDIR=" + os.TempDir()}, &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("lakectl %q: %v\n%s", arguments, err, &messages)
	}
	return strings.TrimSpace(string(out))
}

type totals struct{ Count, Sum int }

// lakectlTotals counts and sums the delays that a command prints.
func lakectlTotals(t *testing.T, dir string, arguments ...string) (got totals) {
	t.Helper()
	lines := lakectl(t, dir, append(arguments, "--select", "delay", "-o", "csv")...)
	for line := range strings.SplitSeq(strings.TrimPrefix(lines, "delay\n"), "\n") {
		got.Count++
		got.Sum += must(strconv.Atoi(line))(t)
	}
	return got
}

func TestFlightsGiveTheKnownAnswers(t *testing.T) {
	t.Parallel()
	flights := must(filepath.Abs(testenv.SharedData(t, "real/flights-3m.parquet")))(t)
	all, weekFromSFO := totals{Count: 3_000_000, Sum: 20_003_603}, 2207
	dir, lake := workspace(t)
	ref := tableRef{lake, "air.flights"}
	lakectl(t, dir, "append", ref.name, flights, "--create", "--partition", "day(date)")

	if got := lakectlTotals(t, dir, "scan", ref.name); got != all {
		t.Errorf("lakectl: %+v, want %+v", got, all)
	}
	week := lakectlTotals(t, dir, "scan", ref.name, "--where", "origin = 'SFO' and date >= '2001-03-01' and date < '2001-03-08'")
	if week.Count != weekFromSFO {
		t.Errorf("lakectl: %d flights from SFO, want %d", week.Count, weekFromSFO)
	}
	for _, engine := range []remote{pyiceberg, spark} {
		if got := engine.total(t, ref, "delay"); got != all {
			t.Errorf("%s: %+v, want %+v", engine, got, all)
		}
		got := engine.total(t, ref, "delay", predicate{"origin", "=", "SFO"},
			predicate{"date", ">=", "2001-03-01T00:00:00"}, predicate{"date", "<", "2001-03-08T00:00:00"})
		if got != week {
			t.Errorf("%s: %+v from SFO, want %+v", engine, got, week)
		}
	}

	first := must(must(connect(t, lake).open(t, ref).Entry(t.Context()))(t).Metadata.Head("main"))(t)
	lakectl(t, dir, "append", ref.name, flights)
	if got := lakectl(t, dir, "scan", ref.name, "--count"); got != strconv.Itoa(2*all.Count) {
		t.Errorf("after a second append: %s rows, want %d", got, 2*all.Count)
	}
	if got := lakectlTotals(t, dir, "time-travel", ref.name, "--at", strconv.FormatInt(first.ID, 10)); got != all {
		t.Errorf("at the first snapshot: %+v, want %+v", got, all)
	}
}

func (r remote) total(t *testing.T, ref tableRef, column string, where ...predicate) (got totals) {
	t.Helper()
	r.host.callOn(t, ref, r.name+".total", args{"query": query{Columns: []string{column}, Where: where}}, &got)
	return got
}
