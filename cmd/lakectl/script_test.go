package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/lakekit/lakekit/internal/testenv"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"lakectl": main, "lakekit": main}) }

func TestScripts(t *testing.T) {
	scripts, err := filepath.Glob("testdata/script/*.txtar")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	testscript.Run(t, testscript.Params{
		Files: scripts,
		Setup: func(env *testscript.Env) error {
			env.Values[testKey{}] = env.T()
			verifyAtEnd(env)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status":    plain(status),
			"capture":   plain(capture),
			"sum":       plain(sum),
			"arrowrows": plain(arrowRows),
			"datafiles": plain(dataFiles),
			"backdate":  plain(backdate),
			"truncate":  plain(truncate),
			// shared VAR PATH sets a variable to the place of sample data, or skips.
			"shared": plain(func(ts *testscript.TestScript, args []string) {
				ts.Setenv(args[0], testenv.SharedData(ts.Value(testKey{}).(testing.TB), args[1]))
			}),
			// postgres moves the catalog to a fresh database.
			"postgres": plain(func(ts *testscript.TestScript, _ []string) {
				ts.Setenv("LAKEKIT_URI", testenv.Postgres(ts.Value(testKey{}).(testing.TB)))
				endingOf(ts).uris = append(endingOf(ts).uris, ts.Getenv("LAKEKIT_URI"))
			}),
			// damaged TABLE... says that the script breaks tables on purpose.
			"damaged": plain(func(ts *testscript.TestScript, args []string) {
				endingOf(ts).damaged = append(endingOf(ts).damaged, args...)
			}),
		},
	})
}

type testKey struct{}

// plain adapts a script command that cannot be negated.
func plain(run func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command takes no !")
		}
		run(ts, args)
	}
}

// status N ARGS... runs lakectl, which must exit with N and say why without a panic.
func status(ts *testscript.TestScript, args []string) {
	err := ts.Exec("lakectl", args[1:]...)
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
	if stderr := ts.ReadFile("stderr"); !strings.Contains(stderr, "lakectl: ") || strings.Contains(stderr, "goroutine ") {
		ts.Fatalf("standard error holds no clean message")
	}
}

// capture VAR PATTERN sets a variable to the pattern's group in the last output.
func capture(ts *testscript.TestScript, args []string) {
	match := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// sum N checks the total of the numbers below the header of the last output.
func sum(ts *testscript.TestScript, args []string) {
	_, numbers, _ := strings.Cut(ts.ReadFile("stdout"), "\n")
	total := 0
	for text := range strings.FieldsSeq(numbers) {
		n, err := strconv.Atoi(text)
		ts.Check(err)
		total += n
	}
	if strconv.Itoa(total) != args[0] {
		ts.Fatalf("the sum is %d", total)
	}
}

// arrowrows FILE N checks that Arrow's own reader finds N rows in a stream.
func arrowRows(ts *testscript.TestScript, args []string) {
	r, err := ipc.NewReader(strings.NewReader(ts.ReadFile(args[0])))
	ts.Check(err)
	defer r.Release()
	var rows int64
	for r.Next() {
		rows += r.RecordBatch().NumRows()
	}
	if ts.Check(r.Err()); strconv.FormatInt(rows, 10) != args[1] {
		ts.Fatalf("there are %d rows", rows)
	}
}

// datafiles N checks how many Parquet files the warehouse holds.
func dataFiles(ts *testscript.TestScript, args []string) {
	files, err := filesBelow(ts.MkAbs("warehouse"), "*.parquet")
	if ts.Check(err); strconv.Itoa(len(files)) != args[0] {
		ts.Fatalf("the data files are %q", files)
	}
}

// truncate PATTERN cuts short the files in the warehouse whose names match.
func truncate(ts *testscript.TestScript, args []string) {
	files, err := filesBelow(ts.MkAbs("warehouse"), args[0])
	ts.Check(err)
	for _, file := range files {
		ts.Check(os.Truncate(file, 100))
	}
}

// backdate FOLDER AGE makes the files in a folder look old.
func backdate(ts *testscript.TestScript, args []string) {
	age, err := time.ParseDuration(args[1])
	ts.Check(err)
	files, err := filesBelow(ts.MkAbs(args[0]), "*")
	ts.Check(err)
	for _, file := range files {
		ts.Check(os.Chtimes(file, time.Time{}, time.Now().Add(-age)))
	}
}

func filesBelow(folder, pattern string) (files []string, err error) {
	err = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if matches, _ := filepath.Match(pattern, filepath.Base(path)); matches {
			files = append(files, path)
		}
		return err
	})
	return files, err
}
