package metadata

import (
	"cmp"
	"fmt"
	"strings"
)

// A RowMode is how rows are taken out of a data file.
type RowMode string

// The values of the write.*.mode properties.
const (
	// CopyOnWrite writes the file again without them. It is Iceberg's default.
	CopyOnWrite RowMode = "copy-on-write"
	// MergeOnRead lists them in a delete file. New tables ask for it.
	MergeOnRead RowMode = "merge-on-read"
)

// RowProperties is the prefix of the properties for one kind of change to rows.
type RowProperties string

// The kinds of change that have properties of their own.
const (
	DeleteProperties RowProperties = "write.delete"
	UpdateProperties RowProperties = "write.update"
	MergeProperties  RowProperties = "write.merge"
)

var allRowProperties = [...]RowProperties{DeleteProperties, UpdateProperties, MergeProperties}

func (p RowProperties) modeKey() string { return string(p) + ".mode" }

// Get returns the mode, and whether the isolation level is serializable rather
// than snapshot.
func (p RowProperties) Get(properties map[string]string) (mode RowMode, serializable bool, err error) {
	isFirst := func(key, first, second string) bool {
		value := strings.ToLower(cmp.Or(properties[key], first))
		if value != first && value != second {
			err = fmt.Errorf("table property %s is %q, but must be %s or %s", key, properties[key], first, second)
		}
		return value == first
	}
	if mode = MergeOnRead; isFirst(p.modeKey(), string(CopyOnWrite), string(MergeOnRead)) {
		mode = CopyOnWrite
	}
	serializable = isFirst(string(p)+".isolation-level", "serializable", "snapshot")
	return mode, serializable, err
}
