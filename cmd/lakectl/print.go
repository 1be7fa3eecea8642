package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
)

// errReaderLeft is a write to standard output after its reader, such as head, has
// had enough. A broken connection to a catalog is EPIPE too, and no success.
var errReaderLeft = errors.New("standard output was closed")

type stdout struct{}

func (stdout) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	if errors.Is(err, syscall.EPIPE) {
		err = errReaderLeft
	}
	return n, err
}

func (a *app) printer(zone *time.Location) output.Printer {
	return output.Printer{Out: stdout{}, Format: a.format.Format, Zone: zone, Terminal: isTerminal(os.Stdout), EscapeFormulas: a.escapeFormulas}
}

// forPeople reports whether results are to be read rather than parsed.
func (a *app) forPeople() bool { return a.format.Format == output.Table }

func (a *app) binaryToTerminal() bool { return a.format.IsBinary() && isTerminal(os.Stdout) }

// report prints what a command changed: in a sentence for people, or else as a
// record. The change stands even if it cannot be printed, so that is no failure.
func report[T any](ctx context.Context, a *app, record T, sentence string, args ...any) {
	a.progress.end()
	if a.absentCatalog != "" && exists(a.absentCatalog) {
		note("Started a new catalog in %s", a.absentCatalog)
	}
	var err error
	if a.forPeople() {
		_, err = fmt.Fprintln(stdout{}, safeLine(sentence, args...))
	} else {
		err = output.Record(context.WithoutCancel(ctx), a.printer(nil), record)
	}
	if err != nil && !errors.Is(err, errReaderLeft) {
		complain("done, but the result could not be printed: %v", err)
	}
}

// note writes a line to standard error.
func note(format string, args ...any) { fmt.Fprintln(os.Stderr, safeLine(format, args...)) }

// complain is a [note] of trouble, which says what program had it.
func complain(format string, args ...any) { note("%s: %s", program, fmt.Sprintf(format, args...)) }

func safeLine(format string, args ...any) string {
	return output.Printable(wording.Redact(fmt.Sprintf(format, args...)))
}

// when returns text, or nothing, for [joinPresent].
func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func joinPresent(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
}

// pairs returns each K=V in order.
func pairs(m map[string]string) []string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(m)) {
		list = append(list, key+"="+m[key])
	}
	return list
}

// summary is lines of a label and its text, for people.
type summary struct{ strings.Builder }

// add leaves out a line that has no text.
func (s *summary) add(label, format string, args ...any) {
	if text := safeLine(format, args...); text != "" {
		fmt.Fprintf(s, "%-12s%s\n", label, text)
	}
}

func (s *summary) print() error {
	_, err := io.WriteString(stdout{}, s.String())
	return err
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
