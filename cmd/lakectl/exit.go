package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/table"
)

// The exit statuses, on which scripts rely.
const (
	exitDone     = 0
	exitFailed   = 1
	exitUsage    = 2
	exitFaults   = 3
	exitConflict = 4
	exitUnknown  = 5
	exitPartly   = 6
	exitSkipped  = 99
)

// errSkipped ends a command that --skip-if-empty left with nothing to do.
var errSkipped = ingest.ErrNoRows

// usageError is a fault in the command line that only a command's action can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// partlyDone is a failure after some of the work was done for good.
type partlyDone struct{ error }

func (e partlyDone) Error() string {
	return e.error.Error() + "; part of the work is done, and it is safe to run this again"
}
func (e partlyDone) Unwrap() error { return e.error }

// exitStatus says how a command ended, if badly, and returns the status for it.
func (a *app) exitStatus(ctx context.Context, cmd *cobra.Command, err error) int {
	status := statusOf(err)
	switch {
	case status == exitDone:
	case !a.started || status == exitUsage:
		// cobra's suggestions take several lines.
		complain("%s", strings.Join(strings.Fields(err.Error()), " "))
		note("%s", cmp.Or(named(hintFor(err)), "Run '"+cmd.CommandPath()+" --help' for usage."))
		return exitUsage
	case status == exitSkipped:
		complain("%v", errSkipped)
	case status == exitFailed && ctx.Err() != nil:
		complain("interrupted; nothing was changed")
	default:
		complain("%v", err)
		if hint := hintFor(err); hint != "" {
			note("%s", named(hint))
		}
		if unknown, ok := errors.AsType[*catalog.UnknownError](err); ok {
			fmt.Fprintln(os.Stderr, " ", output.Printable(a.resolveLine(unknown.Token)))
		}
	}
	return status
}

func statusOf(err error) int {
	_, misused := errors.AsType[usageError](err)
	_, faulty := errors.AsType[faultsError](err)
	_, broken := errors.AsType[*table.RuleError](err)
	_, partly := errors.AsType[partlyDone](err)
	switch {
	case err == nil, errors.Is(err, errReaderLeft):
		return exitDone
	case errors.Is(err, catalog.ErrUnknown):
		return exitUnknown
	case partly:
		return exitPartly
	case errors.Is(err, catalog.ErrConflict), errors.Is(err, catalog.ErrReplaced), errors.Is(err, table.ErrFenced), errors.Is(err, ingest.ErrIDReused):
		return exitConflict
	case faulty, broken:
		return exitFaults
	case errors.Is(err, errSkipped):
		return exitSkipped
	case misused, errors.Is(err, ingest.ErrFormat), errors.Is(err, catalog.ErrName):
		return exitUsage
	}
	return exitFailed
}

// faultsError ends a command that looked, and found faults.
type faultsError struct{ error }
