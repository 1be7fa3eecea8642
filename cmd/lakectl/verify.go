package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/output"
	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

func (a *app) verifyCommand() *cobra.Command {
	var o maintenance.VerifyOptions
	cmd := &cobra.Command{
		Use:   "verify TABLE",
		Short: "Check that a table's files are all there, and agree with its metadata",
		Long: `Check every snapshot: that each file exists with its size, that counts and
sequence numbers agree, and that no file is live twice. It changes nothing,
lists every fault with its file, and exits with 3 if there is one.`,
		Example: `  lakectl verify sales.orders
  lakectl verify /lake/orders/metadata/v7.metadata.json --read-data -o json`,
		Args:              arguments,
		ValidArgsFunction: a.completeTableOrFile,
		RunE:              a.run(func(ctx context.Context, args []string) error { return a.verify(ctx, args[0], o) }),
	}
	cmd.Flags().BoolVar(&o.ReadData, "read-data", false, "read every row, and check counts, bounds and partitions against them")
	return cmd
}

type verified struct {
	Table     string        `iceberg:"table"`
	Snapshots int64         `iceberg:"snapshots"`
	Manifests int64         `iceberg:"manifests"`
	Files     int64         `iceberg:"files"`
	Bytes     int64         `iceberg:"bytes"`
	RowsRead  int64         `iceberg:"rows_read"`
	Faults    []listedFault `iceberg:"faults"`
	Warnings  []listedFault `iceberg:"warnings"`
}

type listedFault struct {
	Kind       string  `iceberg:"kind"`
	File       string  `iceberg:"file"`
	SnapshotID *string `iceberg:"snapshot_id"`
	Problem    string  `iceberg:"problem"`
}

func listFaults(faults []maintenance.Fault) []listedFault {
	listed := make([]listedFault, len(faults))
	for i, f := range faults {
		listed[i] = listedFault{string(f.Kind), wording.Redact(f.File), idOrNull(f.SnapshotID), wording.Redact(f.Problem)}
	}
	return listed
}

func (a *app) verify(ctx context.Context, name string, o maintenance.VerifyOptions) error {
	a.progress.begin()
	r, err := a.verifyReport(ctx, name, o)
	if a.progress.end(); err != nil {
		return err
	}
	err = a.printVerified(ctx, verified{name, r.Snapshots, r.Manifests, r.Files, r.Bytes, r.RowsRead, listFaults(r.Faults), listFaults(r.Warnings)})
	if n := int64(len(r.Faults)); n > 0 { // even if nobody read them
		return faultsError{fmt.Errorf("%s has %s", name, wording.Count(n, "fault"))}
	}
	return err
}

func (a *app) verifyReport(ctx context.Context, name string, o maintenance.VerifyOptions) (r maintenance.VerifyReport, err error) {
	t, err := a.openTableOrFile(ctx, name, []table.Option{table.OnProgress(func(p table.Progress) {
		if o.ReadData {
			a.progress.show("Reading rows", p.Done, -1, false)
		} else {
			a.progress.show("Checking snapshots", p.Done, p.Total, false)
		}
	})})
	switch invalid := errors.Is(err, metadata.ErrInvalid); {
	case err == nil:
		return maintenance.Verify(ctx, t, o)
	case invalid && isLocation(name):
		return maintenance.VerifyReport{Faults: []maintenance.Fault{maintenance.FaultOf(name, err)}}, nil
	case a.catalog != nil && (invalid || errors.Is(err, fs.ErrNotExist)):
		ident, _ := tableName(name) // it was read before the catalog was opened
		if location, locateErr := a.catalog.Locate(ctx, ident); locateErr == nil {
			return maintenance.VerifyReport{Faults: []maintenance.Fault{maintenance.FaultOf(location, err)}}, nil
		}
	}
	return r, err
}

func (a *app) printVerified(ctx context.Context, v verified) error {
	if a.format.Format == output.JSON || a.format.Format == output.JSONL {
		return output.Record(ctx, a.printer(nil), v)
	}
	for _, w := range v.Warnings {
		complain("warning: %s: %s", w.File, w.Problem)
	}
	if !a.forPeople() {
		return output.Records(ctx, a.printer(nil), v.Faults)
	}
	var s summary
	for _, f := range v.Faults {
		problem := f.Problem
		if f.SnapshotID != nil {
			problem += " (snapshot " + *f.SnapshotID + ")"
		}
		s.add(f.Kind, "%s", f.File)
		s.add("", "%s", problem)
	}
	fmt.Fprintf(&s, "Checked %s (%s)%s.%s\n",
		joinPresent(wording.Count(v.Snapshots, "snapshot"), wording.Count(v.Manifests, "manifest"), wording.Count(v.Files, "file")), wording.Bytes(v.Bytes),
		when(v.RowsRead > 0, ", and read "+wording.Count(v.RowsRead, "row")), when(len(v.Faults) == 0, " No faults."))
	return s.print()
}
