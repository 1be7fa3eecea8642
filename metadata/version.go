package metadata

import (
	"errors"
	"fmt"

	"github.com/lakekit/lakekit/schema"
)

const (
	// defaultVersion is the newest format version that every engine reads and writes.
	defaultVersion = 2
	latestVersion  = 3
)

// ErrNeedsVersion3 reports a column that only a table of format version 3 can have.
var ErrNeedsVersion3 = errors.New("needs format version 3")

func checkVersion(version int) error {
	if version < 1 || version > latestVersion {
		return fmt.Errorf("%w %d: only versions 1 to %d are supported", ErrVersion, version, latestVersion)
	}
	return nil
}

// checkSchema refuses a schema with which Java would not load a table of a version.
// One received from a client may have write defaults in any version, as in Java.
func checkSchema(s *schema.Schema, version int, received bool) error {
	if err := schema.Validate(s); err != nil {
		return err
	}
	if version >= 3 {
		return checkDefaults(s)
	}
	const wayOut = "create the table in that version, or upgrade it"
	for _, n := range schema.Nodes(s) {
		switch schema.KindOf(n.Type) {
		case schema.KindTimestampNs, schema.KindTimestamptzNs, schema.KindUnknown, schema.KindOpaque:
			return inJava(fmt.Errorf("column %q: type %s %w; %s", n.FullName, schema.FormatType(n.Type), ErrNeedsVersion3, wayOut),
				"Invalid schema for v%d:\n- Invalid type for %s: %s is not supported until v3", version, n.FullName, n.Type)
		}
		if n.InitialDefault != nil || n.WriteDefault != nil && !received {
			return fmt.Errorf("column %q: a default value %w; %s", n.FullName, ErrNeedsVersion3, wayOut)
		}
	}
	return checkDefaults(s)
}

func checkDefaults(s *schema.Schema) error {
	for _, n := range schema.Nodes(s) {
		for _, d := range []schema.Default{schema.InitialDefault, schema.WriteDefault} {
			if _, err := d.Cell(n.Field); err != nil {
				return fmt.Errorf("column %q: %w", n.FullName, err)
			}
		}
	}
	return nil
}

// takeRowIDs moves NextRowID past the IDs that a new snapshot has assigned.
func (d *draft) takeRowIDs(s *Snapshot) error {
	switch assigns := s.FirstRowID != nil && s.AddedRows != nil; {
	case d.FormatVersion < 3 && s.FirstRowID == nil:
		return nil
	case d.FormatVersion < 3:
		return fmt.Errorf("add snapshot %d: format version %d has no row IDs", s.ID, d.FormatVersion)
	case !assigns: // the table was upgraded after the snapshot was made
		return fmt.Errorf("%w: snapshot %d lacks first-row-id or added-rows, which format version 3 requires", ErrConflict, s.ID)
	case *s.FirstRowID < d.NextRowID:
		return fmt.Errorf("%w: first row ID %d is behind the table's next, %d", ErrConflict, *s.FirstRowID, d.NextRowID)
	case *s.FirstRowID+*s.AddedRows < *s.FirstRowID:
		return fmt.Errorf("add snapshot %d: added-rows %d is out of range", s.ID, *s.AddedRows)
	}
	d.NextRowID = *s.FirstRowID + *s.AddedRows
	return nil
}

// checkUnencrypted refuses a table whose new files must be encrypted: plain ones
// would give its rows away.
func (t *Table) checkUnencrypted() error {
	const key = "encryption.key-id"
	if _, encrypted := t.Properties[key]; encrypted {
		return fmt.Errorf("the table is encrypted (it has the property %s), and cannot be written: %w", key, errors.ErrUnsupported)
	}
	return nil
}
