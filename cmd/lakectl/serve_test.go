package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/lakekit/lakekit/internal/tabletest"
)

func TestServeCreatesNothingUntilAClientDoes(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be sent SIGTERM")
	}
	const secret = "5f1c9a7e3b8d2046c7e1a9f3b5d80264"
	dir, tokens := t.TempDir(), filepath.Join(t.TempDir(), "tokens")
	if err := os.WriteFile(tokens, []byte("spark "+secret+" write\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd, _ := lakectl(t, dir, "serve", "--listen", "127.0.0.1:0", "--tokens", tokens, "--maintain-every", "1h")
	cmd.Stderr = nil
	stderr := bufio.NewReader(tabletest.Must(cmd.StderrPipe())(t))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var said, address string
	for !strings.Contains(said, "msg=maintenance") {
		line, err := stderr.ReadString('\n')
		if said += line; err != nil {
			t.Fatal(err, said)
		}
		if _, rest, found := strings.Cut(line, " at http://"); found {
			address = strings.TrimSpace(rest)
		}
	}
	send := func(method, path, body string) {
		r := tabletest.Must(http.NewRequest(method, "http://"+address+path, strings.NewReader(body)))(t)
		r.SetBasicAuth("spark", secret)
		reply := tabletest.Must(http.DefaultClient.Do(r))(t)
		if reply.Body.Close(); reply.StatusCode != http.StatusOK {
			t.Errorf("%s %s: %s", method, path, reply.Status)
		}
	}
	for _, path := range []string{"/healthz", "/v1/config", "/v1/namespaces", "/"} {
		send("GET", path, "")
	}
	if made := tabletest.Must(os.ReadDir(dir))(t); len(made) > 0 {
		t.Errorf("reading made %v", made)
	}
	send("POST", "/v1/namespaces", `{"namespace": ["sales"]}`)

	if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	said += string(tabletest.Must(io.ReadAll(stderr))(t))
	if err := cmd.Wait(); err != nil || strings.Contains(said, secret) {
		t.Errorf("it ended with %v, and said %s", err, said)
	}
	for _, want := range []string{"There is no catalog in", "outcome=done", "Started a new catalog in", "who=spark"} {
		if !strings.Contains(said, want) {
			t.Errorf("there is no %q in %s", want, said)
		}
	}
}
