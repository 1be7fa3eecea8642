package main

import (
	"errors"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/ingest"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// hintFor gives the way out in terms of flags and commands, which the library
// does not know.
func hintFor(err error) string {
	if fenced, ok := errors.AsType[*table.FencedError](err); ok {
		return fencedHint(fenced)
	}
	if zoned, ok := errors.AsType[*table.ZoneError](err); ok {
		return "In place of --partitions, give --where " + wording.ShellLine(zoned.Where)
	}
	if _, ok := errors.AsType[*table.RowConflictError](err); ok {
		return "'lakectl changes TABLE --snapshot ID' shows a commit's rows. Revert those in the way first, newest first, or make the change anew."
	}
	if _, ok := errors.AsType[*maintenance.AmbiguousError](err); ok {
		return "Which is it? Look at each with 'lakectl history FILE', and run this again with that file in place of the folder."
	}
	if hint := erasureHint(err); hint != "" {
		return hint
	}
	_, hasToken := errors.AsType[*catalog.UnknownError](err)
	switch {
	case hasToken:
		return "The commit may have been made. Once the catalog answers again, this settles it:"
	case errors.Is(err, catalog.ErrUnknown):
		return "The change may have been made: look at 'lakectl list' before you run this again."
	case errors.Is(err, catalog.ErrNoCatalog):
		return "Name another with --warehouse or --uri, or start one with 'lakectl create' or 'lakectl append --create'."
	case errors.Is(err, catalog.ErrNoTable):
		return "'lakectl list' shows the tables; 'lakectl create' and 'lakectl append --create' make one."
	case errors.Is(err, maintenance.ErrSpelling):
		return "'lakectl verify' shows whether files are missing."
	case errors.Is(err, maintenance.ErrMoved):
		return "Iceberg's paths are absolute. Work on the original, or put the files back where they were; a link there will do."
	case errors.Is(err, maintenance.ErrNoMetadata):
		return "Give the table's own folder, or a metadata file, which is registered without being verified."
	case errors.Is(err, table.ErrCheckInTheWay):
		return "'lakectl check TABLE --drop RULE' does that."
	case errors.Is(err, table.ErrUnchecked):
		return "'lakectl branch create TABLE NAME --at WHEN' makes one, and 'lakectl publish' checks it."
	case errors.Is(err, ingest.ErrIDReused):
		return "The files or the flags for reading them differ. To load these as well, give another --load-id."
	case errors.Is(err, table.ErrNoRef):
		return "'lakectl inspect TABLE refs' shows the branches and tags; 'lakectl branch create' makes a branch."
	case errors.Is(err, table.ErrRefExists):
		return "Choose another name, or move one of the same kind with --replace."
	case errors.Is(err, table.ErrWriterRecord), errors.Is(err, table.ErrShrinksPartition):
		return "If you mean it, add --force."
	case errors.Is(err, table.ErrEmptyInput):
		return "Add --allow-empty to remove them, or --skip-if-empty to keep them."
	case errors.Is(err, table.ErrNoKey):
		return "Name it with --key, or store it with 'lakectl alter TABLE key COLUMNS'."
	case errors.Is(err, maintenance.ErrNoSortOrder):
		return "Give it one with 'lakectl alter TABLE sort ORDER', or use --zorder."
	case errors.Is(err, table.ErrDuplicateKey), errors.Is(err, table.ErrOrderLost):
		return "Name the column that tells which row is the latest with --latest-by."
	case errors.Is(err, table.ErrMaybeAdded):
		return "If you know that it never was, add --force."
	case errors.Is(err, table.ErrDeletesNeedWriter):
		return "Add --writer NAME --batch N or --load-id, or mark rows in place of removing them with --soft-delete COLUMN."
	case isUnknownColumn(err):
		return "If it is new, add it with --evolve, or with 'lakectl alter TABLE add-column'."
	case errors.Is(err, ingest.ErrBeforeImage):
		return "Add --assume before-full if the source table has REPLICA IDENTITY FULL, or else --assume before-key if the key here is the source's."
	case errors.Is(err, ingest.ErrEventEncoding):
		return "Say which with --assume ENCODING, or for one column --assume COLUMN=ENCODING."
	case errors.Is(err, ingest.ErrChangeEvents):
		return "Apply them with 'lakectl upsert'."
	case errors.Is(err, table.ErrOutsideScope):
		return "Widen --where, or leave such rows out of the input."
	case errors.Is(err, metadata.ErrNeedsVersion3):
		return "Create it with --format-version 3, or run 'lakectl alter TABLE upgrade 3'. Older engines cannot read version 3."
	case errors.Is(err, ingest.ErrFormat):
		return "Name it with --format parquet, csv, tsv, json or jsonl."
	case errors.Is(err, ingest.ErrDelimiter):
		return "Name it with --delimiter."
	case errors.Is(err, ingest.ErrDecimalMark):
		return "Say which with --decimal-mark point or --decimal-mark comma."
	case errors.Is(err, ingest.ErrDateOrder):
		return "Say which with --date-order dmy or --date-order mdy."
	case errors.Is(err, ingest.ErrTextEncoding), errors.Is(err, schema.ErrNotUTF8):
		return "Name the file's encoding, as in --encoding windows-1252."
	case errors.Is(err, ingest.ErrTotalsRow):
		return "Leave it out with --totals-row skip, or load it with --totals-row keep."
	case errors.Is(err, ingest.ErrHeader):
		return "Name the header's line with --header-line."
	case errors.Is(err, ingest.ErrEmptyRow):
		return "Say which with --empty-rows keep or --empty-rows skip."
	case errors.Is(err, ingest.ErrEmpty), errors.Is(err, ingest.ErrNoEventSchema):
		return "Give the columns with --schema."
	}
	return ""
}

func fencedHint(e *table.FencedError) string {
	if e.Batch == e.Last.Batch {
		return "That batch had other input, another command or condition, or other flags for reading it, filled columns or --timezone."
	}
	return "Only the last batch can be sent again. 'lakectl describe' shows where each writer stands."
}

func erasureHint(err error) string {
	tag, consumer := errors.Is(err, maintenance.ErrTagHoldsRows), errors.Is(err, maintenance.ErrConsumerInTheWay)
	if errors.Is(err, maintenance.ErrNotErased) {
		return "Deal with the files named above, and run this again: it checks them anew."
	}
	return strings.TrimSpace(when(tag, "To drop a tag with the rows, name it with --drop-tag. ") + when(consumer,
		"Erase with --rewrite-only, let each consumer read and acknowledge the deletion, and erase again; or give it up with 'lakectl changes TABLE --consumer NAME --drop'."))
}

// isUnknownColumn reports whether err is about a file's column that the table lacks.
func isUnknownColumn(err error) bool {
	_, inFile := errors.AsType[*ingest.Error](err)
	return inFile && errors.Is(err, schema.ErrNoColumn)
}
