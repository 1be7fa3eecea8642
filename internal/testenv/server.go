package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A Server is a PostgreSQL server that one test has to itself.
type Server struct {
	URI string
	dir string
}

// StartPostgres starts a server on loopback, which is removed when the test ends.
func StartPostgres(t testing.TB) *Server {
	t.Helper()
	s := &Server{}
	out, err := s.control("start")
	if err != nil {
		SkipOrFail(t, "needs to start a PostgreSQL server of its own: "+err.Error())
	}
	printed := regexp.MustCompile(`(?s)POSTGRES='(.+?)'.*POSTGRES_DIR='(.+?)'`).FindStringSubmatch(out)
	if printed == nil {
		t.Fatal(".ci/postgres did not say where its server is")
	}
	s.URI, s.dir = printed[1], printed[2]
	t.Cleanup(func() {
		if _, err := s.control("stop"); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Crash ends the server without a checkpoint or a goodbye, and waits until it has recovered.
func (s *Server) Crash(t testing.TB) {
	t.Helper()
	if _, err := s.control("crash"); err != nil {
		t.Fatal(err)
	}
}

func (s *Server) control(action string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command(filepath.Join(checkout(), ".ci", "postgres"), action)
	cmd.Env, cmd.Stderr = append(os.Environ(), "LAKEKIT_TEST_POSTGRES_DIR="+s.dir), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf(".ci/postgres %s: %w: %q", action, err, &stderr)
	}
	return string(out), nil
}
