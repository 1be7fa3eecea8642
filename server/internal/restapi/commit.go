package restapi

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/server/internal/access"
)

// A commitRequest is a change to one table or view.
type commitRequest struct {
	Identifier   identifier       `json:"identifier"` // read only in a transaction
	Requirements []jsontext.Value `json:"requirements"`
	Updates      []jsontext.Value `json:"updates"`

	// lakekit's client adds these for a table, where the config has extrasProperty.
	OnlyOn  string `json:"lakekit-only-on"`
	TrimLog string `json:"lakekit-trim-log"`
}

const extrasProperty = "lakekit.commit-extras"

// errOvertaken is what lets a client assume anything of a table, such as that no
// consumer is new, although the protocol cannot state it.
var errOvertaken = commitFailed("Requirement failed: the table has changed")

// A proposal is a commitRequest for a table, decoded.
type proposal struct {
	name catalog.Ident
	catalog.Change
	creates bool
	onlyOn  string         // if set, the metadata file that must be current
	base    *catalog.Entry // a guess at the table's current version, or nil
}

func (r commitRequest) propose(name catalog.Ident) (p proposal, err error) {
	p.name, p.onlyOn = name, r.OnlyOn
	if p.Requirements, err = decodeEach(r.Requirements, metadata.DecodeRequirement); err != nil {
		return p, err
	}
	isCreate := func(r metadata.Requirement) bool { _, is := r.(metadata.AssertCreate); return is }
	p.creates = slices.ContainsFunc(p.Requirements, isCreate)
	if p.creates && slices.ContainsFunc(p.Requirements, func(r metadata.Requirement) bool { return !isCreate(r) }) {
		return p, badRequest("Invalid create requirements: a table that does not exist can meet none but assert-create")
	}
	p.Updates, err = decodeEach(r.Updates, metadata.DecodeUpdate)
	if r.TrimLog != "" {
		p.Updates = append(p.Updates, metadata.TrimMetadataLog{Through: r.TrimLog})
	}
	return p, err
}

func (a *api) commitTable(c *call) error {
	r, _, err := decode[commitRequest](c)
	if err != nil {
		return err
	}
	p, err := r.propose(c.name)
	if err != nil {
		return err
	}
	entries, err := a.commit(c.Context(), p)
	if err != nil {
		return err
	}
	return c.replyCommitted(entries[0])
}

func (a *api) commitTransaction(c *call) error {
	r, _, err := decode[struct {
		Changes []commitRequest `json:"table-changes"`
	}](c)
	if err != nil {
		return err
	}
	if len(r.Changes) == 0 {
		return badRequest("A transaction needs table-changes")
	}
	proposals := make([]proposal, len(r.Changes))
	for i, change := range r.Changes {
		if c.subject, err = change.Identifier.named(aTable); err != nil {
			return err
		}
		if err := a.authorize(c.Context(), c.subject, toWrite); err != nil {
			return err
		}
		if proposals[i], err = change.propose(c.name); err != nil {
			return err
		}
	}
	_, err = a.commit(c.Context(), proposals...)
	if _, worded := errors.AsType[*failure](err); len(proposals) > 1 && !worded && !errors.Is(err, catalog.ErrUnknown) {
		// Only the catalog's own text tells which of the tables it was.
		switch {
		case errors.Is(err, catalog.ErrNoTable):
			return fail(http.StatusNotFound, "NoSuchTableException", "Table does not exist: %v", err)
		case errors.Is(err, catalog.ErrViewExists):
			return alreadyExists("View with same name already exists: %v", err)
		}
	}
	return c.finish(err)
}

// commit makes all the changes or none. The catalog applies them again after a swap
// that it lost to another process, for as long as their requirements hold.
func (a *api) commit(caller context.Context, proposals ...proposal) ([]*catalog.Entry, error) {
	ctx, stop := detached(caller)
	defer stop()
	names := make([]catalog.Ident, len(proposals))
	for i, p := range proposals {
		names[i] = p.name
	}
	release, err := a.turns.take(ctx, names)
	if err != nil {
		return nil, err
	}
	defer release()

	if base := a.takeRecent(proposals); base != nil {
		// A swap that wins proves the guess right. A refusal may be due to the guess alone.
		guess := proposals[0]
		guess.base = base
		if entries, err := a.commitInTurn(ctx, guess); err == nil || errors.Is(err, catalog.ErrUnknown) {
			return entries, err
		}
	}
	return a.commitInTurn(ctx, proposals...)
}

func (a *api) commitInTurn(ctx context.Context, proposals ...proposal) (_ []*catalog.Entry, err error) {
	changes := make([]catalog.TableChange, len(proposals))
	for i, p := range proposals {
		prepare := a.prepareChange
		if p.creates {
			prepare = a.prepareCreation
		}
		if changes[i], err = prepare(ctx, p); err != nil {
			return nil, err
		}
	}
	entries, err := a.catalog.CommitAll(ctx, changes)
	if errors.Is(err, catalog.ErrTableExists) && !errors.Is(err, catalog.ErrUnknown) {
		return nil, commitFailed("Requirement failed: table already exists")
	} else if err != nil {
		return nil, err
	}
	for i, p := range proposals {
		a.keepRecent(entries[i])
		if p.creates {
			access.Changed(ctx, "create table", p.name.String())
		} else if len(p.Updates) > 0 && entries[i].Location != changes[i].Base.Location {
			access.Changed(ctx, "commit table", p.name.String())
		}
	}
	return entries, nil
}

func (a *api) prepareChange(ctx context.Context, p proposal) (_ catalog.TableChange, err error) {
	base := p.base
	if base == nil {
		if base, err = a.load(ctx, p.name); err != nil {
			return catalog.TableChange{}, err
		}
	}
	if p.onlyOn != "" {
		p.Requirements = append(p.Requirements, metadata.AssertThat{Holds: func(latest *metadata.Table) error {
			if base.Location != p.onlyOn || latest != base.Metadata { // the second, after a lost swap
				return errOvertaken
			}
			return nil
		}})
	}
	err = a.admit(ctx, claim{name: p.name, locations: metadata.Locations(p.Updates...), held: foldersOf(base.Metadata)})
	return catalog.TableChange{Base: base, Change: p.Change}, err
}

// prepareCreation keeps nothing from the staging: the updates describe the whole table.
func (a *api) prepareCreation(ctx context.Context, p proposal) (change catalog.TableChange, err error) {
	if _, err := a.folderFor(ctx, p.name); errors.Is(err, catalog.ErrNoNamespace) {
		return change, subject{aTable, p.name}.explain(err)
	} else if err != nil {
		return change, err
	}
	meta, err := metadata.Create(p.Updates, time.Now())
	if err == nil {
		err = a.admit(ctx, claim{name: p.name, locations: metadata.Locations(p.Updates...), uuid: meta.UUID})
	}
	return catalog.TableChange{Base: a.staged(p.name, meta)}, err
}
