package restapi

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/server/internal/access"
	"github.com/lakekit/lakekit/storage"
)

type creation struct {
	Name  string `json:"name"`
	Stage bool   `json:"stage-create"`
}

// readCreation reads the request for a new table or view, whose name it claims.
func readCreation[D any](a *api, c *call, define func(jsontext.Value) (D, error)) (r creation, d D, err error) {
	r, body, err := decode[creation](c)
	if err == nil {
		err = a.claimName(c, r.Name)
	}
	if err == nil {
		d, err = define(body)
	}
	return r, d, err
}

func (a *api) createTable(c *call) error {
	r, d, err := readCreation(a, c, metadata.DecodeDefinition)
	if err != nil {
		return err
	}
	ctx, stop := detached(c.Context())
	defer stop()
	if d.Location, err = a.place(ctx, c.subject, d.Location, d.Locations()); err != nil {
		return err
	}
	if c.name.IsLedger() {
		d.Properties = withMaker(ctx, d.Properties)
	}
	// Not by Stage, which would respell the location that the client expects back.
	meta, err := metadata.New(d)
	if err != nil {
		return err
	}
	entry := a.staged(c.name, meta)
	if r.Stage {
		err = a.makeFolder(meta.MetadataLocation())
	} else if entry, err = a.catalog.Commit(ctx, entry, catalog.Change{}); err == nil {
		access.Changed(ctx, "create table", c.logged())
	}
	if err != nil {
		return err
	}
	return a.replyTable(c, entry, allSnapshots)
}

// makeFolder is for DuckDB, which writes a staged table's manifests to local disk
// without making their folder.
func (a *api) makeFolder(location string) error {
	path, local := storage.LocalPath(location)
	if err := a.warehouse.Check(location); err != nil || !local {
		return err
	}
	return os.MkdirAll(path, 0o777)
}

func (a *api) staged(name catalog.Ident, meta *metadata.Table) *catalog.Entry {
	return &catalog.Entry{Name: name, Metadata: meta, Files: a.catalog.Config().Files}
}

// place checks that a table or view can be made, given the folder that it asks for, if
// any, and all the locations that it names. It returns its folder.
func (a *api) place(ctx context.Context, s subject, folder string, locations []string) (string, error) {
	parent, err := a.folderFor(ctx, s.name)
	if err == nil {
		err = a.checkFree(ctx, s)
	}
	if err != nil {
		return "", err
	}
	var held []string
	if folder == "" && parent == "" {
		folder = catalog.NewFolder(a.defaultFolder(s.name.Namespace), s.name.Table)
		held = []string{folder} // its name is new, so no other table has it
	} else if folder == "" {
		folder = catalog.NewFolder(parent, s.name.Table)
	}
	return strings.TrimRight(folder, "/"), a.admit(ctx, claim{name: s.name, locations: append(locations, folder), held: held})
}

type registration struct {
	Name      string `json:"name"`
	Location  string `json:"metadata-location"`
	Overwrite bool   `json:"overwrite"`
}

// readRegistration checks all that can be checked before the file is read.
func (a *api) readRegistration(ctx context.Context, c *call) (r registration, held []string, err error) {
	if r, _, err = decode[registration](c); err == nil {
		err = a.claimName(c, r.Name)
	}
	if err != nil {
		return r, nil, err
	}
	if r.Location == "" {
		return r, nil, badRequest("The request needs a metadata-location")
	}
	if c.name.IsLedger() {
		err = a.authorizeAdoption(ctx, c.name)
	} else {
		_, err = a.folderFor(ctx, c.name)
	}
	if err != nil {
		return r, nil, err
	}
	if !r.Overwrite || c.kind == aView {
		err = a.checkFree(ctx, c.subject)
	} else if old, err := a.catalog.Load(ctx, c.name); err == nil { // a damaged table can be overwritten too
		held = foldersOf(old.Metadata)
	}
	if err != nil {
		return r, nil, err
	}
	return r, held, a.admit(ctx, claim{name: c.name, locations: []string{r.Location}, held: held})
}

// explainFile words the failure to read a metadata file that a client has named.
func explainFile(location string, err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fileMissing(location)
	case isNoMetadata(err):
		return badRequest("Cannot register %v", err)
	}
	return err
}

func (a *api) registerTable(c *call) error {
	ctx, stop := detached(c.Context())
	defer stop()
	r, held, err := a.readRegistration(ctx, c)
	if err != nil {
		return err
	}
	entry, err := catalog.ReadEntry(ctx, a.catalog.Config().Files, r.Location)
	if err != nil {
		return explainFile(r.Location, err)
	}
	locations, err := entry.Metadata.Locations()
	if err != nil {
		return explainFile(r.Location, err)
	}
	if err := a.admit(ctx, claim{c.name, locations, held, entry.Metadata.UUID}); err != nil {
		return err
	}
	if err := a.checkUnregistered(ctx, c.name, entry); err != nil {
		return err
	}
	register := a.catalog.Register
	if r.Overwrite {
		register = a.catalog.Reregister
	}
	if entry, err = register(ctx, c.name, r.Location); err != nil {
		return err
	}
	access.Changed(ctx, "register table", c.logged())
	return a.replyTable(c, entry, allSnapshots)
}

// checkUnregistered refuses a second name for a table. The commits and clean-ups of
// either would delete files that the other needs.
func (a *api) checkUnregistered(ctx context.Context, name catalog.Ident, entry *catalog.Entry) error {
	all, err := a.census(ctx)
	for _, r := range all {
		same := r.Location == entry.Location || r.uuid != "" && strings.EqualFold(r.uuid, entry.Metadata.UUID)
		if same && (r.OtherCatalog != "" || r.Name != name) {
			return badRequest("Cannot register %s: that table is in the catalog already, as %s. Rename it, or drop it without a purge first",
				name, r.Name)
		}
	}
	return err
}
