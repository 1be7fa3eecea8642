package partition

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/schema"
)

// File systems allow 255 bytes for a name, and S3 1,024 for a whole key.
const (
	maxPathPart = 100
	maxPath     = 512
)

// Path returns the folders for a tuple's files, such as "at_day=2026-07-25/city=Oslo".
//
// They are for people to read, and several tuples may share them. Engines and
// stores disagree about percent signs, so nothing is escaped: odd characters
// become underscores, long names are cut short, and surplus folders are left out.
func Path(spec *Spec, s *schema.Schema, t Tuple) string {
	var folders []string
	length := 0
	for i, f := range spec.Fields() {
		source, _ := schema.FindID(s, f.SourceID())
		folder := folderName(f.Name, FormatValue(f.Transform, source.Type, t[i]))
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
		return PeriodStart(t, v.Int()).Format("2006-01")
	case iceberg.HourTransform:
		return PeriodStart(t, v.Int()).Format("2006-01-02-15")
	}
	return string(schema.AppendText(nil, ResultType(t, source), v, nil))
}

// PeriodStart returns when the year, month, day or hour that t numbers n begins.
func PeriodStart(t Transform, n int64) time.Time {
	epoch := time.Unix(0, 0).UTC()
	switch t.(type) {
	case iceberg.YearTransform:
		return epoch.AddDate(int(n), 0, 0)
	case iceberg.MonthTransform:
		return epoch.AddDate(0, int(n), 0)
	case iceberg.DayTransform:
		return epoch.AddDate(0, 0, int(n))
	}
	return time.Unix(n*3600, 0).UTC()
}

func folderName(name, value string) string {
	if safeName, safeValue := safe(name), safe(value); safeName != name || safeValue != value {
		// With "=", tools that read Hive's folders would take the changed text for the value.
		// Hadoop hides a folder that starts with a dot or an underscore.
		return strings.TrimLeft(safeName, "._") + "-" + safeValue
	}
	return name + "=" + value
}

func safe(text string) string {
	text = strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' || r == '.') {
			return r
		}
		return '_'
	}, text)
	text = text[:min(len(text), maxPathPart)]
	if rest, ok := strings.CutSuffix(text, "."); ok { // which Azure and Windows would drop
		return rest + "_"
	}
	return text
}
