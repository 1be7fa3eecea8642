package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/table"
)

// written is what the commands that change rows report.
type written struct {
	Table       string  `iceberg:"table"`
	Created     bool    `iceberg:"created"`
	SnapshotID  *string `iceberg:"snapshot_id"`
	AddedRows   int64   `iceberg:"added_rows"`
	UpdatedRows int64   `iceberg:"updated_rows"`
	DeletedRows int64   `iceberg:"deleted_rows"`
	AddedFiles  int64   `iceberg:"added_files"`
	AddedBytes  int64   `iceberg:"added_bytes"`
	Repeat      bool    `iceberg:"repeat"`
	Branch      string  `iceberg:"branch"`
	DryRun      bool    `iceberg:"dry_run"`

	QuarantinedRows int64 `iceberg:"quarantined_rows"`
	quarantine      string
}

func (f *writeFlags) written(name string, created bool, c table.Commit) written {
	return written{
		Table: name, Created: created, SnapshotID: idOrNull(c.SnapshotID), Repeat: c.Repeat, Branch: f.branchName(), DryRun: f.dryRun,
		AddedRows: c.AddedRows, UpdatedRows: c.UpdatedRows, DeletedRows: c.DeletedRows, AddedFiles: int64(c.AddedFiles), AddedBytes: c.AddedBytes,
	}
}

// A phrase holds a command's own words for its report.
type phrase struct {
	did, do string // "deleted", "delete"
	rows    string // "3 rows from"
	detail  string // follows the table's name
	noRows  string // "no rows from"
	whyNone string
}

func (a *app) reportWritten(ctx context.Context, f *writeFlags, w written, p phrase) {
	target := f.target(w.Table)
	if w.Repeat && f.loadID != "" {
		report(ctx, a, w, "Load %q is already in %s; nothing was changed.", f.loadID, target)
		return
	}
	if w.Repeat {
		report(ctx, a, w, "Batch %d of writer %q is already in %s; nothing was changed.", f.batch.number.value, f.batch.writer, target)
		return
	}
	opening := f.verb(strings.ToUpper(p.did[:1])+p.did[1:], p.do)
	if w.Created {
		opening, target = f.verb("Created "+target+" and "+p.did, "create "+target+" and "+p.do), "it"
	}
	if w.AddedRows+w.UpdatedRows+w.DeletedRows == 0 {
		report(ctx, a, w, "%s %s %s: %s.%s", opening, p.noRows, target, p.whyNone, f.quarantined(w.QuarantinedRows, w.quarantine))
		return
	}
	var commit string
	if w.SnapshotID != nil {
		commit = " in snapshot " + *w.SnapshotID
	}
	if w.AddedFiles > 0 {
		commit += fmt.Sprintf(" (%s, %s)", wording.Count(w.AddedFiles, "file"), wording.Bytes(w.AddedBytes))
	}
	report(ctx, a, w, "%s %s %s%s%s.%s", opening, p.rows, target, p.detail, commit, f.quarantined(w.QuarantinedRows, w.quarantine))
}

// quarantined is the sentence that ends a report, if there were bad rows.
func (f *writeFlags) quarantined(rows int64, table string) string {
	if rows == 0 {
		return ""
	}
	return fmt.Sprintf(" %s %s in %s.", f.verb("Quarantined", "quarantine"), wording.Count(rows, "bad row"), table)
}
