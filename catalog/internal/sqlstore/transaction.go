package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
)

// A statement is one write in a transaction.
type statement struct {
	text string
	args []any
	// oneRow makes the transaction depend on this touching exactly one row.
	oneRow bool
}

func (s statement) exec(ctx context.Context, conn *sql.Conn) (changed int64, err error) {
	result, err := conn.ExecContext(ctx, s.text, s.args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// transact is change for several statements, of which all or none take effect.
//
// It does without sql.Tx, which has no way to choose how a transaction begins, and
// gives a connection back to the pool in whatever state a failed COMMIT left it.
func (d Database) transact(ctx context.Context, statements []statement) (committed bool, err error) {
	err = d.change(ctx, func(ctx context.Context, conn *sql.Conn) error {
		_, err := conn.ExecContext(ctx, d.Begin)
		if err != nil && d.Classify(err) == Busy {
			return err
		}
		defer func() {
			if !committed {
				rollBack(ctx, conn)
			}
		}()
		if err != nil {
			return err
		}
		for _, s := range statements {
			if changed, err := s.exec(ctx, conn); err != nil || s.oneRow && changed != 1 {
				return err
			}
		}
		_, err = conn.ExecContext(ctx, "COMMIT")
		committed = err == nil
		return err
	})
	return committed, err
}

// rollBack closes the connection if it must, which also ends its transaction.
func rollBack(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn })
	}
}
