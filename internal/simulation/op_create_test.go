package simulation

import (
	"context"
	"errors"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// create makes the table with its first rows.
type create struct {
	rows    []row
	options []table.Option
}

func tableOptions(properties map[string]string) []table.Option {
	return []table.Option{table.Key("key"), table.Properties(map[string]string{
		// Equal limits leave the pauses no jitter, which a seed could not repeat.
		metadata.CommitMinWaitMs.Key: "10",
		metadata.CommitMaxWaitMs.Key: "10",
	}), table.Properties(properties)}
}

func (op create) run(ctx context.Context, s *session) (reply, error) {
	_, commit, err := table.CreateWith(ctx, s.Catalog, tableName, schema.MustOf[row](), table.Rows(op.rows), op.options...)
	if errors.Is(err, catalog.ErrTableExists) {
		return reply{answer: "exists"}, nil
	}
	return reply{snapshot: commit.SnapshotID}, err
}

func (op create) apply(m *model) string {
	if len(m.branches) > 0 {
		return "exists"
	}
	m.branches[metadata.Main] = branch{rows{}.with(op.rows), map[string]position{}}
	return ""
}
