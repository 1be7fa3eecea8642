package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/internal/testenv"
)

func TestAnUnknownOutcomePrintsTheCommandThatSettlesIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cut          testenv.Cut
		answer, rows string
	}{
		"the server got the swap": {testenv.CutAfter, "was made", "1\n"},
		"the swap was lost":       {testenv.CutBefore, "was not made", "0\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy, dir := testenv.NewProxy(t, testenv.Postgres(t)), t.TempDir()
			command := func(args ...string) (*exec.Cmd, func() string) {
				cmd, stderr := lakectl(t, dir, args...)
				cmd.Env = append(cmd.Env, "LAKEKIT_URI="+proxy.URI)
				return cmd, stderr.String
			}
			want := func(status int, text string, args ...string) {
				t.Helper()
				cmd, stderr := command(args...)
				if out, _ := cmd.Output(); cmd.ProcessState.ExitCode() != status || !strings.Contains(string(out)+stderr(), text) {
					t.Fatalf("%s: %v: %s%s\nwant status %d and %q", args[0], cmd.ProcessState, out, stderr(), status, text)
				}
			}
			want(exitDone, "Created", "create", "a.b", "--schema", "id int", "--catalog", "prod")

			cut := make(chan struct{})
			proxy.OnSwap(func() testenv.Cut {
				proxy.SetDown(true)
				close(cut)
				return c.cut
			})
			load, stderr := command("append", "a.b", "-", "--format", "csv", "--catalog", "prod")
			load.Stdin = strings.NewReader("id\n1\n")
			if err := load.Start(); err != nil {
				t.Fatal(err)
			}
			go func() {
				select {
				case <-cut: // left alone, it would wait a minute for the server
					_ = load.Process.Signal(os.Interrupt)
				case <-t.Context().Done():
				}
			}()
			_ = load.Wait()
			line := regexp.MustCompile(`(?m)^  lakectl resolve (\S+) --catalog prod$`).FindStringSubmatch(stderr())
			if load.ProcessState.ExitCode() != exitUnknown || line == nil {
				t.Fatalf("%v: %s", load.ProcessState, stderr())
			}

			resolve := []string{"resolve", line[1], "--catalog", "prod"}
			want(exitUnknown, line[0], resolve...)
			proxy.OnSwap(nil)
			proxy.SetDown(false)
			want(exitDone, c.answer, resolve...)
			want(exitDone, c.answer, resolve...)
			want(exitDone, c.rows, "scan", "a.b", "--count", "--catalog", "prod")
		})
	}
}

func TestTheResolveLineQuotesItsFlagsAndHidesPasswords(t *testing.T) {
	a := app{flags: settings{warehouse: "it's here", uri: "postgres://db/lake?password=hunter2"}}
	want := `lakectl resolve T --warehouse "it's here" --uri 'postgres://db/lake?password=xxxxx'`
	if got := a.resolveLine("T"); got != want {
		t.Errorf("got %s", got)
	}
}
