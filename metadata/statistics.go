package metadata

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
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
	if m.key != "statistics" && m.key != "partition-statistics" {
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

func (d *draft) removeStatistics(ofSnapshots map[int64]bool) error {
	d.unknown = slices.Clone(d.unknown)
	for i, m := range d.unknown {
		var kept [][]byte
		changed := false
		err := m.eachStatisticsFile(func(f StatisticsFile, raw jsontext.Value) {
			if ofSnapshots[f.SnapshotID] {
				changed = true
			} else {
				kept = append(kept, raw)
			}
		})
		if err != nil {
			return err
		}
		if changed {
			d.unknown[i].value = fmt.Appendf(nil, "[%s]", bytes.Join(kept, []byte{','}))
		}
	}
	return nil
}
