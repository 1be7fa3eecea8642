package rest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
)

// marks map aspects of a table, such as "ref main", to digests of their state. The
// server names the metadata file, so a commit is known only by its marks.
type marks map[string]string

// mark notes how the version next differs from base.
func (p *proposal) mark(base, next *metadata.Table, updates []metadata.Update) {
	aspects := []string{"format", "schema", "spec", "order"}
	for _, u := range updates {
		switch u := u.(type) {
		case metadata.AddSnapshot:
			aspect := fmt.Sprint("snapshot ", u.Snapshot.ID)
			p.Marks, p.Unique, p.Sequence = marks{aspect: stateOf(next, aspect)}, true, u.Snapshot.SequenceNumber
			return
		case metadata.RemoveSnapshots:
			for _, id := range u.SnapshotIDs[max(0, len(u.SnapshotIDs)-1):] {
				aspects = append(aspects, fmt.Sprint("snapshot ", id))
			}
		case metadata.SetSnapshotRef:
			aspects = append(aspects, "ref "+u.Name)
		case metadata.RemoveSnapshotRef:
			aspects = append(aspects, "ref "+u.Name)
		case metadata.TrimMetadataLog:
			aspects = append(aspects, "log "+u.Through)
		case metadata.SetProperties:
			for key := range u.Updates {
				aspects = append(aspects, "property "+key)
			}
		case metadata.RemoveProperties:
			for _, key := range u.Removals {
				aspects = append(aspects, "property "+key)
			}
		}
	}
	if p.Marks = (marks{}); p.From == "" {
		p.Marks["uuid"], p.Unique = stateOf(next, "uuid"), true
		return
	}
	for _, aspect := range aspects {
		if state := stateOf(next, aspect); state != stateOf(base, aspect) {
			p.Marks[aspect] = state
		}
	}
}

func (m marks) shownBy(meta *metadata.Table) bool {
	for aspect, state := range m {
		if stateOf(meta, aspect) != state {
			return false
		}
	}
	return true
}

// stateOf leaves out the IDs of schemas, specs and orders, which the server gives.
func stateOf(meta *metadata.Table, aspect string) string {
	switch kind, name, _ := strings.Cut(aspect, " "); kind {
	case "uuid":
		return digest(strings.ToLower(meta.UUID))
	case "format":
		return digest(meta.FormatVersion)
	case "schema":
		key := slices.Sorted(slices.Values(meta.Schema().IdentifierFieldIDs)) // servers keep it as a set
		return digest(meta.Schema().Fields()) + digest(key)
	case "spec":
		return digest(partition.FieldsOf(meta.Spec()))
	case "order":
		return digest(meta.SortOrder().Fields)
	case "ref":
		return digest(meta.Refs[name])
	case "property":
		if value, set := meta.Properties[name]; set {
			return digest(value)
		}
	case "log":
		log, _ := meta.MetadataLog() // one that is damaged lists nothing
		return digest(slices.ContainsFunc(log, func(e metadata.FileLogEntry) bool { return e.File == name }))
	case "snapshot":
		id, _ := strconv.ParseInt(name, 10, 64)
		if s, err := meta.Snapshot(id); err == nil {
			return digest(path.Base(s.ManifestList))
		}
	}
	return ""
}

func digest[T any](value T) string {
	text, _ := json.Marshal(value) // all of it was read from JSON, or has been encoded before
	return fmt.Sprintf("%.12x", sha256.Sum256(text))
}
