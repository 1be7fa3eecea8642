package metadata

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"

	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/storage"
)

// viewFormatVersion is the only one that there is.
const viewFormatVersion = 1

// A View is one metadata file of an Iceberg view: a query that engines keep in the
// catalog and run themselves. Nothing that it holds or returns may be changed.
type View struct {
	UUID             string
	Location         string // the view's folder
	Properties       map[string]string
	CurrentVersionID int
	Versions         []ViewVersion
	Log              []ViewLogEntry // the versions that have been current, oldest first

	schemas *series[*schema.Schema] // the current one is that of the current version
	unknown jsontext.Value
}

// A ViewVersion is one definition of a view.
type ViewVersion struct {
	ID          int               `json:"version-id"`
	TimestampMs int64             `json:"timestamp-ms"`
	SchemaID    int               `json:"schema-id"`
	Summary     map[string]string `json:"summary"`
	// The query's names that lack a catalog or a namespace are in these.
	DefaultCatalog   *string          `json:"default-catalog,omitzero"`
	DefaultNamespace []string         `json:"default-namespace"`
	Representations  []Representation `json:"representations"`
	// Unknown holds the other keys, as an object.
	Unknown jsontext.Value `json:",embed"` //nolint:staticcheck // it does not know this option yet
}

// A Representation is a view's query in one dialect. Its only known type is "sql".
type Representation struct {
	Type    string  `json:"type"`
	SQL     *string `json:"sql,omitzero"`
	Dialect *string `json:"dialect,omitzero"`
	// Unknown holds the other keys, as an object.
	Unknown jsontext.Value `json:",embed"` //nolint:staticcheck // it does not know this option yet
}

// A ViewLogEntry records that a version became the current one.
type ViewLogEntry struct {
	TimestampMs int64 `json:"timestamp-ms"`
	VersionID   int   `json:"version-id"`
	// Unknown holds the other keys, as an object.
	Unknown jsontext.Value `json:",embed"` //nolint:staticcheck // it does not know this option yet
}

type viewJSON struct {
	UUID             string            `json:"view-uuid"`
	FormatVersion    int               `json:"format-version"`
	Location         string            `json:"location"`
	Properties       map[string]string `json:"properties"`
	Schemas          []jsontext.Value  `json:"schemas"`
	CurrentVersionID int               `json:"current-version-id"`
	Versions         []ViewVersion     `json:"versions"`
	Log              []ViewLogEntry    `json:"version-log"`
	Unknown          jsontext.Value    `json:",embed"` //nolint:staticcheck // it does not know this option yet
}

// ParseView reads a view's metadata file, gzipped or not, of at most 16 MiB. It fails
// with [ErrInvalid] or [ErrVersion].
func ParseView(data []byte) (*View, error) {
	data, err := unpack(data)
	var j viewJSON
	if err == nil {
		j, err = decodeWith[viewJSON](data, "view-uuid", "format-version", "location", "schemas", "current-version-id", "versions", "version-log")
	}
	if err != nil {
		return nil, fmt.Errorf("%w: as a view: %w", ErrInvalid, err)
	}
	if err := checkViewFormat(j.FormatVersion); err != nil {
		return nil, err
	}
	v := &View{UUID: j.UUID, Location: j.Location, Properties: j.Properties, CurrentVersionID: j.CurrentVersionID, Versions: j.Versions, Log: j.Log, unknown: j.Unknown}
	if v.Properties == nil {
		v.Properties = map[string]string{}
	}
	current, ok := v.Version(v.CurrentVersionID)
	if !ok {
		return nil, fmt.Errorf("%w: the view lacks its current version, %d", ErrInvalid, v.CurrentVersionID)
	}
	if err := v.setSchemas(versions{j.Schemas, current.SchemaID}); err != nil {
		return nil, err
	}
	return v, nil
}

func checkViewFormat(version int) error {
	if version != viewFormatVersion {
		return fmt.Errorf("%w %d: views have only version %d", ErrVersion, version, viewFormatVersion)
	}
	return nil
}

func (v *View) setSchemas(all versions) (err error) {
	v.schemas, err = newSeries("schema", "schema-id", all, nil, alone(decodeSchema))
	return err
}

// Encode returns the View's JSON. The name of its file must end in ".metadata.json".
func (v *View) Encode() ([]byte, error) {
	data, err := marshal(viewJSON{v.UUID, viewFormatVersion, v.Location, v.Properties, v.schemas.all, v.CurrentVersionID, v.Versions, v.Log, v.unknown})
	if err != nil {
		return nil, refuse(fmt.Errorf("encode view metadata: %w", err))
	}
	return data, nil
}

// Version returns the version that has an ID, unless it has expired.
func (v *View) Version(id int) (ViewVersion, bool) {
	if at := slices.IndexFunc(v.Versions, func(version ViewVersion) bool { return version.ID == id }); at >= 0 {
		return v.Versions[at], true
	}
	return ViewVersion{}, false
}

// Current returns the current version.
func (v *View) Current() ViewVersion {
	current, _ := v.Version(v.CurrentVersionID)
	return current
}

// Schema returns the columns of the current version.
func (v *View) Schema() *schema.Schema { return v.schemas.current }

// MetadataLocation returns the folder for new metadata files.
func (v *View) MetadataLocation() string {
	if folder := v.Properties["write.metadata.path"]; folder != "" {
		return strings.TrimSuffix(folder, "/")
	}
	return storage.Join(v.Location, "metadata")
}

// A ViewDefinition describes a new view.
type ViewDefinition struct {
	Schema     *schema.Schema
	Version    ViewVersion // its ID and its schema's are ignored
	Properties map[string]string
	Location   string
}

// DecodeViewDefinition reads the REST request to create a view, all but its name. It
// fails with [ErrBadUpdate].
func DecodeViewDefinition(request jsontext.Value) (ViewDefinition, error) {
	m := newMessage(request)
	d := ViewDefinition{
		Schema:     parseField(m, "schema", readSchema),
		Version:    parseField(m, "view-version", readViewVersion),
		Properties: parseOptional(m, "properties", readProperties),
		Location:   parseOptional(m, "location", decode[string]),
	}
	if m.err != nil {
		return ViewDefinition{}, refuse(fmt.Errorf("read a view's definition: %w", m.err))
	}
	return d, nil
}

// NewView returns the first metadata of a view. It fails with [ErrBadUpdate].
func NewView(d ViewDefinition) (*View, error) {
	if err := schema.Validate(d.Schema); err != nil {
		return nil, refuse(err)
	}
	empty := &View{UUID: uuid.NewString(), Properties: map[string]string{}}
	first, err := marshal(offerSchema{d.Schema}.numbered(0))
	if err == nil {
		err = empty.setSchemas(versions{all: []jsontext.Value{first}})
	}
	if err != nil {
		return nil, refuse(err)
	}
	d.Version.ID, d.Version.SchemaID = 1, 0
	return empty.Apply(time.Now(), setLocation(d.Location), SetProperties{d.Properties}, addViewVersion(d.Version), chooseViewVersion(lastAdded))
}

// A ViewRequirement is what a commit assumes of the view that it changes.
type ViewRequirement interface {
	checkView(v *View) error
}

// Check returns an error for the first requirement that v does not meet.
func (v *View) Check(requirements ...ViewRequirement) error {
	for _, r := range requirements {
		if err := r.checkView(v); err != nil {
			return err
		}
	}
	return nil
}

// AssertViewUUID requires the same view, not only the same name. It fails with
// [ErrConflict].
type AssertViewUUID struct {
	UUID string
}

func (r AssertViewUUID) checkView(v *View) error {
	if strings.EqualFold(r.UUID, v.UUID) {
		return nil
	}
	return inJava(fmt.Errorf("%w: the view was dropped and made again: its UUID was %s and is now %s", ErrConflict, r.UUID, v.UUID),
		"Requirement failed: view UUID does not match: expected %s != %s", r.UUID, v.UUID)
}

// DecodeViewRequirement reads one requirement of a REST commit to a view. It fails with
// [ErrBadUpdate].
func DecodeViewRequirement(raw jsontext.Value) (ViewRequirement, error) {
	j, err := decode[requirementJSON](raw)
	if err == nil && (j.Type != "assert-view-uuid" || j.UUID == "") {
		err = errors.New("a view's only requirement is assert-view-uuid, with a uuid")
	}
	if err != nil {
		return nil, refuse(fmt.Errorf("read a requirement: %w", err))
	}
	return AssertViewUUID{j.UUID}, nil
}
