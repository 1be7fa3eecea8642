package snapshot

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/lakekit/lakekit/internal/testenv"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/storage/storagetest"
)

// overlay reads from the disk and writes to memory.
type overlay struct{ storagetest.Memory }

func (o *overlay) Open(ctx context.Context, location string, size int64) (storage.File, error) {
	f, err := o.Memory.Open(ctx, location, size)
	if errors.Is(err, fs.ErrNotExist) {
		return storage.New(nil).Open(ctx, location, size)
	}
	return f, err
}

func TestTablesOfOtherEngines(t *testing.T) {
	t.Chdir(testenv.SharedData(t, "foreign-tables"))
	for _, line := range strings.Split(strings.TrimSpace(string(must(os.ReadFile("expected.tsv")))), "\n")[1:] {
		cells := strings.Split(line, "\t")
		t.Run(cells[0], func(t *testing.T) {
			meta, err := metadata.Parse(must(os.ReadFile(cells[0])))
			table := openTable(&overlay{}, must(meta, err))
			checkPlannedRows(t, table, must(strconv.ParseInt(cells[1], 10, 64)))
			if meta.FormatVersion == 2 {
				checkRewrite(t, table)
			}
		})
	}
}

func checkPlannedRows(t *testing.T, table *testTable, want int64) {
	plan := must(table.plan(""))
	var rows int64
	for _, task := range plan.Tasks {
		rows += task.Records
	}
	if rows < want || (rows > want) != (plan.DeleteFiles > 0) {
		t.Errorf("planned %d rows and %d delete files, for %d live rows", rows, plan.DeleteFiles, want)
	}
}

// checkRewrite copies each manifest as a merge does, and lists the copies.
func checkRewrite(t *testing.T, table *testTable) {
	want := asExisting(table.entries())
	table.append()
	batch := storage.NewBatch(table.ctx, table.files)
	b := &builder{source: table.source, settings: must(readSettings(table.meta)), batch: batch, snap: table.head(), attempt: "copy"}
	var copies []manifest.File
	for _, m := range table.manifests() {
		in, out := must(table.open(table.ctx, &m)), must(b.newRoller(m.SpecID, m.Deletes))
		if err := errors.Join(out.addLive(table.ctx, in, nil), out.finish()); err != nil || !in.Lossless() {
			t.Fatalf("manifest %s: lossless %t, error %v", m.Path, in.Lossless(), err)
		}
		copies = append(copies, out.written...)
	}
	must(0, errors.Join(b.writeList(copies), batch.Wait()))
	table.forget()
	if diff := cmp.Diff(want, table.entries()); diff != "" || !strings.Contains(table.manifests()[0].Path, "copy") {
		t.Errorf("entries (-want +got):\n%s", diff)
	}
}
