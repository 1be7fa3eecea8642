package metadata

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// The top-level keys that list statistics files.
const (
	tableStatistics     = "statistics"
	partitionStatistics = "partition-statistics"
)

// A StatisticsFile holds what another engine worked out about a snapshot: the
// table's statistics, or those of its partitions.
type StatisticsFile struct {
	SnapshotID int64  `json:"snapshot-id"`
	Path       string `json:"statistics-path"`
	Size       int64  `json:"file-size-in-bytes"`
}

// StatisticsFiles returns the statistics files of both kinds.
func (t *Table) StatisticsFiles() (files []StatisticsFile, err error) {
	for _, m := range t.unknown {
		if err := m.eachStatisticsFile(func(f StatisticsFile, _ jsontext.Value) { files = append(files, f) }); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (m member) eachStatisticsFile(visit func(StatisticsFile, jsontext.Value)) error {
	if m.key != tableStatistics && m.key != partitionStatistics {
		return nil
	}
	s := newScanner(m.value)
	err := s.array(func() error {
		raw, err := s.value()
		if err != nil {
			return err
		}
		file, err := decode[StatisticsFile](raw)
		if err != nil {
			return err
		}
		if file.Path == "" {
			return errors.New("an entry has no statistics-path")
		}
		visit(file, raw)
		return nil
	})
	if err != nil {
		return fmt.Errorf("%w: %q: %w", ErrInvalid, m.key, err)
	}
	return nil
}

func (d *draft) removeStatistics(list string, ofSnapshots map[int64]bool) error {
	return editList(d, list, "snapshot-id", func(id int64) bool { return ofSnapshots[id] }, nil)
}

// editList changes a top-level list that is kept as JSON. It drops the entries whose
// member idKey matches, and then appends one, unless that is nil.
func editList[ID any](d *draft, list, idKey string, matches func(ID) bool, added jsontext.Value) error {
	at := slices.IndexFunc(d.unknown, func(m member) bool { return m.key == list })
	var entries []jsontext.Value
	var err error
	if at >= 0 {
		entries, err = newScanner(d.unknown[at].value).elements()
	}
	var kept [][]byte
	for _, raw := range entries {
		id, bad := decodeMember[ID](raw, idKey)
		if err = cmp.Or(err, bad); !matches(id) {
			kept = append(kept, raw)
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("%w: %q: %w", ErrInvalid, list, err)
	case added != nil:
		kept = append(kept, added)
	case len(kept) == len(entries):
		return nil
	}
	edited := member{list, fmt.Appendf(nil, "[%s]", bytes.Join(kept, []byte{','}))}
	if d.unknown = slices.Clone(d.unknown); at >= 0 {
		d.unknown[at] = edited
	} else {
		d.unknown = append(d.unknown, edited)
	}
	return nil
}
