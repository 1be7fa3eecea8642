package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/lakekit/lakekit/internal/wording"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/storage"
)

func (a *app) registerCommand() *cobra.Command {
	var f writeFlags
	cmd := &cobra.Command{
		Use:   "register TABLE LOCATION",
		Short: "Add an existing table to the catalog, from its metadata file or its folder",
		Long: `Add an existing table to the catalog, from its metadata file or its folder.

Give the folder if the catalog was lost. The newest metadata file that verifies
is taken, though its commit may never have landed. If several compete, they are
listed and nothing is registered: run this again with the one that you want.

Nothing is copied. Do not write to one table through two catalogs: each would
miss the other's commits.`,
		Example: `  lakectl register sales.orders /lake/orders/metadata/v7.metadata.json
  lakectl register sales.orders /lake/orders --dry-run`,
		Args: arguments,
		RunE: a.run(func(ctx context.Context, args []string) error { return a.register(ctx, args[0], args[1], &f) }),
	}
	f.register(a, cmd, withDryRun)
	return cmd
}

type registered struct {
	Table    string `iceberg:"table"`
	Changed  bool   `iceberg:"changed"`
	Location string `iceberg:"metadata_location"`
}

func (a *app) register(ctx context.Context, arg, location string, f *writeFlags) error {
	name, err := tableName(arg)
	if err != nil {
		return err
	}
	cat, err := a.openCatalog(ctx)
	if err != nil {
		return err
	}
	if isFolder(location) {
		if location, err = a.findMetadata(ctx, location); err != nil {
			return err
		}
	}
	if f.dryRun {
		_, err = a.openFile(ctx, location, nil)
	} else {
		_, err = cat.Register(ctx, name, location)
	}
	if err == nil {
		location, err = storage.Absolute(location)
	}
	if err != nil {
		return err
	}
	report(ctx, a, registered{arg, !f.dryRun, location}, "%s %s from %s", f.verb("Registered", "register"), name, location)
	return nil
}

func isFolder(location string) bool {
	if path, local := storage.LocalPath(location); local {
		if info, err := os.Stat(path); err == nil {
			return info.IsDir()
		}
	}
	return !isLocation(location)
}

func (a *app) findMetadata(ctx context.Context, folder string) (string, error) {
	s, err := a.flags.resolved()
	if err != nil {
		return "", err
	}
	a.progress.begin()
	found, err := maintenance.FindMetadata(ctx, storage.New(s.properties), folder,
		a.progress.titled("verifying"))
	a.progress.end()
	if ambiguous, ok := errors.AsType[*maintenance.AmbiguousError](err); ok {
		for _, v := range ambiguous.Candidates {
			note("%s", v.Location)
			note("  %s, table UUID %s", describeVersion(v), v.UUID)
		}
	}
	if err != nil {
		return "", err
	}
	for _, v := range found.PassedOver {
		note("Passed over %s, which does not verify: %s", v.Location, v.Fault)
	}
	note("The newest metadata that verifies was %s. It may be a commit that never landed: "+
		"look at its history before you write to the table.", describeVersion(found.Version))
	return found.Location, nil
}

func describeVersion(v maintenance.Version) string {
	return "written at " + v.Updated.UTC().Format(wording.MomentLayout) + when(v.SnapshotID != 0, ", with snapshot "+idText(v.SnapshotID))
}
