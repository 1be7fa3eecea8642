package table

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
)

type createSettings struct {
	partition, sort string
	key             []string
	formatVersion   int
	properties      map[string]string
	ifNotExists     bool
}

// PartitionBy partitions a new table, as in "day(at), bucket(16, id)". Filters
// name the columns, never the partitions.
func PartitionBy(spec string) Option {
	return optionFunc(func(s *settings) { s.create.partition = spec })
}

// SortBy gives a new table a sort order, as in "city, at desc".
func SortBy(order string) Option { return optionFunc(func(s *settings) { s.create.sort = order }) }

// Key names the columns that identify a row of a new table. They become required.
func Key(columns ...string) Option { return optionFunc(func(s *settings) { s.create.key = columns }) }

// FormatVersion sets the Iceberg format version of a new table. The default is 2.
func FormatVersion(version int) Option {
	return optionFunc(func(s *settings) { s.create.formatVersion = version })
}

// Properties adds to the properties of a new table.
func Properties(properties map[string]string) Option {
	return optionFunc(func(s *settings) {
		if s.create.properties == nil {
			s.create.properties = map[string]string{}
		}
		maps.Copy(s.create.properties, properties)
	})
}

// IfNotExists makes [Create] open a table that already exists, as it is.
func IfNotExists() Option { return optionFunc(func(s *settings) { s.create.ifNotExists = true }) }

// Create makes the table called name, which is "namespace.table", and its
// namespace if that is missing.
func Create(ctx context.Context, cat catalog.Catalog, name string, s *schema.Schema, opts ...Option) (*Table, error) {
	t, _, err := CreateWith(ctx, cat, name, s, nil, opts...)
	return t, err
}

// CreateWith makes a table and appends its first rows in one commit, so that a
// failed load leaves no table. With [IfNotExists] it appends to a table that
// exists. If another process creates the table while the rows are being written,
// it fails with [catalog.ErrTableExists] and can be run again.
func CreateWith(ctx context.Context, cat catalog.Catalog, name string, s *schema.Schema, rows Source, opts ...Option) (*Table, Commit, error) {
	if rows == nil {
		return CreateTx(ctx, cat, name, s, nil, opts...)
	}
	return CreateTx(ctx, cat, name, s, func(tx *Tx) error { return tx.Append(ctx, rows) }, opts...)
}

// CreateTx is [CreateWith] for any first changes, such as an upsert. It calls do at
// most once, as [Table.Transact] does.
func CreateTx(ctx context.Context, cat catalog.Catalog, name string, s *schema.Schema, do func(tx *Tx) error, opts ...Option) (*Table, Commit, error) {
	settings := newSettings(opts)
	staged, err := settings.create.stage(ctx, cat, name, s)
	if err == nil {
		t := newTable(cat, staged, settings)
		var commit Commit
		if commit, err = t.createFrom(ctx, staged, do); err == nil {
			return t, commit, nil
		}
		if do != nil { // its rows are spent
			return nil, Commit{}, err
		}
	}
	if !settings.create.ifNotExists || !errors.Is(err, catalog.ErrTableExists) {
		return nil, Commit{}, err
	}
	t, err := Open(ctx, cat, name, opts...)
	if err != nil || do == nil {
		return t, Commit{}, err
	}
	commit, err := t.transact(ctx, nil, do)
	if err != nil {
		return nil, Commit{}, err
	}
	return t, commit, nil
}

func (t *Table) createFrom(ctx context.Context, staged *catalog.Entry, do func(tx *Tx) error) (Commit, error) {
	if err := snapshot.CheckWritable(staged.Metadata); err != nil {
		return Commit{}, t.named(err)
	}
	if do == nil {
		do = func(*Tx) error { return nil }
	}
	return t.transactOn(ctx, staged, nil, do)
}

func (c createSettings) stage(ctx context.Context, cat catalog.Catalog, name string, s *schema.Schema) (*catalog.Entry, error) {
	ident, err := catalog.ParseIdent(name)
	if err != nil {
		return nil, err
	}
	// Look first: the definition may no longer fit a table that has evolved.
	if _, err := cat.Load(ctx, ident); err == nil {
		return nil, fmt.Errorf("%w: %s", catalog.ErrTableExists, ident)
	}
	definition, err := c.definition(s)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", ident, err)
	}
	return cat.Stage(ctx, ident, definition)
}

func (c createSettings) definition(s *schema.Schema) (metadata.Definition, error) {
	d := metadata.Definition{Schema: s, Properties: c.properties, FormatVersion: c.formatVersion}
	err := schema.Validate(s)
	if err == nil && len(c.key) > 0 {
		d.Schema, err = schema.WithKey(s, c.key...)
	}
	if err == nil && c.partition != "" {
		d.Spec, err = partition.ParseSpec(c.partition, d.Schema)
	}
	if err == nil && c.sort != "" {
		d.SortOrder, err = partition.ParseOrder(c.sort, d.Schema)
	}
	return d, err
}
