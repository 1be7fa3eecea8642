package console

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/parallel"
	"github.com/lakekit/lakekit/server/internal/access"
)

const (
	tablesPerPage = 50
	// listPatience is how long a list waits for the health of its tables.
	listPatience = 500 * time.Millisecond
)

type tablesView struct {
	Tables     []listedTable
	Pager      pager
	Namespaces int64
}

type listedTable struct {
	Name    catalog.Ident
	Problem string // why it cannot be opened

	Rows, Snapshots int64
	Updated         time.Time
	Health          *checkup // nil until it has been measured
}

func (c *console) tables(ctx context.Context, p *page) error {
	names, err := c.catalog.Tables(ctx, "")
	if err != nil {
		return err
	}
	principal, wanted := access.From(ctx), strings.ToLower(strings.TrimSpace(p.Param("q")))
	names = slices.DeleteFunc(names, func(name catalog.Ident) bool {
		return name.IsLedger() || !principal.CanRead(name.Namespace) || !strings.Contains(strings.ToLower(name.Namespace+"."+name.Table), wanted)
	})
	namespaces := map[string]bool{}
	for _, name := range names {
		namespaces[name.Namespace] = true
	}
	v := &tablesView{Namespaces: int64(len(namespaces))}
	names, v.Pager = paged(p.address, "page", names, tablesPerPage)

	patience, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	for listed, err := range parallel.MapAhead(ctx, 8, parallel.Values(names), func(name catalog.Ident) (listedTable, error) {
		listed := listedTable{Name: name}
		s, err := c.open(ctx, name.String())
		if err == nil {
			listed.Snapshots, listed.Updated, listed.Health = s.Snapshots(), s.Updated(), c.checkups.of(patience, s)
			listed.Rows, err = s.rowCount(ctx)
		}
		listed.Problem = problem(err)
		return listed, nil
	}) {
		if err != nil {
			return err
		}
		v.Tables = append(v.Tables, listed)
	}
	p.Title, p.Tables = "Tables", v
	return nil
}
