// Package snapshot works with the files of a snapshot: it plans scans over them
// and builds the snapshot that comes next.
//
// [PlanScan] narrows a snapshot to the data files that a filter may match, in
// three steps: manifests by their partition summaries, files by their partition,
// and files by their column metrics. A missing statistic proves nothing, so
// pruning never changes a result. A [Stream] gives the same tasks a manifest at a
// time, so that its memory does not follow their number.
//
// Each [Task] comes with the deletes that can reach its rows. Position deletes
// and vectors reach files of their own commit or earlier, equality deletes only
// earlier ones. All stay within their spec and partition, except that equality
// deletes of an unpartitioned spec reach every file. A vector stands for all the
// position deletes of its file. Bounds on paths and on keys rule out more.
//
// [PlanDiff] plans two snapshots at once, and keeps the files in which they differ.
//
// [Next] writes the manifests and the manifest list of one commit attempt, and
// returns the snapshot to add to the table's metadata. It keeps the list short by
// merging small manifests in tiers: ten that hold 1 to 9 files become one that
// holds 10 to 99, and so on. A file is thus rewritten once per tier, and a commit
// makes at most one merge: of at most one manifest's target size, and of under
// 10,000 files unless it adds a tenth as many itself.
//
// To remove a file, Next writes again the manifest that holds it, and no other. It
// finds that one by partition summaries, and then by the paths that planning has
// cached. The file stays there marked as deleted, which is how [ChangeOf] and other
// engines learn what a snapshot removed. The exception is a vector whose Puffin file
// stays in use, which goes without a mark.
//
// In format version 3, Next gives each new data manifest a range of row IDs. Its
// files inherit theirs from that, and take them along when they are copied.
//
// Manifests and lists never change, so both functions share what they decode and
// write through the cache in [storage.Files].
package snapshot
