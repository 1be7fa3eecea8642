package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/schema"
)

// A model is a table's live files, kept in the plainest way beside the table itself.
type model struct {
	table *testTable
	live  map[string]manifest.Entry
	gone  []manifest.DataFile // removed data files, which may come back
	ids   map[string]int64    // each data file that ever had a first row ID
	rows  map[string]int64
	made  int
}

func TestRandomChangesFollowAPlainModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		properties := rapid.SampledFrom([]map[string]string{nil, nil, {"commit.manifest.target-size-bytes": "3500"}}).Draw(t, "properties")
		m := &model{table: newTable("id long, p long", "p", properties), live: map[string]manifest.Entry{}, ids: map[string]int64{}, rows: map[string]int64{}}
		upgradeAt, unpartitionAt := rapid.IntRange(0, 30).Draw(t, "upgrade"), rapid.IntRange(0, 60).Draw(t, "unpartition")
		for step := range 24 {
			if step == upgradeAt {
				m.table.upgrade()
			}
			if step == unpartitionAt {
				m.table.unpartition()
			}
			if rapid.IntRange(0, 5).Draw(t, "cache") == 5 {
				m.table.forget()
			}
			m.commit(t, m.drawChange(t))
		}
	})
}

func (m *model) drawChange(t *rapid.T) (c Change) {
	chance := func(of string, oneIn int) bool { return rapid.IntRange(1, oneIn).Draw(t, of) == oneIn/2+1 }
	m.made++
	for _, name := range slices.Sorted(maps.Keys(m.live)) {
		switch f := m.live[name].File; {
		case chance("remove", 20):
			c.Removed = append(c.Removed, manifest.DataFile{Content: f.Content, Path: f.Path, Format: f.Format, SpecID: f.SpecID, Partition: f.Partition, ContentOffset: f.ContentOffset})
		case f.Content != manifest.Data || !chance("delete", 10):
		case m.table.meta.FormatVersion < 3:
			c.Added = append(c.Added, deletesFrom(fmt.Sprint("d", m.made, f.Path), f, 2))
		default:
			c.Added = append(c.Added, vectorFor(fmt.Sprint("v", m.made), int64(4+40*len(c.Added)), f, 3))
			for _, e := range m.live {
				if e.File.Target() == f.Path {
					c.Removed = append(c.Removed, e.File)
				}
			}
		}
	}
	if len(m.gone) > 0 && chance("restore", 4) {
		c.Added, m.gone = append(c.Added, m.gone[0]), m.gone[1:]
	}
	for range rapid.IntRange(1, 2).Draw(t, "files") {
		m.made++
		f := file(m.made)
		if f.SpecID, f.Records = m.table.meta.Spec().ID(), rapid.Int64Range(1, 9).Draw(t, "rows"); f.SpecID == 0 {
			f.Partition = []schema.Value{rapid.SampledFrom([]schema.Value{nil, long(-1), long(2), long(300)}).Draw(t, "p")}
		}
		c.Added = append(c.Added, f)
	}
	return c
}

func (m *model) commit(t *rapid.T, c Change) {
	snap := m.table.commit(c)
	var added, removed []string
	for name, e := range m.live {
		if slices.ContainsFunc(c.Removed, func(f manifest.DataFile) bool { return nameOf(&f) == name || f.Path == e.File.Target() }) {
			removed = append(removed, name)
			delete(m.live, name)
		}
	}
	for _, f := range c.Added {
		added = append(added, nameOf(&f))
		m.live[nameOf(&f)] = manifest.Entry{SnapshotID: snap.ID, SequenceNumber: snap.SequenceNumber, FileSequenceNumber: snap.SequenceNumber, File: f}
	}

	got := asExisting(m.table.entries())
	m.learnRowIDs(t, got)
	// Printing compares far faster than cmp does.
	for name, e := range m.live {
		if len(got) != len(m.live) || spell(e) != spell(got[name]) {
			t.Fatalf("entries (-want +got):\n%s", gocmp.Diff(m.live, got))
		}
	}
	m.checkTotals(t, snap.Summary)

	removed = slices.DeleteFunc(removed, func(name string) bool { // a vector whose file stays leaves no mark
		path, _, _ := strings.Cut(name, "@")
		return slices.ContainsFunc(slices.Collect(maps.Values(m.live)), func(e manifest.Entry) bool { return e.File.IsVector() && e.File.Path == path })
	})
	recorded := must(ChangeOf(m.table.ctx, m.table.files, m.table.meta, snap))
	for _, side := range []struct {
		want []string
		got  []manifest.DataFile
	}{{added, recorded.Added}, {removed, recorded.Removed}} {
		var names []string
		for _, f := range side.got {
			names = append(names, nameOf(&f))
			if id, had := m.ids[f.Path]; had && (f.FirstRowID == nil || *f.FirstRowID != id) {
				t.Fatalf("ChangeOf lost the row IDs of %s", f.Path)
			}
		}
		if slices.Sort(names); !slices.Equal(names, slices.Sorted(slices.Values(side.want))) {
			t.Fatalf("ChangeOf has %v, want %v", names, side.want)
		}
	}
	for _, f := range recorded.Removed {
		if f.Content == manifest.Data {
			m.gone = append(m.gone, f)
		}
	}
}

func spell(e manifest.Entry) string {
	id := cmp.Or(e.File.FirstRowID, new(int64(-1)))
	e.File.FirstRowID = nil
	return fmt.Sprint(e, *id)
}

// learnRowIDs takes the table's word for an ID once, if no other file ever had one in its range.
func (m *model) learnRowIDs(t *rapid.T, got map[string]manifest.Entry) {
	for name, e := range m.live {
		if e.File.Content != manifest.Data || m.table.meta.FormatVersion < 3 {
			continue
		}
		if _, known := m.ids[name]; !known {
			first := got[name].File.FirstRowID
			if first == nil || *first+e.File.Records > m.table.meta.NextRowID {
				t.Fatalf("%s has no row IDs below the table's next: %s", name, spell(got[name]))
			}
			for other, id := range m.ids {
				if *first < id+m.rows[other] && id < *first+e.File.Records {
					t.Fatalf("%s and %s share row IDs", name, other)
				}
			}
			m.ids[name], m.rows[name] = *first, e.File.Records
		}
		e.File.FirstRowID = new(m.ids[name])
		m.live[name] = e
	}
}

func (m *model) checkTotals(t *rapid.T, summary map[string]string) {
	want := map[string]int64{}
	for _, e := range m.live {
		files, rows := "data-files", "records"
		if e.File.Content != manifest.Data {
			files, rows = "delete-files", "position-deletes"
		}
		want[files]++
		want[rows] += e.File.Records
		want["files-size"] += cmp.Or(e.File.ContentSize, e.File.Size)
	}
	for _, key := range []string{"data-files", "records", "delete-files", "position-deletes", "equality-deletes", "files-size"} {
		if got := summary["total-"+key]; got != strconv.FormatInt(want[key], 10) {
			t.Fatalf("total-%s = %q, want %d", key, got, want[key])
		}
	}
}
