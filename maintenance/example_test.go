package maintenance_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/catalog/sqlite"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/table"
)

type Visit struct {
	Customer int64 `iceberg:"customer"`
}

func exitOn(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// newVisits returns a table with a file for each of five customers.
func newVisits(ctx context.Context) (visits *table.Table, done func()) {
	dir, err := os.MkdirTemp("", "warehouse")
	exitOn(err)
	cat, err := catalog.Open(ctx, sqlite.URI(filepath.Join(dir, "catalog.db")))
	exitOn(err)
	visits, err = table.Create(ctx, cat, "web.visits", schema.MustOf[Visit]())
	exitOn(err)
	for customer := range int64(5) {
		_, err := visits.Append(ctx, table.Rows([]Visit{{customer}}))
		exitOn(err)
	}
	return visits, func() { exitOn(errors.Join(cat.Close(), os.RemoveAll(dir))) }
}

func ExampleMaintain() {
	ctx := context.Background()
	visits, done := newVisits(ctx)
	defer done()

	report, err := maintenance.Maintain(ctx, visits.Catalog(), "web", maintenance.MaintainOptions{})
	exitOn(err)
	for _, step := range report.Tables[0].Steps {
		fmt.Printf("%s: %s\n", step.Step, step.Status)
	}
	// Output:
	// expire: not needed
	// orphans: not needed
	// compact: done
	// rewrite-manifests: not needed
}

func ExamplePlanCompaction() {
	ctx := context.Background()
	visits, done := newVisits(ctx)
	defer done()

	plan, err := maintenance.PlanCompaction(ctx, visits, maintenance.CompactOptions{})
	exitOn(err)
	report, err := plan.Run(ctx)
	exitOn(err)
	fmt.Println(plan.Files, "files became", report.AddedFiles)
	// Output: 5 files became 1
}

func ExamplePlanErasure() {
	ctx := context.Background()
	visits, done := newVisits(ctx)
	defer done()

	plan, err := maintenance.PlanErasure(ctx, visits, table.Where("customer = ?", 3), maintenance.EraseOptions{})
	exitOn(err)
	report, err := plan.Run(ctx)
	exitOn(err)
	fmt.Println("erased", report.Branches[0].Rows, "row from", report.Branches[0].Name)
	// Output: erased 1 row from main
}

func ExampleVerify() {
	ctx := context.Background()
	visits, done := newVisits(ctx)
	defer done()

	report, err := maintenance.Verify(ctx, visits, maintenance.VerifyOptions{ReadData: true})
	exitOn(err)
	fmt.Println(report.Snapshots, "snapshots,", report.RowsRead, "rows,", len(report.Faults), "faults")
	// Output: 5 snapshots, 5 rows, 0 faults
}
