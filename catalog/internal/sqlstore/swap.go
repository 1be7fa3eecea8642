package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/catalog"
)

func (s *store) Swap(ctx context.Context, name catalog.Ident, from, to string) (bool, error) {
	return s.SwapAll(ctx, []catalog.Move{{Name: name, From: from, To: to}})
}

func (s *store) SwapAll(ctx context.Context, moves []catalog.Move) (swapped bool, err error) {
	// With rows locked in one order, no two transactions wait for each other.
	moves = slices.SortedFunc(slices.Values(moves), func(a, b catalog.Move) int { return compareNames(a.Name, b.Name) })
	if !slices.ContainsFunc(moves, func(m catalog.Move) bool { return m.From == "" }) {
		return s.move(ctx, moves, false)
	}
	err = s.db.creating(ctx, func() error {
		columns, _, err := s.db.query(ctx, `SELECT * FROM iceberg_tables WHERE 1 = 0`)
		typed := slices.Contains(columns, typeColumn)
		if err == nil && !typed && slices.ContainsFunc(moves, func(m catalog.Move) bool { return m.View }) {
			err = fmt.Errorf("%w: iceberg_tables in %s has no column iceberg_type; once every engine that uses it can tell "+
				"views from tables, run: ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)", catalog.ErrViewsUnsupported, s.db.Label)
		}
		if err != nil {
			return fmt.Errorf("%w: %w", catalog.ErrNotApplied, err)
		}
		swapped, err = s.move(ctx, moves, typed)
		return err
	})
	if errors.Is(err, errDuplicate) {
		return false, nil
	}
	return swapped, err
}

// move needs to know whether rows have a type only if it inserts one.
func (s *store) move(ctx context.Context, moves []catalog.Move, typed bool) (bool, error) {
	statements := make([]statement, len(moves))
	for i, m := range moves {
		statements[i] = s.statementFor(m, typed)
	}
	if len(moves) > 1 {
		return s.db.transact(ctx, statements)
	}
	changed, err := s.db.exec(ctx, statements[0].text, statements[0].args...)
	if changed > 1 {
		return false, fmt.Errorf("%s has %d rows for table %s: its primary key is missing", s.db.Label, changed, moves[0].Name)
	}
	return changed == 1, err
}

func (s *store) statementFor(m catalog.Move, typed bool) statement {
	const insert = `INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location`
	const whereAt = whereName + ` AND metadata_location = $4`
	with := func(text string, args ...any) statement {
		return statement{text: text, args: append([]any{s.catalog, m.Name.Namespace, m.Name.Table}, args...), oneRow: true}
	}
	switch {
	case m.From == m.To: // an update that changes nothing locks the row in every database
		return with(`UPDATE iceberg_tables SET metadata_location = metadata_location`+whereAt, m.From)
	case m.From != "":
		return with(`UPDATE iceberg_tables SET metadata_location = $5, previous_metadata_location = $4`+whereAt, m.From, m.To)
	case !typed:
		return with(insert+`) VALUES ($1, $2, $3, $4)`, m.To)
	case m.View:
		return with(insert+`, iceberg_type) VALUES ($1, $2, $3, $4, 'VIEW')`, m.To)
	}
	return with(insert+`, iceberg_type) VALUES ($1, $2, $3, $4, 'TABLE')`, m.To)
}
