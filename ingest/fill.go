package ingest

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/schema"
)

// A fill gives a column one value in all the rows of a file.
type fill struct {
	column, text string
	// by says where the value comes from, for errors.
	by string
	// declared is the type of a new column, or nil to infer it from the text.
	declared schema.Type
	// at is set, in place of text, for the time of the load.
	at time.Time
}

// filling is what the files of an input share in filling columns.
type filling struct {
	pattern *namePattern
	began   time.Time
	// err is a fault in the options, which every read reports.
	err error
}

func newFilling(o Options) *filling {
	f := &filling{began: time.Now().Truncate(time.Microsecond)}
	columns := append(slices.Sorted(maps.Keys(o.Set)), o.FileColumn, o.TimeColumn)
	if o.FromName != "" {
		if f.pattern, f.err = parseNamePattern(o.FromName); f.err != nil {
			return f
		}
		columns = append(columns, f.pattern.columns...)
	}
	for i, name := range columns {
		if value, set := o.Set[name]; set && value == "" { // as an unset shell variable leaves it
			f.err = fmt.Errorf("column %q is set to nothing; give it a value, or leave it out", name)
		}
		if name != "" && slices.ContainsFunc(columns[:i], func(other string) bool { return strings.EqualFold(name, other) }) {
			f.err = fmt.Errorf("column %q is filled twice", name)
		}
	}
	return f
}

// CheckFills reports a fault in Set, FromName, FileColumn or TimeColumn, which
// would otherwise show when the first file is read.
func (o Options) CheckFills() error { return newFilling(o).err }

func (s *source) fills() (fills []fill, err error) {
	o, location := s.options, filepath.ToSlash(withoutSecrets(s.location))
	if s.filling.err != nil {
		return nil, s.filling.err
	}
	for _, name := range slices.Sorted(maps.Keys(o.Set)) {
		fills = append(fills, fill{column: name, text: o.Set[name], by: "the load sets it to"})
	}
	if pattern := s.filling.pattern; pattern != nil {
		if s.location == "-" {
			return nil, errors.New("it has no name to take values from")
		}
		values, err := pattern.values(location)
		if err != nil {
			return nil, err
		}
		for i, name := range pattern.columns {
			fills = append(fills, fill{column: name, text: values[i], by: "the file's name says"})
		}
	}
	if o.FileColumn != "" {
		name := s.nameInFolder
		if name == "" {
			name = path.Base(location)
		}
		fills = append(fills, fill{column: o.FileColumn, text: name, by: "it is to hold the file's name,", declared: schema.String})
	}
	if o.TimeColumn != "" {
		fills = append(fills, fill{column: o.TimeColumn, at: s.filling.began, by: "it is to hold the time of the load,", declared: schema.Timestamptz})
	}
	return fills, nil
}

// textFor returns the value as a column of type t takes it.
func (f fill) textFor(t schema.Type, zone *time.Location) string {
	if zone == nil {
		zone = time.UTC
	}
	switch k := schema.KindOf(t); {
	case f.at.IsZero():
		return f.text
	case k == schema.KindDate:
		return f.at.In(zone).Format(time.DateOnly)
	case k.IsTimestamp() && !k.HasZone():
		return f.at.In(zone).Format("2006-01-02T15:04:05.999999")
	}
	return f.at.UTC().Format(time.RFC3339Nano)
}

// filledFile is a file with the columns that its fills add.
type filledFile struct {
	file
	fills []fill
}

// filled has use see the file with its fills.
func (s *source) filled(use func(file) error) (func(file) error, error) {
	fills, err := s.fills()
	if len(fills) == 0 {
		return use, err
	}
	return func(f file) error { return use(&filledFile{f, fills}) }, nil
}

// identify leaves out the time of the load, or no rerun would be a repeat.
func (f *filledFile) identify(w io.Writer) error {
	for _, fill := range f.fills {
		if _, err := fmt.Fprintf(w, "fill %q %q\n", fill.column, fill.text); err != nil {
			return err
		}
	}
	return f.file.identify(w)
}
