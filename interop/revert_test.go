package interop

import (
	"testing"

	"github.com/lakekit/lakekit/table"
)

// Java's expiry goes by what each snapshot removed, so it would take a file that a revert or a replay had wrongly brought back.
func TestSparksChangesAreRevertedAndPublishedAcrossItsCompactions(t *testing.T) {
	t.Parallel()
	ctx, s := t.Context(), newStory(t, nil, "lakekit", nil)
	bySpark := func(statement string) int64 {
		sparkSQL(t, s.ref, "%s", statement)
		return must(s.Scan().Snapshot(ctx))(t).ID
	}
	const compact = "call default.system.rewrite_data_files(table => 'stories.t', options => map('rewrite-all', 'true'))"

	s.append("main", withID(1), withID(2), withID(3), withID(4))
	load := s.append("main", withID(4), withID(5))
	deleted := bySpark("delete from default.stories.t where id = 1")
	must(s.Alter(ctx, table.SetProperties(map[string]string{"write.update.mode": "copy-on-write"})))(t)
	updated := bySpark("update default.stories.t set id = 20 where id = 2")
	s.point("branch", "dev", updated)
	s.append("dev", withID(6), withID(7))
	must(s.Delete(ctx, table.Where("id in (3, 7)"), table.OnBranch("dev")))(t)
	bySpark(compact)

	for _, id := range []int64{load, deleted, updated} {
		must(s.Revert(ctx, id))(t)
	}
	s.expectIDs("", 1, 2, 3, 4)
	must(s.Publish(ctx, "dev"))(t)
	check(t, s.DropBranch(ctx, "dev"))
	jvm.callOn(t, s.ref, "java.expire", args{}, nil)
	s.ours = connect(t, s.ref.lake) // with nothing cached
	s.expectIDs("", 1, 2, 4, 6)
	verify(t, s.ref)
}
