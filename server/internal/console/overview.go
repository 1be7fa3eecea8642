package console

import (
	"context"
	"errors"

	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/table"
)

const settingsPerPage = 50

type overviewView struct {
	Rows            int64
	Health          *checkup
	Growth          *growthChart
	Partition, Sort string
	Checks          []table.Check

	Writers                       []table.WriterRecord
	Properties                    []setting
	WritersPager, PropertiesPager pager
}

func (c *console) overview(ctx context.Context, p *page) error {
	s, meta := p.Table, p.Table.Metadata
	v := &overviewView{
		Health:    c.checkups.of(ctx, s),
		Partition: partition.FormatSpec(meta.Spec(), meta.Schema()), Sort: partition.FormatOrder(meta.SortOrder(), meta.Schema()),
	}
	p.Title, p.Overview = "Overview", v
	v.Properties, v.PropertiesPager = paged(p.address, "properties", settings(meta.Properties), settingsPerPage)

	// What can be read of a damaged table is still shown.
	var rowsErr, growthErr, checksErr error
	v.Rows, rowsErr = s.rowCount(ctx)
	v.Growth, growthErr = s.growth(ctx)
	v.Checks, checksErr = s.handle.Checks(ctx)
	writers, writersErr := s.handle.Writers(ctx)
	v.Writers, v.WritersPager = paged(p.address, "writers", writers, settingsPerPage)
	return errors.Join(rowsErr, growthErr, checksErr, writersErr)
}
