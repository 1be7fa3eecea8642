package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// Time returns a date, time or timestamp of kind k as a time in UTC.
func (v Value) Time(k Kind) time.Time { return ticksToTime(k, v.Int()) }

func ticksToTime(k Kind, n int64) time.Time {
	switch {
	case k == KindDate:
		return time.Unix(n*secondsPerDay, 0).UTC()
	case k.TicksPerSecond() == 1e9:
		return time.Unix(0, n).UTC()
	}
	return time.UnixMicro(n).UTC()
}

func appendTemporal(dst []byte, k Kind, n int64, zone *time.Location) []byte {
	at := ticksToTime(k, n)
	switch {
	case k == KindDate:
		return at.AppendFormat(dst, time.DateOnly)
	case k == KindTime:
		return at.AppendFormat(dst, "15:04:05.999999")
	case !k.HasZone():
		dst = at.AppendFormat(dst, time.RFC3339Nano) // the layout that time has a fast path for
		return dst[:len(dst)-len("Z")]
	}
	at = at.In(cmp.Or(zone, time.UTC))
	if _, offset := at.Zone(); offset%60 != 0 {
		return at.AppendFormat(dst, "2006-01-02T15:04:05.999999999-07:00:00")
	}
	if dst = at.AppendFormat(dst, time.RFC3339Nano); dst[len(dst)-1] == 'Z' {
		dst = append(dst[:len(dst)-1], "+00:00"...)
	}
	return dst
}

// isoText is what remains of a date or time being read. time.Parse would need a
// layout for each of the optional parts, and is several times slower.
type isoText struct {
	rest string
	bad  bool
}

func (t *isoText) accept(c byte) bool {
	if t.rest == "" || t.rest[0] != c {
		return false
	}
	t.rest = t.rest[1:]
	return true
}

func (t *isoText) expect(c byte) { t.bad = !t.accept(c) || t.bad }

// number reads from fewest to most digits, whose value is at most highest.
func (t *isoText) number(fewest, most, highest int) int {
	n, length := 0, 0
	for length < most && length < len(t.rest) && t.rest[length]-'0' <= 9 {
		n = n*10 + int(t.rest[length]-'0')
		length++
	}
	t.rest, t.bad = t.rest[length:], t.bad || length < fewest || n > highest
	return n
}

// date returns the seconds from the epoch to the start of a day.
func (t *isoText) date() int64 {
	sign := 1
	if t.accept('-') {
		sign = -1
	}
	year := sign * t.number(4, 7, math.MaxInt32)
	t.expect('-')
	month := t.number(2, 2, 12)
	t.expect('-')
	day := t.number(2, 2, 31)
	at := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	t.bad = t.bad || month == 0 || day == 0 || day > 28 && at.Day() != day
	return at.Unix()
}

func (t *isoText) clock() (seconds, nanos int64) {
	seconds = int64(t.number(1, 2, 23)) * 3600
	t.expect(':')
	seconds += int64(t.number(2, 2, 59)) * 60
	if t.accept(':') {
		seconds += int64(t.number(2, 2, 59))
		if t.accept('.') {
			before := len(t.rest)
			nanos = int64(t.number(1, 9, math.MaxInt32))
			for range 9 - (before - len(t.rest)) {
				nanos *= 10
			}
		}
	}
	return seconds, nanos
}

// offset reads the rest as seconds east of UTC.
func (t *isoText) offset() int64 {
	t.accept(' ')
	if strings.EqualFold(t.rest, "Z") || t.rest == "UTC" {
		t.rest = ""
		return 0
	}
	sign := int64(-1)
	if !t.accept('-') {
		t.expect('+')
		sign = 1
	}
	seconds := t.number(2, 2, 23) * 3600
	for unit := 60; unit > 0 && t.rest != ""; unit /= 60 {
		t.accept(':')
		seconds += t.number(2, 2, 59) * unit
	}
	return sign * int64(seconds)
}

// parseTemporal returns the days or ticks that a date, time or timestamp stores.
func parseTemporal(k Kind, text string, zone *time.Location) (int64, error) {
	t := isoText{rest: text}
	var seconds, nanos, offset int64
	var hasClock, hasOffset bool
	if k != KindTime {
		seconds = t.date()
	}
	if hasClock = k == KindTime || t.accept('T') || t.accept(' ') || t.accept('t'); hasClock {
		var clock int64
		clock, nanos = t.clock()
		seconds += clock
		if hasOffset = t.rest != ""; hasOffset {
			offset = t.offset()
		}
	}
	switch {
	case t.bad || t.rest != "":
		return 0, fmt.Errorf("write a real one like %s", appendTemporal(nil, k, exampleTicks(k), nil))
	case hasOffset && !k.HasZone():
		return 0, errors.New("it has a time zone, which only timestamptz keeps")
	case k == KindDate:
		return wholeDays(seconds, nanos)
	case k.HasZone() && !hasOffset && zone != nil && zone != time.UTC:
		var err error
		if offset, err = zoneOffset(seconds, zone); err != nil && hasClock {
			return 0, err
		}
	}
	return ticks(seconds-offset, nanos, k.TicksPerSecond())
}

func exampleTicks(k Kind) int64 {
	at := time.Date(2026, time.July, 25, 10, 30, 0, 0, time.UTC).Unix()
	if k == KindDate {
		return at / secondsPerDay
	}
	return at * k.TicksPerSecond()
}

func wholeDays(seconds, nanos int64) (int64, error) {
	days := seconds / secondsPerDay
	switch {
	case seconds%secondsPerDay != 0 || nanos != 0:
		return 0, errors.New("it has a time of day")
	case days != int64(int32(days)):
		return 0, errOutOfRange
	}
	return days, nil
}

func ticks(seconds, nanos, perSecond int64) (int64, error) {
	nanosPerTick := 1e9 / perSecond
	if nanos%nanosPerTick != 0 {
		return 0, errors.New("it is finer than a microsecond")
	}
	// Past the range the sum wraps, and then no longer starts in the same second.
	n := seconds*perSecond + nanos/nanosPerTick
	second := n / perSecond
	if n%perSecond < 0 {
		second--
	}
	if second != seconds {
		return 0, errOutOfRange
	}
	return n, nil
}

// zoneOffset returns the offset in force when clocks in zone show wall, given as
// seconds from the epoch. Where clocks skipped or repeated that time, it returns
// the offset from before the change, and an error.
func zoneOffset(wall int64, zone *time.Location) (int64, error) {
	offsetAt := func(instant int64) int64 {
		_, offset := time.Unix(instant, 0).In(zone).Zone()
		return int64(offset)
	}
	before, after := offsetAt(wall-secondsPerDay), offsetAt(wall+secondsPerDay)
	if before == after {
		return before, nil
	}
	switch early, late := offsetAt(wall-before) == before, offsetAt(wall-after) == after; {
	case early && late:
		return before, fmt.Errorf("clocks in %s showed that time twice; add its offset", zone)
	case late:
		return after, nil
	case early:
		return before, nil
	}
	return before, fmt.Errorf("clocks in %s skipped that time; add its offset", zone)
}

// TimeValue returns at as a date or timestamp of kind k, cut to its resolution.
// A kind without a zone takes what calendars and clocks show in at's location.
func TimeValue(k Kind, at time.Time) (Value, error) {
	n, err := timeToTicks(k, at)
	return IntValue(k, n), err
}

func timeToTicks(k Kind, at time.Time) (int64, error) {
	seconds := at.Unix()
	if !k.HasZone() {
		_, offset := at.Zone()
		seconds += int64(offset)
	}
	if k == KindDate {
		return wholeDays(seconds-(seconds%secondsPerDay+secondsPerDay)%secondsPerDay, 0)
	}
	nanos := int64(at.Nanosecond())
	if k.TicksPerSecond() == 1e6 {
		if -1<<43 < seconds && seconds < 1<<43 { // too near to wrap, so spare the divisions that look for that
			return seconds*1e6 + nanos/1000, nil
		}
		nanos -= nanos % 1000
	}
	return ticks(seconds, nanos, k.TicksPerSecond())
}
