package maintenance_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/table"
)

type surveyCounter struct {
	catalog.Catalog
	surveys *int
}

func (c surveyCounter) Survey(ctx context.Context) (catalog.Survey, error) {
	*c.surveys++
	return c.Catalog.Survey(ctx)
}

func TestTablesOfOneRunShareASurvey(t *testing.T) {
	lake, ctx := tabletest.NewLake(t), t.Context()
	const tables = 12
	for i := range tables {
		// A tag past its age gives expiry work without waiting for the readers of a snapshot.
		each := lake.Create(fmt.Sprint("db.t", i), "id long", table.Properties(map[string]string{metadata.MaxRefAgeMs.Key: "1"}))
		each.Add("1")
		tabletest.Must(each.CreateTag(ctx, table.Ref{Name: "old"}))(t)
	}
	time.Sleep(2 * time.Millisecond)
	cat := surveyCounter{lake.Catalog, new(int)}
	tabletest.Must(maintenance.Maintain(ctx, cat, "", maintenance.MaintainOptions{}))(t)
	if *cat.surveys == 0 || *cat.surveys >= tables {
		t.Errorf("%d tables took %d surveys", tables, *cat.surveys)
	}
}

// A survey for each table would make a run's time grow with the square of their number.
func TestMaintainSurveysOnlyForFilesThatATableDoesNotReach(t *testing.T) {
	lake, ctx := tabletest.NewLake(t), t.Context()
	host := lake.Create("db.host", "id long")
	host.Add("1")
	cat := surveyCounter{lake.Catalog, new(int)}
	tabletest.Must(maintenance.Maintain(ctx, cat, "", maintenance.MaintainOptions{}))(t)
	if *cat.surveys > 0 {
		t.Errorf("a tidy table took %d surveys", *cat.surveys)
	}

	folder := tabletest.Must(host.Entry(ctx))(t).Metadata.DataLocation()
	lake.Create("db.lodger", "id long", table.Properties(map[string]string{"write.data.path": folder})).Add("2")
	report, err := maintenance.Maintain(ctx, cat, "db.host", maintenance.MaintainOptions{})
	if !errors.Is(err, maintenance.ErrPartlyMaintained) || !strings.Contains(report.Tables[0].Steps[1].Reason, "db.lodger") {
		t.Errorf("got %+v, %v; want the shared folder refused", report, err)
	}
}
