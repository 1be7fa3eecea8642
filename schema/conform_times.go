package schema

import (
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

var errNotTimeOfDay = errors.New("a time of day is at least 0 and under 24 hours")

func perSecond(unit arrow.TimeUnit) int64 { return int64(time.Second / unit.Multiplier()) }

func splitTicks(n, perSecond int64) (seconds, nanos int64) {
	seconds, rest := n/perSecond, n%perSecond
	if rest < 0 {
		seconds, rest = seconds-1, rest+perSecond
	}
	return seconds, rest * (1e9 / perSecond)
}

// clockTimes converts times of day, and durations since midnight.
func (job cast) clockTimes() (arrow.Array, error) {
	t, ok := job.from.DataType().(arrow.TemporalWithUnit)
	if !ok || t.ID() == arrow.TIMESTAMP {
		return nil, cannotHold(job.to, job.from)
	}
	resolution := perSecond(t.TimeUnit())
	return fitEach(job, integersOf(job.from), func(n int64) (int64, error) {
		seconds, nanos := splitTicks(n, resolution)
		micros, err := ticks(seconds, nanos, KindTime.TicksPerSecond())
		if seconds < 0 || seconds >= secondsPerDay {
			err = errNotTimeOfDay
		}
		if err != nil {
			return 0, job.to.misfit(fmt.Sprint(n, t.TimeUnit()), err)
		}
		return micros, nil
	})
}

// moments converts dates and timestamps.
func (job cast) moments(zone *time.Location) (arrow.Array, error) {
	k := KindOf(job.to.Type)
	var resolution int64 // 0 for days
	var zoned, hasClock bool
	switch t := job.from.DataType().(type) {
	case *arrow.Date32Type:
	case *arrow.Date64Type:
		resolution = perSecond(arrow.Millisecond)
	case *arrow.TimestampType:
		resolution, zoned, hasClock = perSecond(t.Unit), t.TimeZone != "", true
	default:
		return nil, cannotHold(job.to, job.from)
	}
	shift := k.HasZone() && !zoned && zone != time.UTC
	switch {
	case zoned && !k.HasZone():
		return nil, fmt.Errorf("%w: they have a time zone, which only timestamptz keeps", cannotHold(job.to, job.from))
	case job.sameType(), k.IsTimestamp() && resolution == k.TicksPerSecond() && !shift:
		return job.share(), nil
	}
	fit := func(n int64) (result int64, err error) {
		var seconds, nanos, offset int64
		if seconds = n * secondsPerDay; resolution != 0 {
			seconds, nanos = splitTicks(n, resolution)
		}
		if shift {
			if offset, err = zoneOffset(seconds, zone); !hasClock {
				err = nil // a day starts even if its midnight was skipped
			}
		}
		if k == KindDate {
			result, err = wholeDays(seconds, nanos)
		} else if err == nil {
			result, err = ticks(seconds-offset, nanos, k.TicksPerSecond())
		}
		if err != nil {
			return 0, job.to.misfit(time.Unix(seconds, nanos).UTC().Format("2006-01-02T15:04:05.999999999"), err)
		}
		return result, nil
	}
	if k != KindDate {
		return fitEach(job, integersOf(job.from), fit)
	}
	return fitEach(job, integersOf(job.from), func(n int64) (int32, error) {
		days, err := fit(n)
		return int32(days), err
	})
}
