package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/table"
)

// asService makes the test binary run as the service.
const asService = "LAKEKIT_TEST_RUN_SERVICE"

func TestMain(m *testing.M) {
	if os.Getenv(asService) != "" {
		main()
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type service struct {
	*exec.Cmd
	t       *testing.T
	address string
}

func start(t *testing.T, dir string) service {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	s := service{Cmd: exec.CommandContext(t.Context(), self, "-listen", "127.0.0.1:0"), t: t}
	s.Dir, s.Env, s.Stderr = dir, append(os.Environ(), asService+"=1"), t.Output()
	out, err := s.StdoutPipe()
	check(t, err)
	check(t, s.Start())
	t.Cleanup(func() { _ = s.Wait() })
	_, err = fmt.Fscanf(out, "listening on %s\n", &s.address)
	check(t, err)
	return s
}

func order(id int) string { return fmt.Sprintf(`[{"id": %d, "at": "2026-07-25T10:00:00Z"}]`, id) }

func (s service) put(path, body string, want int) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPut, "http://"+s.address+path, strings.NewReader(body))
	check(s.t, err)
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	if message, _ := io.ReadAll(response.Body); response.StatusCode != want {
		s.t.Errorf("PUT %s: got %s, %s; want %d", path, response.Status, message, want)
	}
}

func expectOrders(t *testing.T, dir string, want ...int64) {
	t.Helper()
	cat, err := catalog.Open(t.Context(), sqlite.URI(filepath.Join(dir, "warehouse", "catalog.db")))
	check(t, err)
	defer cat.Close()
	orders, err := table.Open(t.Context(), cat, "sales.orders")
	check(t, err)
	var got []int64
	for order, err := range table.Read[Order](t.Context(), orders.Scan()) {
		check(t, err)
		got = append(got, order.ID)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got orders %v, want %v", got, want)
	}
}

func TestABatchSentAgainAfterACrashIsStoredOnce(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	s.put("/tills/1/batches/1", order(1), http.StatusCreated)
	s.put("/tills/2/batches/1", order(2), http.StatusCreated)
	check(t, s.Process.Kill())

	s = start(t, dir)
	s.put("/tills/1/batches/1", order(1), http.StatusOK)
	s.put("/tills/1/batches/1", order(9), http.StatusConflict)
	s.put("/tills/1/batches/3", order(9), http.StatusConflict)
	s.put("/tills/1/batches/x", order(9), http.StatusBadRequest)
	s.put("/tills/1/batches/2", `[{"id": 9}]`, http.StatusBadRequest)
	s.put("/tills/1/batches/2", order(9)+"]", http.StatusBadRequest)
	s.put("/tills/101/batches/1", order(9), http.StatusNotFound)
	s.put("/tills/1/batches/2", order(9)+strings.Repeat(" ", maxBody), http.StatusRequestEntityTooLarge)
	s.put("/tills/1/batches/2", order(3), http.StatusCreated)
	expectOrders(t, dir, 1, 2, 3)
}

func TestARequestInFlightOutlastsSIGTERM(t *testing.T) {
	dir := t.TempDir()
	s := start(t, dir)
	conn, err := net.Dial("tcp", s.address)
	check(t, err)
	defer conn.Close()
	replies := bufio.NewReader(conn)
	send := func(text string, want int) {
		t.Helper()
		_, err := io.WriteString(conn, text)
		check(t, err)
		response, err := http.ReadResponse(replies, nil)
		check(t, err)
		if response.Body.Close(); response.StatusCode != want {
			t.Fatalf("got %s, want %d", response.Status, want)
		}
	}
	// The first answer shows that the handler is waiting for the body.
	send(fmt.Sprintf("PUT /tills/1/batches/1 HTTP/1.1\r\nHost: shop\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(order(1))), http.StatusContinue)

	check(t, s.Process.Signal(syscall.SIGTERM))
	for {
		probe, err := net.Dial("tcp", s.address)
		if err != nil {
			break // it has begun to shut down
		}
		probe.Close()
		time.Sleep(time.Millisecond)
	}
	send(order(1), http.StatusCreated)
	check(t, s.Wait())
	expectOrders(t, dir, 1)
}
