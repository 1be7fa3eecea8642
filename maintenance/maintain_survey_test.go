package maintenance_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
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
