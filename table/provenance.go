package table

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/metadata"
)

// Keys of the summary of a snapshot that was loaded from files.
const (
	sourcesKey     = "lakekit.sources"
	sourceCountKey = "lakekit.source-count"
)

// Every commit rewrites every summary, so one must stay small.
const (
	maxSourcesBytes = 1024
	maxSourceBytes  = 256
)

// Sources tells where the rows of a commit came from.
type Sources struct {
	// Locations are the first of them, as many as fit in a kilobyte. A long one has
	// lost its middle.
	Locations []string
	// Count is how many there were.
	Count int
}

// RecordSources keeps in the transaction's snapshot where its rows came from, for
// [Table.History]. Whoever can read the table sees them, so they must hold no secret.
func (tx *Tx) RecordSources(locations ...string) {
	s, size := Sources{Count: len(locations)}, 0
	for _, location := range locations {
		if len(location) > maxSourceBytes {
			location = location[:maxSourceBytes/4] + "..." + location[len(location)-maxSourceBytes*3/4:]
		}
		if size += len(location) + len(`"",`); size > maxSourcesBytes {
			break
		}
		s.Locations = append(s.Locations, strings.ToValidUTF8(location, "?"))
	}
	tx.mu.Lock()
	defer tx.mu.Unlock()
	tx.settings.sources = s
}

func (s Sources) equal(other Sources) bool {
	return s.Count == other.Count && slices.Equal(s.Locations, other.Locations)
}

func (s Sources) summarize(summary map[string]string) {
	if s.Count > 0 {
		text, _ := json.Marshal(s.Locations) // strings cannot fail
		summary[sourcesKey], summary[sourceCountKey] = string(text), strconv.Itoa(s.Count)
	}
}

func sourcesOf(snap *metadata.Snapshot) (s Sources) {
	if text, has := snap.Summary[sourcesKey]; has && json.Unmarshal([]byte(text), &s.Locations) != nil {
		return Sources{} // a damaged record should not hide the history
	}
	s.Count = max(len(s.Locations), int(summaryNumber(snap, sourceCountKey, 0)))
	return s
}
