package metadata

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// A Table is one version of a table's metadata. Nothing that it holds or returns
// may be changed.
type Table struct {
	FormatVersion      int
	UUID               string // may be empty in version 1
	Location           string // the table's folder
	LastSequenceNumber int64
	LastUpdatedMs      int64
	LastColumnID       int
	LastPartitionID    int
	NextRowID          int64 // past every row ID given so far; 0 before version 3
	Properties         map[string]string
	Refs               map[string]Ref // branches and tags; an empty table has none

	layout      *layout
	snapshots   []*storedSnapshot // in the file's order
	byID        []*storedSnapshot // all but the last few of them; see maxUnindexed
	snapshotLog []jsontext.Value
	metadataLog []jsontext.Value
	unknown     []member                  // other top-level keys, statistics among them
	refUnknown  map[string]jsontext.Value // other keys of each ref, as an object
	// roomTaken is set by the one later version that may use the spare capacity of snapshots
	// and snapshotLog. If it is nil, none may.
	roomTaken *atomic.Bool
}

// DataLocation returns the folder for new data files.
func (t *Table) DataLocation() string {
	return t.folder("data", "write.data.path", "write.folder-storage.path")
}

// MetadataLocation returns the folder for new metadata files and manifests.
func (t *Table) MetadataLocation() string {
	return t.folder("metadata", "write.metadata.path")
}

func (t *Table) folder(name string, overrides ...string) string {
	for _, key := range overrides {
		if folder := t.Properties[key]; folder != "" {
			return strings.TrimSuffix(folder, "/")
		}
	}
	return storage.Join(t.Location, name)
}

// Without this property, other engines write gzip.
const parquetCodec, newTableCodec = "write.parquet.compression-codec", "zstd"

// A Definition describes a new table. Its field IDs are kept as they are.
type Definition struct {
	Schema        *schema.Schema
	Spec          *partition.Spec     // nil: not partitioned
	SortOrder     partition.SortOrder // no fields: not sorted
	Properties    map[string]string
	FormatVersion int    // 0: the property format-version, or else 2
	Location      string // a catalog chooses one if it is empty

	received bool // from DecodeDefinition
}

// New returns the first metadata of a table, which has no snapshot. It fails with
// [ErrBadUpdate].
func New(d Definition) (*Table, error) {
	if d.received {
		return Create(d.updates(), time.Now())
	}
	t, err := d.table()
	return t, refuse(err)
}

func (d Definition) table() (*Table, error) {
	t := &Table{
		UUID:          uuid.NewString(),
		Location:      d.Location,
		LastUpdatedMs: time.Now().UnixMilli(),
		Properties: map[string]string{
			parquetCodec:          newTableCodec,
			DeleteAfterCommit.Key: "true",
		},
		Refs: map[string]Ref{},
	}
	version, err := formatVersion.Get(d.Properties)
	if err != nil {
		return nil, err
	}
	t.FormatVersion = cmp.Or(d.FormatVersion, int(version))
	if err := checkVersion(t.FormatVersion); err != nil {
		return nil, err
	}
	if t.Location == "" {
		return nil, errors.New("a table needs a location")
	}
	for _, p := range allRowProperties {
		t.Properties[p.modeKey()] = string(MergeOnRead)
	}
	maps.Copy(t.Properties, d.Properties)
	delete(t.Properties, formatVersion.Key)
	if err := checkProperties(t.Properties); err != nil {
		return nil, err
	}
	if t.layout, err = d.layout(t.FormatVersion); err != nil {
		return nil, err
	}
	t.LastColumnID = t.Schema().HighestFieldID()
	t.LastPartitionID = t.Spec().LastAssignedFieldID()
	return t, nil
}

func (d Definition) layout(version int) (*layout, error) {
	if err := checkSchema(d.Schema, version, false); err != nil {
		return nil, err
	}
	spec := cmp.Or(d.Spec, &partition.Spec{})
	if _, err := partition.NewSplitter(spec, d.Schema); err != nil {
		return nil, err
	}
	order := d.SortOrder
	order.ID = min(len(order.Fields), 1) // ID 0 is reserved for no order
	if err := checkOrder(order, d.Schema); err != nil {
		return nil, err
	}

	return firstLayout(d.Schema, spec, order)
}

func firstLayout(s *schema.Schema, spec *partition.Spec, order partition.SortOrder) (*layout, error) {
	schemaJSON, schemaErr := marshal(s)
	specJSON, specErr := marshal(spec)
	orderJSON, orderErr := marshal(order)
	if err := errors.Join(schemaErr, specErr, orderErr); err != nil {
		return nil, err
	}
	return newLayout(
		versions{[]jsontext.Value{schemaJSON}, s.ID},
		versions{[]jsontext.Value{specJSON}, spec.ID()},
		versions{[]jsontext.Value{orderJSON}, order.ID},
	)
}

func checkOrder(order partition.SortOrder, s *schema.Schema) error {
	for _, f := range order.Fields {
		if _, ok := schema.FindID(s, f.SourceID); !ok {
			return fmt.Errorf("the sort order uses field %d, which is not a column of the table", f.SourceID)
		}
	}
	return nil
}
