package partition

import (
	"time"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/schema"
)

const (
	microsPerHour = int64(time.Hour / time.Microsecond)
	secondsPerDay = 24 * 60 * 60
	epochYear     = 1970
)

func toMicros(k schema.Kind, values []int64) {
	if k.TicksPerSecond() == 1e9 {
		for i, v := range values {
			values[i] = column.FloorDiv(v, 1000)
		}
	}
}

func toHours(k schema.Kind, values []int64) bool {
	toMicros(k, values)
	for i, v := range values {
		hour := column.FloorDiv(v, microsPerHour)
		if hour != int64(int32(hour)) {
			return false
		}
		values[i] = hour
	}
	return true
}

func toDays(k schema.Kind, values []int64) {
	if k != schema.KindDate {
		toMicros(k, values)
		for i, v := range values {
			values[i] = column.FloorDiv(v, 24*microsPerHour)
		}
	}
}

func toMonths(k schema.Kind, values []int64) {
	toDays(k, values)
	// Rows fall on few days, so remember them. The zeros are right too: day 0 is in month 0.
	var known [512]struct{ day, month int32 }
	for i, day := range values {
		entry := &known[uint64(day)%uint64(len(known))]
		if entry.day != int32(day) {
			year, month, _ := time.Unix(day*secondsPerDay, 0).UTC().Date()
			entry.day, entry.month = int32(day), int32(year-epochYear)*12+int32(month-time.January)
		}
		values[i] = int64(entry.month)
	}
}

func toYears(k schema.Kind, values []int64) {
	toMonths(k, values)
	for i, months := range values {
		values[i] = column.FloorDiv(months, 12)
	}
}
