package table

import (
	"fmt"
	"strings"
	"time"

	"github.com/lakekit/lakekit/schema"
)

// longestDuration is far past any use, and leaves room to add and double.
const longestDuration = 100 * 365 * 24 * time.Hour

// ParseTime reads a time such as "2026-07-25", "2026-07-25 10:00" or one in
// RFC 3339, or an age such as "2h ago". A time without an offset is in zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	if text = strings.TrimSpace(text); text == "now" {
		return time.Now(), nil
	}
	if age, isAge := strings.CutSuffix(text, "ago"); isAge {
		d, err := ParseDuration(age)
		return time.Now().Add(-d), err
	}
	if at, err := time.Parse(time.RFC3339Nano, text); err == nil { // it may be finer than a timestamptz
		return at, nil
	}
	v, err := schema.TextParser(schema.Timestamptz, zone)(nil, text)
	if err != nil {
		return time.Time{}, fmt.Errorf(`%w; or write an age like "2h ago"`, err)
	}
	return schema.Value(v).Time(schema.KindTimestamptz), nil
}

// ParseDuration reads a length of time in s, m, h and d, such as "90s" or "1d12h".
// A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	days, rest, hasDays := strings.Cut(strings.ReplaceAll(text, " ", ""), "d")
	if !hasDays {
		days, rest = "0", days
	} else if rest == "" {
		rest = "0s"
	}
	perHour, daysErr := time.ParseDuration(days + "h")
	d, restErr := time.ParseDuration(rest)
	if daysErr != nil || restErr != nil || strings.Trim(days, "0123456789.") != "" || d < 0 || d > longestDuration || perHour > longestDuration/24 {
		return 0, fmt.Errorf("%q is not a duration like 90s, 15m, 2h or 5d", strings.TrimSpace(text))
	}
	return 24*perHour + d, nil
}
