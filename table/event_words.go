package table

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/wording"
)

// What says in words what happened, such as "appended 3,000 rows in 2 files".
func (e Event) What() string {
	switch {
	case e.Operation == OperationRollback:
		return fmt.Sprint("rolled back from ", e.FromID)
	case e.Operation == OperationPublish:
		return fmt.Sprint("published a branch, moving on from ", e.FromID)
	case e.FromID != 0:
		return fmt.Sprintf("published %d, which %s", e.FromID, e.change())
	}
	return e.change()
}

// A deed is a verb, and how many rows it was done to.
type deed struct {
	verb string
	rows int64
}

func inWords(deeds ...deed) (parts []string) {
	for _, d := range deeds {
		if d.rows > 0 {
			parts = append(parts, d.verb+" "+wording.Count(d.rows, "row"))
		}
	}
	return parts
}

func series(parts []string) string {
	if len(parts) == 0 {
		return "changed no rows"
	}
	return english.WordSeries(parts, "and")
}

func (e Event) change() string {
	switch {
	case e.Edit == "":
		return e.changeOfFiles()
	case e.RevertedID != 0:
		return fmt.Sprintf("reverted %d: %s", e.RevertedID, series(inWords(deed{"removed", e.DeletedRows}, deed{"restored", e.AddedRows})))
	case e.Edit == editOverwrite && e.DeletedRows > 0 && e.AddedRows > 0:
		return fmt.Sprintf("overwrote %s with %s", wording.Count(e.DeletedRows, "row"), wording.Count(e.AddedRows, "row"))
	}
	did := series(inWords(deed{"inserted", e.AddedRows}, deed{"updated", e.UpdatedRows}, deed{"deleted", e.DeletedRows}))
	if e.Edit == "upsert" {
		return "upserted: " + did
	}
	return did
}

// changeOfFiles says what Iceberg's own counts show.
func (e Event) changeOfFiles() string {
	added := wording.Count(e.AddedRows, "row") + " in " + wording.Count(e.AddedFiles, "file")
	switch {
	case e.Operation == "replace" && e.AddedFiles+e.DeletedFiles == 0:
		return "reorganised metadata or deletes, changing no rows"
	case e.Operation == "replace":
		return fmt.Sprintf("rewrote %s as %d, changing no rows", wording.Count(e.DeletedFiles, "file"), e.AddedFiles)
	case e.DeletedFiles > 0 && e.DeletedRows > 0 && e.AddedRows > 0 && e.EqualityDeletes == 0:
		// The new files may hold most of the old rows, so "removed" would alarm.
		return fmt.Sprintf("replaced %s with %s", wording.Count(e.DeletedRows, "row"), added)
	}
	parts := inWords(deed{"removed", e.DeletedRows})
	if e.EqualityDeletes > 0 {
		parts = append(parts, "removed the rows of "+wording.Count(e.EqualityDeletes, "key"))
	}
	switch {
	case e.AddedRows > 0 && e.Operation == "append":
		parts = append(parts, "appended "+added)
	case e.AddedRows > 0:
		parts = append(parts, "added "+added)
	case len(parts) == 0 && e.TotalRows < 0 && e.Engine != "lakekit":
		return "made a change that its writer did not count"
	}
	return series(parts)
}

// Who names the writers and their batches, or else the engine and its application.
// It is empty if the table does not say.
func (e Event) Who() string {
	var batches []string
	for _, b := range e.Batches {
		if b.Writer != catalog.LedgerWriter { // which is bookkeeping, and nobody's name
			batches = append(batches, fmt.Sprintf("%s batch %d", b.Writer, b.Batch))
		}
	}
	if batches == nil {
		return strings.TrimSpace(e.Engine + " " + e.AppID)
	}
	return strings.Join(batches, ", ")
}
