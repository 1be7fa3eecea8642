package simulation

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

// alter changes the layout under the other clients, which go on calling the second
// column "value". The model keeps the layout among its properties.
type alter struct {
	name string // new to the table: the second column takes it
	spec string
	rows []row // appended in the new layout, if any
}

func alterTable(c *client) {
	op := alter{name: "v " + c.newRows()[0].Key, spec: []string{"", "bucket(2, key)", "truncate(2, key)", "bucket(3, key)"}[c.rand.IntN(4)]}
	if c.rand.IntN(2) == 0 {
		c.do(alterAlone{op})
		return
	}
	op.rows = c.newRows()
	c.do(op)
}

// alterAlone is an alter without rows.
type alterAlone struct{ alter }

func (alterAlone) leavesNoSnapshot() {}

func (op alter) run(ctx context.Context, s *session) (reply, error) {
	return transactIn(ctx, s, func(tx *table.Tx) error {
		return errors.Join(
			tx.Alter(ctx, table.RenameColumn("#2", `"`+op.name+`"`), table.AddColumn(`"after `+op.name+`"`, schema.Int), table.SetPartitioning(op.spec)),
			tx.Append(ctx, table.Rows(op.rows)))
	})
}

// mayConflict tells that a rival can take the field ID that the rows were written with,
// or the name that an edit used.
func mayConflict(op operation, err error) bool {
	_, withRows := op.(alter)
	return withRows && errors.Is(err, catalog.ErrConflict) || errors.Is(err, errRenamed)
}

func (op alter) apply(m *model) string {
	m.properties["second column"], m.properties["column after "+op.name] = op.name, "int"
	m.properties["spec"] = op.spec
	m.add(op.rows)
	return ""
}

// observeLayout notes in the model what alter has changed.
func (m *model) observeLayout(meta *metadata.Table) {
	s := meta.Schema()
	if s.NumFields() == 2 {
		return
	}
	m.properties["second column"] = s.Field(1).Name
	for _, f := range s.Fields()[2:] {
		m.properties["column "+f.Name] = fmt.Sprint(f.Type)
	}
	m.properties["spec"], _, _ = strings.Cut(partition.FormatSpec(meta.Spec(), s), " as ")
}
