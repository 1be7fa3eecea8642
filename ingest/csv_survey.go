package ingest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/schema"
)

var errLateInPipe = errors.New("its spelling shows too late for a pipe, which is read only once")

// speller decides how the columns of a CSV file are spelled. A clean file is read
// once. The first value whose reading matters brings on a survey of every row.
type speller struct {
	file      *csvFile
	header    header
	positions []int
	columns   []spelledColumn
	survey    func() ([]spelling, error)
	// early is set if the survey came before any row was read.
	early bool
	// spool holds the rest of a pipe that had to be surveyed.
	spool *os.File
}

type spelledColumn struct {
	notation *notation
	// wary is set where even a plain 1.234 may have a thousands mark.
	wary bool
}

// newSpeller surveys at once if the head of the file shows that it must.
func (f *csvFile) newSpeller(ctx context.Context, h header, s *schema.Schema, positions []int) (*speller, error) {
	sp, fields := &speller{file: f, header: h, positions: positions}, rowFields(s)
	sp.survey = sync.OnceValues(func() ([]spelling, error) { return sp.decide(ctx) })
	for _, position := range positions {
		k := schema.KindOf(fields[position].Type)
		n, whole := notationOf(k), k == schema.KindInt || k == schema.KindLong
		sp.columns = append(sp.columns, spelledColumn{n, n == numbers && (f.delimiter == ';' || whole && f.delimiter != ',')})
	}
	if sp.early = slices.ContainsFunc(h.sample, sp.needsSurvey); !sp.early {
		return sp, nil
	}
	if f.reopen == nil {
		if err := sp.spoolPipe(); err != nil {
			return sp, err
		}
	}
	_, err := sp.survey()
	return sp, err
}

func (sp *speller) needsSurvey(row sampled) bool {
	var v readings
	for i, c := range sp.columns {
		if _, given := c.notation.given(sp.file.options); given || c.notation == nil || len(row.texts) != sp.header.width {
			continue
		}
		text := row.texts[sp.header.fieldOf(i)]
		if v.read(c.notation, text); v.disputed() && (!isPlainNumber(text) || c.wary && v.twoWays()) {
			return true
		}
	}
	return false
}

func (sp *speller) spoolPipe() (err error) {
	if sp.spool, err = os.CreateTemp("", "lakekit-input-*"); err != nil {
		return err
	}
	size, err := io.Copy(sp.spool, sp.file.text)
	sp.file.text = bufio.NewReader(io.NewSectionReader(sp.spool, 0, size))
	return err
}

func (sp *speller) close() {
	if sp.spool != nil {
		_ = sp.spool.Close() // its bytes are no longer needed
		_ = os.Remove(sp.spool.Name())
	}
}

// hasten returns row, ready for a first try at a chunk: a column that may well be
// clean keeps the bare parser.
func (sp *speller) hasten(row *builder) *builder { return sp.attach(row, sp.early) }

// prepare returns row, ready for any spelling.
func (sp *speller) prepare(row *builder) *builder { return sp.attach(row, true) }

func (sp *speller) attach(row *builder, all bool) *builder {
	for i, c := range sp.columns {
		given, isGiven := c.notation.given(sp.file.options)
		if c.notation == nil || !all && !c.wary && !isGiven {
			continue
		}
		b := row.children[sp.positions[i]]
		plain, decided := b.parse, isGiven || sp.early
		spelled := respelling(plain, c.notation, decided || c.wary, func() (spelling, error) {
			if isGiven {
				return given, nil
			}
			found, err := sp.survey()
			if errors.Is(err, errLateInPipe) {
				err = fmt.Errorf("%w: %w", c.notation.ambiguous, err)
			}
			if err != nil {
				return spelling{}, err
			}
			return found[i], nil
		})
		if b.parse = spelled; decided {
			continue
		}
		b.parse = func(dst []byte, text string) ([]byte, error) {
			if !c.wary || !mayBeGrouped(text) {
				if extended, err := plain(dst, text); err == nil {
					return extended, nil
				}
			}
			return spelled(dst, text)
		}
	}
	return row
}

// decide reads the whole file, apart from the reading of its rows.
func (sp *speller) decide(ctx context.Context) ([]spelling, error) {
	all := make([]evidence, len(sp.columns))
	gather := func(f *csvFile) error {
		for found, err := range parallel.Map(ctx, f.chunks(sp.header, chunkCells), sp.examine) {
			if err != nil {
				return err
			}
			for i := range all {
				all[i].add(found[i])
			}
		}
		return nil
	}
	var err error
	switch {
	case sp.spool != nil:
		err = gather(&csvFile{text: bufio.NewReader(io.NewSectionReader(sp.spool, 0, 1<<62)), delimiter: sp.file.delimiter})
	case sp.file.reopen == nil:
		err = errLateInPipe
	default:
		err = sp.file.reread(ctx, sp.header, gather)
	}
	if err != nil {
		return nil, surveyError{err}
	}
	return sp.spellings(all)
}

// surveyError is shared by the chunks that are being read, so it hides any [*Error],
// whose place they would all fill in.
type surveyError struct{ cause error }

func (e surveyError) Error() string {
	if fault, ok := errors.AsType[*Error](e.cause); ok {
		return fmt.Sprintf("on line %d, %v", fault.Line, fault.Err)
	}
	return e.cause.Error()
}

func (e surveyError) Unwrap() []error { return []error{ErrAmbiguous, placed(e.cause).Err} }

func (sp *speller) spellings(all []evidence) ([]spelling, error) {
	var ofNumbers []evidence
	for i, c := range sp.columns {
		if c.notation == numbers {
			ofNumbers = append(ofNumbers, all[i])
		}
	}
	found, likely := make([]spelling, len(all)), map[bool]bool{false: commasLikely(ofNumbers, false), true: commasLikely(ofNumbers, true)}
	for i, c := range sp.columns {
		found[i] = all[i].spelling(likely[c.wary])
		// Such a value may have been passed on already, as it stood.
		if e := all[i]; !sp.early && !found[i].trustPlain && (e.plain != "" && !c.wary || c.notation == numbers && e.only[0] > 0) {
			return nil, fmt.Errorf("%w: %q has decimal points, and decimal commas come further down", ErrDecimalMark, sp.header.names[i])
		}
	}
	return found, nil
}

// examine passes over malformed rows, which the reading of rows reports.
func (sp *speller) examine(c chunk) ([]evidence, error) {
	defer c.recycle()
	found := make([]evidence, len(sp.columns))
	var v readings
	for cells := range wellFormed(c, sp.file.delimiter, sp.header.width) {
		for i, column := range sp.columns {
			if n := column.notation; n == numbers || n == dates {
				text := strings.TrimSpace(cells[sp.header.fieldOf(i)].text)
				v.read(n, text)
				found[i].note(&v, text)
			}
		}
	}
	return found, nil
}
