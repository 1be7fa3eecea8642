package interop

import (
	"strings"
	"testing"

	"github.com/lakekit/lakekit/table"
)

func TestAnUpgradedTableKeepsItsDeletesAndGainsLineage(t *testing.T) {
	t.Parallel()
	l := ourLedger(t, tableRef{newLake(t, "sqlite"), "upgraded.t"}, common, rowProperties(2, mergeOnRead))
	l.delete(52, 55)
	l.checkDeletes("position")
	must(l.table().Alter(t.Context(), table.UpgradeFormat(3)))(t)
	l.checkRows(newestSpark)

	// The first commit gives the old rows their IDs, and its vector takes over one file's position deletes.
	l.delete(55, 56)
	l.checkDeletes("position", "vector")
	before := l.lineage()
	l.sparkChanges(newestSpark)
	l.changeEveryWay()
	l.checkRows(newestSpark)
	l.checkLineage(before)
}

// nanoseconds has both types, alone or under each transform, with values that only nanoseconds tell apart.
func nanoseconds(transforms ...string) (d dataset) {
	for _, transform := range transforms {
		for _, kind := range [][2]string{{"timestamp_ns", ""}, {"timestamptz_ns", "+00:00"}} {
			label, _, _ := strings.Cut(transform, "(")
			f := field{name: label + "_" + kind[0], kind: kind[0], transform: transform}
			for _, at := range []string{
				"1700-01-01T00:00:00.000000001", "1969-12-31T23:59:59.999999998", "1969-12-31T23:59:59.999999999",
				"2024-02-29T12:34:56.789012345", "2024-02-29T12:34:56.789012346", "2262-01-01T00:00:00",
			} {
				f.values = append(f.values, at+kind[1])
			}
			d = append(d, f)
		}
	}
	return d
}

func TestJavaAndLakekitShareNanosecondTimes(t *testing.T) {
	t.Parallel()
	for name, d := range map[string]dataset{
		"plain":      nanoseconds(""),
		"identity":   nanoseconds("identity(%s)"),
		"transforms": nanoseconds("bucket(16, %s)", "year(%s)", "month(%s)", "day(%s)", "hour(%s)"),
	} {
		t.Run(name, func(t *testing.T) {
			lake := newLake(t, "sqlite")
			s := newestJava.create(t, tableRef{lake, "nanos.theirs"}, d, rowProperties(3, mergeOnRead))
			newestJava.append(t, s, d.cycle())
			ours := connect(t, lake)
			s.checkFilters(t, ours)

			theirs := len(ours.partitions(t, s.tableRef))
			ours.append(t, s, d.cycle())
			if now := len(ours.partitions(t, s.tableRef)); now != theirs {
				t.Errorf("the same values went to %d partitions more", now-theirs)
			}
			s.checkFilters(t, newestJava)

			l := ourLedger(t, tableRef{lake, "nanos.ours"}, d, rowProperties(3, mergeOnRead))
			l.changeEveryWay()
			l.checkRows(newestJava)
		})
	}
}

func TestAVariantColumnSurvivesOurCommits(t *testing.T) {
	t.Parallel()
	ref := tableRef{newLake(t, "sqlite"), "opaque.t"}
	newestJVM.callOn(t, ref, "java.create", args{
		"schema": `{"type": "struct", "fields": [
			{"id": 1, "name": "id", "type": "long", "required": true}, {"id": 2, "name": "doc", "type": "variant", "required": false}]}`,
		"spec":       `{"spec-id": 0, "fields": []}`,
		"properties": rowProperties(3, mergeOnRead),
	}, nil)
	newestJVM.callOn(t, ref, "java.append", args{"rows": []row{{"0", "gone"}, {"1", "kept"}}}, nil)

	ours := connect(t, ref.lake)
	opened := ours.open(t, ref)
	must(opened.Append(t.Context(), dataset{}.source(t, 2, 4)))(t)
	must(opened.Delete(t.Context(), table.Where("id in (0, 3)")))(t)
	must(opened.Alter(t.Context(), table.RenameColumn("doc", "body")))(t)
	if _, err := opened.Update(t.Context(), table.Set{"id": 5}, between(1, 2)); err == nil || !strings.Contains(err.Error(), "body") {
		t.Errorf("an update that must carry the variant gave %v", err)
	}

	q := query{Columns: []string{"id", "body"}}
	compareRows(t, newestJava, q, []row{{"1", "kept"}, {"2", nil}}, newestJava.read(t, ref, q).Rows)
	q.Columns = q.Columns[:1]
	compareRows(t, ours, q, []row{{"1"}, {"2"}}, ours.read(t, ref, q).Rows)
}
