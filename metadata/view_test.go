package metadata_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/metadata"
)

// view has unknown keys at every level.
const view = `{"view-uuid":"fa6506c3-7681-40c8-86dc-e36561f83385","format-version":1,"location":"/v","current-version-id":1,"x-top":1,"properties":{},
	"schemas":[{"type":"struct","schema-id":0,"x-schema":2,"fields":[` + idColumn + `]}],
	"versions":[{"version-id":1,"timestamp-ms":10,"schema-id":0,"summary":{},"default-catalog":"c","default-namespace":[],"x-version":3,
		"representations":[{"type":"sql","sql":"select 1","dialect":"Spark","x-sql":4},{"type":"plan","x-plan":5}]}],
	"version-log":[{"timestamp-ms":10,"version-id":1,"x-log":6}]}`

const lastVersion = `{"action":"set-current-view-version","view-version-id":-1}`

func viewVersion(schemaID int, query string, dialects ...string) string {
	var all []string
	for _, dialect := range dialects {
		all = append(all, fmt.Sprintf(`{"type":"sql","sql":%q,"dialect":%q}`, query, dialect))
	}
	return fmt.Sprintf(`{"version-id":2,"timestamp-ms":20,"schema-id":%d,"summary":{},"default-namespace":["n"],"representations":[%s]}`, schemaID, strings.Join(all, ","))
}

func addVersion(schemaID int, query string, dialects ...string) string {
	return `{"action":"add-view-version","view-version":` + viewVersion(schemaID, query, dialects...) + `}`
}

func parseView() *metadata.View { return must(metadata.ParseView([]byte(view))) }

func changeView(v *metadata.View, texts ...string) (*metadata.View, error) {
	updates, err := decodeAll(metadata.DecodeViewUpdate, texts)
	if err == nil {
		v, err = v.Apply(time.UnixMilli(99), updates...)
	}
	if err != nil {
		return nil, err
	}
	return metadata.ParseView(must(v.Encode()))
}

// history returns the IDs of a view's versions, and its log.
func history(v *metadata.View) (text string) {
	for _, version := range v.Versions {
		text += fmt.Sprint(version.ID, " ")
	}
	for _, entry := range v.Log {
		text += fmt.Sprintf("(%d at %d)", entry.VersionID, entry.TimestampMs)
	}
	return text
}

func TestAViewKeepsUnknownKeys(t *testing.T) {
	base := parseView()
	next := must(changeView(base, addSchema(noteColumn), addVersion(-1, "select 2", "spark"), lastVersion, `{"action":"set-properties","updates":{"a":"b"}}`))
	equal(t, strings.Count(string(must(next.Encode())), `"x-`), 6)
	equal(t, []int{next.Schema().ID, next.Current().SchemaID}, []int{1, 1})
	equal(t, tree(must(base.Encode())), tree([]byte(view)))
}

func TestViewVersionsAreNumberedReusedAndExpired(t *testing.T) {
	v := parseView()
	for _, step := range []struct {
		updates []string
		want    string
	}{
		{[]string{addVersion(0, "a", "spark"), lastVersion}, "1 2 (1 at 10)(2 at 20)"},
		{[]string{addSchema(idColumn), addVersion(-1, "a", "spark"), lastVersion}, "1 2 (1 at 10)(2 at 20)"},
		{[]string{addVersion(0, "b", "spark"), lastVersion}, "1 2 3 (1 at 10)(2 at 20)(3 at 20)"},
		{[]string{`{"action":"set-current-view-version","view-version-id":1}`}, "1 2 3 (1 at 10)(2 at 20)(3 at 20)(1 at 99)"},
		{[]string{`{"action":"set-properties","updates":{"version.history.num-entries":"2"}}`}, "1 3 (3 at 20)(1 at 99)"},
		{[]string{addVersion(0, "c", "spark"), addVersion(0, "d", "spark")}, "1 4 5 (1 at 99)"},
		{[]string{addVersion(0, "e", "trino"), lastVersion, `{"action":"set-properties","updates":{"replace.drop-dialect.allowed":"true"}}`}, "5 6 (6 at 20)"},
	} {
		v = must(changeView(v, step.updates...))
		equal(t, history(v), step.want)
	}
}

func TestBadViewUpdatesAreRefused(t *testing.T) {
	for want, updates := range map[string][]string{
		"no query in dialect spark":    {addVersion(0, "a", "trino"), lastVersion},
		"two queries in dialect trino": {addVersion(0, "a", "trino", "Trino")},
		"needs a query":                {addVersion(0, "a")},
		`and a "dialect"`:              {addVersion(0, "a", "")},
		"there is no schema 5":         {addVersion(5, "a", "spark")},
		"the schema that was added":    {addVersion(-1, "a", "spark")},
		"the version that was added":   {lastVersion},
		"has no version 7":             {`{"action":"set-current-view-version","view-version-id":7}`},
		"at least 1":                   {`{"action":"set-properties","updates":{"version.history.num-entries":"0"}}`},
		"is a secret":                  {`{"action":"set-properties","updates":{"s3.session-token":"x"}}`},
		"only version 1":               {`{"action":"upgrade-format-version","format-version":2}`},
		"already has the UUID":         {`{"action":"assign-uuid","uuid":"00000000-03fe-4693-9a96-a0705ddf69c1"}`},
		"no such action for views":     {lastSpec},
	} {
		_, err := changeView(parseView(), updates...)
		wantError(t, err, metadata.ErrBadUpdate, want)
	}
	_, err := metadata.ParseView([]byte(version2))
	wantError(t, err, metadata.ErrInvalid, `"view-uuid" is missing`)
	_, err = metadata.ParseView([]byte(strings.Replace(view, `"current-version-id":1`, `"current-version-id":2`, 1)))
	wantError(t, err, metadata.ErrInvalid, "lacks its current version")
}

func TestNewView(t *testing.T) {
	d := must(metadata.DecodeViewDefinition([]byte(`{"name":"v","location":"/v","properties":{"write.metadata.path":"/m/"},
		"schema":{"type":"struct","schema-id":5,"fields":[` + noteColumn + `]},"view-version":` + viewVersion(5, "a", "spark") + `}`)))
	equal(t, d.Locations(), []string{"/v", "/m/"})
	v := must(metadata.NewView(d))
	equal(t, history(v), "1 (1 at 20)")
	equal(t, []int{v.Schema().ID, v.Current().SchemaID, v.Schema().Field(0).ID}, []int{0, 0, 4})
	equal(t, v.MetadataLocation(), "/m")

	same := must(metadata.DecodeViewRequirement([]byte(`{"type":"assert-view-uuid","uuid":"` + strings.ToUpper(v.UUID) + `"}`)))
	equal(t, v.Check(same), nil)
	wantError(t, parseView().Check(same), metadata.ErrConflict, "made again")
	_, err := metadata.DecodeViewRequirement([]byte(`{"type":"assert-create"}`))
	wantError(t, err, metadata.ErrBadUpdate, "only requirement")
}
