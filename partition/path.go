package partition

import (
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/schema"
)

// File systems allow 255 bytes for a name, and S3 1,024 for a whole key.
const (
	maxPathPart = 100
	maxPath     = 512
)

// Path returns the folders for a tuple's files, such as "at_day=2026-07-25/city=Oslo",
// escaped as Java escapes them. They are for people to read: long names are cut
// short and surplus folders left out, so several tuples may share a path.
func Path(spec *Spec, s *schema.Schema, t Tuple) string {
	var folders []string
	length := 0
	for i, f := range spec.Fields() {
		source, _ := schema.FindID(s, f.SourceID())
		folder := escape(f.Name) + "=" + escape(FormatValue(f.Transform, source.Type, t[i]))
		if length += len(folder) + len("/"); length > maxPath {
			break
		}
		folders = append(folders, folder)
	}
	return strings.Join(folders, "/")
}

// FormatValue returns a result of t as people write it: a month as "2026-07",
// say, and not as the count of months that is stored.
func FormatValue(t Transform, source schema.Type, v schema.Value) string {
	if v == nil {
		return "null"
	}
	switch t.(type) {
	case iceberg.YearTransform:
		return fmt.Sprintf("%04d", epochYear+v.Int())
	case iceberg.MonthTransform:
		return time.Unix(0, 0).UTC().AddDate(0, int(v.Int()), 0).Format("2006-01")
	case iceberg.HourTransform:
		return time.Unix(v.Int()*3600, 0).UTC().Format("2006-01-02-15")
	}
	return string(schema.AppendText(nil, ResultType(t, source), v, nil))
}

func escape(text string) string {
	var escaped string
	for _, r := range text {
		next := url.QueryEscape(string(r))
		if len(escaped)+len(next) > maxPathPart {
			break
		}
		escaped += next
	}
	// Azure and Windows drop a dot from the end of a name.
	if rest, ok := strings.CutSuffix(escaped, "."); ok {
		return rest + "%2E"
	}
	return escaped
}
