package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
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

// printListing streams items as lines for people, or else as records.
func printListing[T, Record, Line any](ctx context.Context, p output.Printer, items iter.Seq2[T, error], record func(T) Record, line func(T) Line) error {
	if p.Format == output.Table {
		return printEach(ctx, p, items, line)
	}
	return printEach(ctx, p, items, record)
}

func printEach[T, Row any](ctx context.Context, p output.Printer, items iter.Seq2[T, error], row func(T) Row) error {
	s, err := schema.Of[Row]()
	if err != nil {
		return err
	}
	rows := table.Seq2(func(yield func(Row, error) bool) {
		for item, err := range items {
			if !yield(row(item), err) {
				return
			}
		}
	})
	return output.Rows(ctx, p, s, rows(ctx, s, p.Zone))
}
