package rest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

// probeTag exists only within a commit, to have the server find a snapshot.
const probeTag = "lakekit-probe"

// A proposal is a commit as it is sent, with what is needed to learn its fate. As JSON,
// it is the token of a [catalog.UnknownError].
type proposal struct {
	Table catalog.Ident `json:"table"`
	UUID  string        `json:"uuid"`
	From  string        `json:"base,omitempty"` // empty if it creates the table

	Requirements []json.RawMessage `json:"requirements"`
	Updates      []json.RawMessage `json:"updates,omitempty"`
	extras

	// Marks are true of the version that it makes, and were not of the one before.
	Marks marks `json:"marks"`
	// Unique tells that no other commit could leave those marks.
	Unique bool `json:"unique,omitempty"`
	// Sequence is the number of the first snapshot that it adds.
	Sequence int64 `json:"sequence,omitempty"`
}

// propose checks a change against base, and words it for the server.
func (c *restCatalog) propose(base *catalog.Entry, change catalog.Change) (*proposal, error) {
	meta := base.Metadata
	if err := meta.Check(change.Requirements...); err != nil {
		return nil, err
	}
	next, err := meta.Apply("", time.Now(), change.Updates...)
	if err != nil {
		return nil, err
	}
	p := &proposal{Table: base.Name, UUID: meta.UUID, From: base.Location}
	p.mark(meta, next, change.Updates)
	if c.config.Properties[extrasProperty] == "true" && base.Location != "" {
		p.extras, change.Updates = splitExtras(base, change)
	}

	requirements, probes := enforceable(meta, change)
	var creation []jsontext.Value
	if base.Location == "" {
		requirements = []metadata.Requirement{metadata.AssertCreate{}}
		if creation, err = meta.EncodeCreation(); err != nil {
			return nil, err
		}
	}
	updates, err := meta.EncodeUpdates(append(probes, change.Updates...)...)
	if err != nil {
		return nil, err
	}
	for _, raw := range append(creation, updates...) {
		p.Updates = append(p.Updates, json.RawMessage(raw))
	}
	stated := map[string]bool{}
	for _, r := range requirements {
		raw, err := metadata.EncodeRequirement(r)
		if err != nil {
			return nil, err
		}
		if !stated[string(raw)] {
			stated[string(raw)], p.Requirements = true, append(p.Requirements, json.RawMessage(raw))
		}
	}
	return p, nil
}

// enforceable returns what makes a server refuse a change wherever lakekit would:
// requirements, and updates that leave no trace but fail if a snapshot is gone.
func enforceable(meta *metadata.Table, change catalog.Change) (requirements []metadata.Requirement, probes []metadata.Update) {
	if meta.UUID != "" {
		requirements = append(requirements, metadata.AssertTableUUID{UUID: meta.UUID})
	}
	for _, r := range change.Requirements {
		switch r := r.(type) {
		case metadata.AssertSnapshotExists:
			// Main's head cannot expire while main stays.
			if main, ok := meta.Refs[metadata.Main]; ok && main.SnapshotID == r.SnapshotID {
				requirements = append(requirements, assertRef(meta, metadata.Main))
			} else {
				name := fmt.Sprintf("%s-%d", probeTag, r.SnapshotID)
				probes = append(probes,
					metadata.SetSnapshotRef{Name: name, SnapshotID: r.SnapshotID, Type: metadata.Tag}, metadata.RemoveSnapshotRef{Name: name})
			}
		case metadata.AssertTableUUID, metadata.AssertThat:
		case metadata.AssertFormatVersion: // a snapshot of one version is invalid in the next
		default:
			requirements = append(requirements, r)
		}
	}
	var branches, tags bool
	for _, u := range change.Updates {
		switch u := u.(type) {
		case metadata.SetSnapshotRef:
			requirements = append(requirements, assertRef(meta, u.Name))
		case metadata.RemoveSnapshotRef:
			requirements = append(requirements, assertRef(meta, u.Name))
		case metadata.AddSnapshot: // not every server notices a sequence number that another branch took
			branches = true
		case metadata.RemoveSnapshots: // a server drops the refs that point to them
			branches, tags = true, true
		}
	}
	if branches {
		requirements = append(requirements, assertRef(meta, metadata.Main))
	}
	for _, name := range slices.Sorted(maps.Keys(meta.Refs)) {
		if tags || branches && meta.Refs[name].Type == metadata.Branch {
			requirements = append(requirements, assertRef(meta, name))
		}
	}
	return requirements, probes
}

func assertRef(meta *metadata.Table, name string) metadata.Requirement {
	r := metadata.AssertRefSnapshotID{Ref: name}
	if ref, ok := meta.Refs[name]; ok {
		r.SnapshotID = &ref.SnapshotID
	}
	return r
}

func (p *proposal) body() ([]byte, error) {
	return json.Marshal(struct {
		Requirements []json.RawMessage `json:"requirements"`
		Updates      []json.RawMessage `json:"updates"`
		extras
	}{p.Requirements, append([]json.RawMessage{}, p.Updates...), p.extras})
}

func (p *proposal) requirements() (all []metadata.Requirement, err error) {
	for _, raw := range p.Requirements {
		r, bad := metadata.DecodeRequirement(jsontext.Value(raw))
		all, err = append(all, r), errors.Join(err, bad)
	}
	return all, err
}

// obstacle returns why the server would now refuse the proposal, or nil.
func (p *proposal) obstacle(current *catalog.Entry) (reason, err error) {
	if p.OnlyOn != "" && p.OnlyOn != current.Location {
		return fmt.Errorf("%w: another commit came first", catalog.ErrConflict), nil
	}
	meta := current.Metadata
	requirements, err := p.requirements()
	if err != nil {
		return nil, err
	}
	if reason = meta.Check(requirements...); reason == nil && p.Sequence > 0 && meta.LastSequenceNumber >= p.Sequence {
		reason = fmt.Errorf("%w: another commit took sequence number %d", catalog.ErrConflict, p.Sequence)
	}
	return reason, nil
}
