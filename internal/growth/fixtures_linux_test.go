package growth

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/internal/tabletest"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
	"github.com/lakekit/lakekit/snapshot"
	"github.com/lakekit/lakekit/storage"
	"github.com/lakekit/lakekit/table"
)

const columns = "id long not null, p int not null, v long"

type row struct {
	ID int64 `iceberg:"id"`
	P  int32 `iceberg:"p"`
	V  int64 `iceberg:"v"`
}

func (w *warehouse) create(name string) *table.Table {
	s := tabletest.Must(schema.Parse(columns))(w.b)
	return tabletest.Must(table.Create(w.b.Context(), w.catalog, name, s, table.PartitionBy("p")))(w.b)
}

func (w *warehouse) append(t *table.Table, rows ...row) int64 {
	return tabletest.Must(t.Append(w.b.Context(), table.Rows(rows)))(w.b).SnapshotID
}

// use makes a table the one that scripts speak of.
func (w *warehouse) use(t *table.Table, first int64) {
	entry := tabletest.Must(t.Entry(w.b.Context()))(w.b)
	w.env = append(w.env, "t="+t.Name(), fmt.Sprint("first=", first), "folder="+entry.Metadata.Location)
}

// manyPartitions makes a table with a file of two rows in each of n partitions.
func (w *warehouse) manyPartitions(n int) {
	var rows []row
	var all strings.Builder
	all.WriteString("id,p,v\n")
	for p := range int32(n) {
		rows = append(rows, row{0, p, 1}, row{1, p, 2})
		fmt.Fprintf(&all, "1,%d,3\n", p)
	}
	w.write("all.csv", all.String())
	t := w.create("db.t")
	first := w.append(t, rows...)
	w.append(t, row{2, 7, 1})
	w.use(t, first)
	w.env = append(w.env, "all=all.csv")
}

// longHistory makes a table of n snapshots from a month ago, each of which added a file.
// It has 20 writers, of which half stopped early, a tag at every hundredth snapshot, and
// a branch "side" that has a tenth of the snapshots, and left main as many ago.
func (w *warehouse) longHistory(n int) {
	t, h := w.create("db.t"), w.newHistory()
	h.start(t)
	var head, side *metadata.Snapshot
	for i := range n - n/10 {
		writer := i % 10
		if i < 10 {
			writer += 10
		}
		head = h.commit(metadata.Main, head, int64(i/100), fmt.Sprint("w", writer))
		if i%100 == 99 {
			h.updates = append(h.updates, metadata.SetSnapshotRef{Name: fmt.Sprint("tag", i), SnapshotID: head.ID, Type: metadata.Tag})
		}
		if i == n-n/5 {
			side = head
		}
	}
	for range n / 10 {
		side = h.commit("side", side, 0, "side")
	}
	h.finish()
	w.use(t, firstID)
}

// manyTables makes n tables, each with a snapshot that is due to expire and an orphan.
func (w *warehouse) manyTables(n int) {
	h := w.newHistory()
	for i := range n {
		t := w.create(fmt.Sprintf("db%d.t%d", i/100, i))
		h.start(t)
		h.commit(metadata.Main, h.commit(metadata.Main, nil, 0, "w"), 0, "w")
		h.finish()
		orphan, _ := storage.LocalPath(h.addFile("orphan"))
		w.check(os.Chtimes(orphan, h.began, h.began))
		if i == n-1 {
			w.use(t, firstID)
		}
	}
	w.check(w.catalog.CreateNamespace(w.b.Context(), "db"))
}

const firstID = 1 << 60

// A history gives a table many snapshots in one commit, which is far quicker than making each.
type history struct {
	*warehouse
	model []byte // a data file without p, which readers take from the partition
	began time.Time

	entry   *catalog.Entry
	draft   metadata.Table
	updates []metadata.Update
	records map[string]string
	log     []string
}

func (w *warehouse) newHistory() *history {
	ctx, s := w.b.Context(), tabletest.Must(schema.Parse(columns))(w.b)
	s = tabletest.Must(schema.Select(s, "id", "v"))(w.b)
	t := tabletest.Must(table.Create(ctx, w.catalog, "models.t", s))(w.b)
	tabletest.Must(t.Append(ctx, table.Rows([]struct {
		ID int64 `iceberg:"id"`
	}{{1}})))(w.b)
	h := &history{warehouse: w, began: time.Now().AddDate(0, -1, 0)}
	for f, err := range t.Scan().Files(ctx) {
		w.check(err)
		path, _ := storage.LocalPath(f.Path)
		h.model = tabletest.Must(os.ReadFile(path))(w.b)
	}
	return h
}

func (h *history) start(t *table.Table) {
	h.entry = tabletest.Must(t.Entry(h.b.Context()))(h.b)
	h.draft, h.updates, h.log, h.records = *h.entry.Metadata, nil, nil, map[string]string{}
	h.draft.Properties = map[string]string{manifest.CodecProperty: "snappy"} // deflate would take most of the time
}

// addFile returns the location of a new data file.
func (h *history) addFile(name string) string {
	folder, _ := storage.LocalPath(h.draft.DataLocation())
	file := filepath.Join(folder, name+".parquet")
	h.check(os.MkdirAll(folder, 0o755))
	h.check(os.WriteFile(file, h.model, 0o644))
	return storage.Join(h.draft.DataLocation(), filepath.Base(file))
}

func (h *history) commit(branch string, parent *metadata.Snapshot, p int64, writer string) *metadata.Snapshot {
	ctx, files, n := h.b.Context(), h.entry.Files, h.draft.LastSequenceNumber
	change := snapshot.Change{
		Added: []manifest.DataFile{{
			Path: h.addFile(fmt.Sprint(n)), Format: manifest.Parquet, Records: 1, Size: int64(len(h.model)),
			Partition: partition.Tuple{schema.IntValue(schema.KindInt, p)},
		}},
		Summary: map[string]string{"lakekit.writer." + writer: fmt.Sprintf(`{"batch":%d}`, n)},
	}
	batch := storage.NewBatch(ctx, files)
	snap := tabletest.Must(snapshot.Next(ctx, files, batch, &h.draft, parent, firstID+n, change))(h.b)
	h.check(batch.Wait())
	snap.TimestampMs, h.draft.LastSequenceNumber = h.began.UnixMilli()+1000*n, snap.SequenceNumber
	h.records["lakekit.writer."+branch+"/"+writer] = fmt.Sprintf(`{"batch":%d,"snapshot-id":"%d","sequence-number":%d}`, n, snap.ID, snap.SequenceNumber)
	h.updates = append(h.updates, metadata.AddSnapshot{Snapshot: snap}, metadata.SetSnapshotRef{Name: branch, SnapshotID: snap.ID})
	if branch == metadata.Main {
		h.log = append(h.log, fmt.Sprintf(`{"timestamp-ms":%d,"snapshot-id":%d}`, snap.TimestampMs, snap.ID))
	}
	return snap
}

var snapshotLog = regexp.MustCompile(`"snapshot-log":\[.*?\]`)

func (h *history) finish() {
	change := catalog.Change{Updates: append(h.updates, metadata.SetProperties{Updates: h.records})}
	file, _ := storage.LocalPath(tabletest.Must(h.catalog.Commit(h.b.Context(), h.entry, change))(h.b).Location)
	// One commit logs only its last move of main.
	log := `"snapshot-log":[` + strings.Join(h.log, ",") + "]"
	h.check(os.WriteFile(file, snapshotLog.ReplaceAllLiteral(tabletest.Must(os.ReadFile(file))(h.b), []byte(log)), 0o644))
}
