package maintenance_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/lakekit/lakekit/internal/deletetest"
	"github.com/lakekit/lakekit/internal/faults"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/maintenance"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
	"github.com/lakekit/lakekit/table"
)

var eraseHistories = flag.Uint64("erase-histories", 12, "how many random histories to erase from")

// eraseHistory makes random commits, of which the first has the value.
func eraseHistory(tb tabletest.Table, r *rand.Rand, version int, partitioned bool) {
	t, ctx, id := tb.T, tb.T.Context(), 10
	who := func() string { return []string{"ann", "bob", "cat", erasedValue}[r.IntN(4)] }
	tb.Add("1|ann", "2|bob", erasedRow)
	tabletest.Must(tb.CreateBranch(ctx, table.Ref{Name: "work"}))(t)
	for range 10 {
		branch := []string{"main", "main", "work"}[r.IntN(3)]
		switch r.IntN(8) {
		case 0:
			tabletest.Must(tb.Delete(ctx, table.Where("id = ? or id = ?", r.IntN(id), r.IntN(id)), table.OnBranch(branch)))(t)
		case 1:
			tabletest.Must(tb.Delete(ctx, table.Where("who = ?", who()), table.OnBranch(branch)))(t)
		case 2:
			tabletest.Must(tabletest.Must(maintenance.PlanCompaction(ctx, tb.Table, maintenance.CompactOptions{Branch: branch}))(t).Run(ctx))(t)
		case 3:
			if !partitioned {
				eraseByKeys(tb, who(), who())
			}
		case 4:
			if !partitioned && version == 2 {
				eraseFirstRows(tb)
			}
		default:
			rows := make([]string, 4)
			for i := range rows {
				rows[i], id = fmt.Sprint(id, "|", who()), id+1
			}
			tabletest.Must(tb.Append(ctx, tabletest.TextRows(rows...), table.OnBranch(branch)))(t)
		}
	}
}

// eraseFirstRows deletes the first row of each file, in one delete file.
func eraseFirstRows(tb tabletest.Table) {
	t, ctx, positions := tb.T, tb.T.Context(), map[string][]int64{}
	entry := tabletest.Must(tb.Entry(ctx))(t)
	head := tabletest.Must(entry.Metadata.Head(metadata.Main))(t)
	for _, task := range tabletest.Must(snapshot.PlanScan(ctx, entry.Files, entry.Metadata, head, nil))(t).Tasks {
		positions[task.Path] = []int64{0}
	}
	if len(positions) > 0 {
		file := tabletest.Must(deletetest.Positions(ctx, entry, deletetest.Scope{}, positions))(t)
		tabletest.Must(0, deletetest.Commit(ctx, tb.Catalog(), entry, file))(t)
	}
}

func TestErasureBesideAWriterChangesNoOtherRow(t *testing.T) {
	for seed := range *eraseHistories {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { eraseBesideAWriter(t, seed) }) })
	}
}

func eraseBesideAWriter(t *testing.T, seed uint64) {
	ctx, world := t.Context(), &faults.World{Files: new(storagetest.Memory), Seed: seed}
	version, partitioned := 2+int(seed%2), seed%3 == 0
	open := func(process string) tabletest.Table {
		options := []table.Option{table.FormatVersion(version), table.IfNotExists()}
		if partitioned {
			options = append(options, table.PartitionBy("who"))
		}
		cat := tabletest.Must(world.Start(ctx, process))(t).Catalog
		return tabletest.Table{T: t, Table: tabletest.Must(table.Create(ctx, cat, "a.t", tabletest.Must(schema.Parse(eraseColumns))(t), options...))(t)}
	}
	tb, rival := open("eraser"), open("rival")
	eraseHistory(tb, rand.New(rand.NewPCG(seed, 0)), version, partitioned)
	others := func(branch string) []string {
		return slices.DeleteFunc(tb.Rows(table.At(branch)), func(row string) bool { return strings.HasSuffix(row, erasedValue) })
	}
	main, work := slices.DeleteFunc(others("main"), func(row string) bool { return row == "2|bob" }), others("work")

	var writing sync.WaitGroup
	var rivalErr error
	writing.Go(func() {
		for i := 0; i < 6 && rivalErr == nil; i++ {
			row := fmt.Sprint(1000+i, "|eve")
			if _, rivalErr = rival.Append(ctx, tabletest.TextRows(row)); i == int(seed%6) && rivalErr == nil {
				_, rivalErr = rival.Delete(ctx, table.Where("id = 2"))
			}
			main = append(main, row)
		}
	})
	_, err := eraseRows(tb, erasedPerson(), maintenance.EraseOptions{})
	if writing.Wait(); errors.Join(err, rivalErr) != nil {
		t.Fatalf("erasing: %v; writing: %v", err, rivalErr)
	}
	tb = open("reader")
	tb.Expect(table.At("main"), main...)
	tb.Expect(table.At("work"), work...)
	for _, location := range world.Files.Locations() {
		if erasedInFile(t, location, tabletest.Must(storage.ReadAll(ctx, world.Files, location, 1<<20))(t)) {
			t.Errorf("the value is still in %s", location)
		}
	}
	tabletest.Verify(t, tb.Catalog())
}
