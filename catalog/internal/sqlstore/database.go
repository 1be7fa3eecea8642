package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/lakekit/lakekit/catalog"
)

// busyTimeout is how long a statement waits for other writers' locks.
const busyTimeout = 30 * time.Second

// A Fault is what a statement's error means.
type Fault int

// After any Fault but Uncertain, the statement has certainly changed nothing.
const (
	Uncertain Fault = iota
	Refused
	Busy         // it may work if it is sent again
	Duplicate    // a key, or a table that it creates, is already there
	MissingTable // an SQL table, not an Iceberg one
)

// A Database is a pool of connections, with what is particular to its kind.
type Database struct {
	*sql.DB
	// Label says which database this is, in errors. It holds no password.
	Label string
	// Classify tells what an error from the driver means.
	Classify func(error) Fault
	// Begin is the SQL that starts a transaction which will write.
	Begin string
	// File is set for an embedded database.
	File File
}

// A File is an embedded database's storage, which is made only when needed.
type File interface {
	Exists() bool
	// Paths lists the files that it may have.
	Paths() []string
	Create(ctx context.Context) error
}

var errDuplicate = errors.New("it is already there")

var createTables = [...]string{
	`CREATE TABLE IF NOT EXISTS iceberg_tables (
		catalog_name VARCHAR(255) NOT NULL,
		table_namespace VARCHAR(255) NOT NULL,
		table_name VARCHAR(255) NOT NULL,
		metadata_location VARCHAR(1000),
		previous_metadata_location VARCHAR(1000),
		iceberg_type VARCHAR(5),
		PRIMARY KEY (catalog_name, table_namespace, table_name))`,
	`CREATE TABLE IF NOT EXISTS iceberg_namespace_properties (
		catalog_name VARCHAR(255) NOT NULL,
		namespace VARCHAR(255) NOT NULL,
		property_key VARCHAR(255) NOT NULL,
		property_value VARCHAR(1000),
		PRIMARY KEY (catalog_name, namespace, property_key))`,
}

// creating runs a change, and sets up the catalog if the change finds none. So a
// user who may not create SQL tables can work with those that exist.
func (d Database) creating(ctx context.Context, change func() error) error {
	if err := change(); !errors.Is(err, catalog.ErrNoCatalog) {
		return err
	}
	if d.File != nil {
		if err := d.whileBusy(ctx, func() error { return d.File.Create(ctx) }); err != nil {
			return fmt.Errorf("%w: create %s: %w", catalog.ErrNotApplied, d.Label, err)
		}
	}
	for _, create := range createTables {
		// PostgreSQL reports a duplicate when two processes do this at once.
		if _, err := d.exec(ctx, create); err != nil && !errors.Is(err, errDuplicate) {
			return err
		}
	}
	return change()
}

func (d Database) whileBusy(ctx context.Context, try func() error) error {
	deadline := time.Now().Add(busyTimeout)
	for {
		err := try()
		if err == nil || d.Classify(err) != Busy || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("%w while waiting for a lock: %w", ctx.Err(), err)
		}
	}
}

// run gives a statement a connection of its own, so that a failure to connect is
// told from a lost reply, and database/sql resends nothing by itself.
func (d Database) run(ctx context.Context, statement func(context.Context, *sql.Conn) error) (Fault, error) {
	if d.File != nil && !d.File.Exists() {
		return MissingTable, fmt.Errorf("%w in %s", catalog.ErrNoCatalog, d.Label)
	}
	statementCtx := ctx
	if d.File != nil {
		// It is over in a moment, and interrupting it would hide its outcome.
		statementCtx = context.WithoutCancel(ctx)
	}
	sent := false
	err := d.whileBusy(ctx, func() error {
		conn, err := d.Conn(ctx)
		if sent = err == nil; !sent {
			return err
		}
		defer conn.Close()
		return statement(statementCtx, conn)
	})
	if err == nil {
		return Refused, nil
	}
	fault := d.Classify(err)
	switch {
	case !sent:
		fault = Refused
	case fault == MissingTable:
		return fault, fmt.Errorf("%w in %s", catalog.ErrNoCatalog, d.Label)
	case fault == Duplicate:
		err = errDuplicate
	}
	return fault, fmt.Errorf("%s: %w", d.Label, err)
}

// change runs something that writes. Its errors match either catalog.ErrUnknown or
// catalog.ErrNotApplied.
func (d Database) change(ctx context.Context, write func(context.Context, *sql.Conn) error) error {
	switch fault, err := d.run(ctx, write); {
	case err == nil:
		return nil
	case fault == Uncertain:
		return fmt.Errorf("%w: %w", catalog.ErrUnknown, err)
	default:
		return fmt.Errorf("%w: %w", catalog.ErrNotApplied, err)
	}
}

// exec is change for one statement. It returns how many rows that touched.
func (d Database) exec(ctx context.Context, text string, args ...any) (changed int64, err error) {
	err = d.change(ctx, func(ctx context.Context, conn *sql.Conn) (err error) {
		changed, err = statement{text: text, args: args}.exec(ctx, conn)
		return err
	})
	return changed, err
}

// A record is a row by column name. A null is empty.
type record map[string]string

func (d Database) query(ctx context.Context, statement string, args ...any) (columns []string, records []record, err error) {
	_, err = d.run(ctx, func(ctx context.Context, conn *sql.Conn) error {
		records = nil
		rows, err := conn.QueryContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		defer rows.Close()
		if columns, err = rows.Columns(); err != nil {
			return err
		}
		values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		for rows.Next() {
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			r := make(record, len(columns))
			for i, column := range columns {
				r[column] = values[i].String
			}
			records = append(records, r)
		}
		return rows.Err()
	})
	return columns, records, err
}

// list is query for statements to which a missing catalog is an empty one.
func (d Database) list(ctx context.Context, statement string, args ...any) ([]record, error) {
	_, records, err := d.query(ctx, statement, args...)
	if errors.Is(err, catalog.ErrNoCatalog) {
		return nil, nil
	}
	return records, err
}
