package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lakekit/lakekit/table"
)

// pointAt returns the zero Point, which is the present, for a flag that was not given.
func pointAt(when textFlag) table.Point {
	if when == "" {
		return table.Point{}
	}
	return table.At(string(when))
}

// ageFlag is a length of time that is more than none.
type ageFlag time.Duration

func (f *ageFlag) Type() string   { return "AGE" }
func (f *ageFlag) String() string { return "" }

func (f *ageFlag) Set(text string) error {
	d, err := table.ParseDuration(text)
	if *f = ageFlag(d); err == nil && d == 0 {
		return errors.New("it must be more than none")
	}
	return err
}

// ageText spells milliseconds as [ageFlag] reads them.
func ageText(ms int64) string {
	const day = 24 * 60 * 60 * 1000
	rest := (time.Duration(ms%day) * time.Millisecond).String()
	rest = strings.Replace(strings.Replace(rest, "m0s", "m", 1), "h0m", "h", 1)
	return when(ms >= day, fmt.Sprint(ms/day, "d")) + when(ms%day > 0, rest)
}

// zoneFlag holds nil until it is set.
type zoneFlag struct{ location *time.Location }

func (f *zoneFlag) Type() string { return "ZONE" }

func (f *zoneFlag) String() string { return "" }

func (f *zoneFlag) Set(text string) (err error) {
	if f.location, err = time.LoadLocation(text); err != nil {
		return errors.New("name a zone such as Europe/Oslo, UTC or Local")
	}
	return nil
}
