package ingest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// A BadRow is a row of the table that [Load] names as its Quarantine.
type BadRow struct {
	File string `iceberg:"file"`
	// Line is where the row starts, from 1. In Parquet it is the row's number.
	Line int64 `iceberg:"line"`
	// Raw is the row as the file has it, or for Parquet in JSON.
	Raw    string `iceberg:"raw"`
	Reason string `iceberg:"reason"`
	// Target is the table that the row was meant for.
	Target string `iceberg:"target"`
	// RawBytes is nil unless the row is not UTF-8, so that Raw cannot be exact.
	RawBytes *[]byte `iceberg:"raw_bytes"`
	// FileID stands for the target, the load and the file's content, wherever it lies.
	// With Position, which grows through the file, it is the row's key.
	FileID   string `iceberg:"file_id"`
	Position int64  `iceberg:"position"`
}

var badRowKey = []string{"file_id", "position"}

// openQuarantine returns nil if the table is missing. It refuses one that could not
// take bad rows before any row is read.
func (l *loading) openQuarantine(ctx context.Context) (*table.Table, error) {
	own, err := catalog.ParseIdent(l.Quarantine)
	if err != nil {
		return nil, err
	}
	if target, _ := catalog.ParseIdent(l.name); target.String() == own.String() {
		return nil, errors.New("it is the table being loaded; name another")
	}
	// The load's batch, branch and labels are about its own table.
	opts := slices.DeleteFunc(slices.Clone(l.opts), func(o table.Option) bool {
		_, ofWrite := o.(table.WriteOption)
		return ofWrite
	})
	t, err := table.Open(ctx, l.cat, l.Quarantine, opts...)
	if catalog.IsMissing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entry, err := t.Entry(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := schema.NewEncoder[BadRow](entry.Metadata.Schema()); err != nil {
		return nil, fmt.Errorf("it lacks the columns for bad rows; name a table that does not exist yet: %w", err)
	}
	return t, nil
}

// commitBadRows adds the rows that t lacks. An upsert does just that, even beside
// another load of the same file.
func (l *loading) commitBadRows(ctx context.Context, t *table.Table, q *quarantine, load string) (err error) {
	if t == nil {
		if _, err = table.Create(ctx, l.cat, l.Quarantine, schema.MustOf[BadRow](), table.Key(badRowKey...), table.IfNotExists()); err != nil {
			return err
		}
		if t, err = l.openQuarantine(ctx); t == nil {
			return errors.Join(err, catalog.ErrNoTable)
		}
	}
	if _, bad := q.count(); bad == 0 {
		return nil
	}
	// An upsert that is being loaded still holds its own rows.
	t = t.With(table.MemoryBudget(t.MemoryBudget()/2), table.OnProgress(nil))
	_, err = t.Upsert(ctx, table.Seq2(q.badRows(l.name, load)), table.Merge{Key: badRowKey})
	return err
}

// inQuarantine does not wrap err, which would pass for the outcome of the load itself.
func (l *loading) inQuarantine(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("nothing was loaded: quarantine table %s: %s", l.Quarantine, err.Error())
}

// badRows takes what sets the load apart from others of the same content, if anything does.
func (q *quarantine) badRows(target, load string) iter.Seq2[BadRow, error] {
	return func(yield func(BadRow, error) bool) {
		next, err := q.spool.rewind()
		times := map[string]int{} // a load may name one file twice
		for _, s := range q.files {
			if s.bad == 0 {
				continue
			}
			identity := fmt.Sprintf("%q %q %q %x", target, load, s.source.role(), s.digest.Bytes())
			times[identity]++
			id := fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprint(identity, " ", times[identity])).Bytes())
			for range s.bad {
				var r spooled
				if err == nil {
					r, err = next()
				}
				row := BadRow{
					File: asText(withoutSecrets(s.source.name())), Line: r.Line, Raw: asText(r.Raw), Reason: asText(r.Reason),
					Target: target, FileID: id, Position: r.Position,
				}
				if !utf8.ValidString(r.Raw) {
					row.RawBytes = new([]byte(r.Raw))
				}
				if !yield(row, err) || err != nil {
					return
				}
			}
		}
	}
}

func asText(s string) string { return strings.ToValidUTF8(s, "\ufffd") }

// role is what tells a file from a copy that is loaded as well: its path in a [Folder],
// and the values that it is given. A rerun may find it elsewhere, under another name.
func (s *source) role() string {
	var role strings.Builder
	role.WriteString(s.nameInFolder)
	fills, _ := s.fills() // the file has been read with them
	for _, f := range fills {
		if f.declared == nil {
			fmt.Fprintf(&role, " %q=%q", f.column, f.text)
		}
	}
	return role.String()
}
