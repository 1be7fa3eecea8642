package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"
	"time"
)

// await waits until a condition holds. The limit allows for a JVM on a busy machine.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(10 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for " + what)
		}
	}
}

// startDaemon runs a server until the test ends. It waits for the output to match a pattern, and returns that text.
func startDaemon(t *testing.T, name string, cmd *exec.Cmd, ready string) (match string) {
	t.Helper()
	log := must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	check(t, cmd.Start())
	exited := make(chan error, 1)
	go func() {
		exited <- cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may be gone
		defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
		<-exited
		if t.Failed() {
			output := must(os.ReadFile(log.Name()))(t)
			t.Logf("the output of %s ends:\n%s", name, output[max(0, len(output)-4096):])
		}
	})
	pattern := regexp.MustCompile(ready)
	await(t, name, func() bool {
		select {
		case err := <-exited:
			t.Fatalf("%s ended: %v", name, err)
		default:
		}
		match = string(pattern.Find(must(os.ReadFile(log.Name()))(t)))
		return match != ""
	})
	return match
}
