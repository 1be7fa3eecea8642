package table

// A Commit reports a write that is durable.
type Commit struct {
	// SnapshotID is 0 if the write changed no rows, and so made no snapshot.
	// Appends that shared a commit may share a snapshot.
	SnapshotID int64
	// Repeat tells that this [Batch] had been committed before, so nothing was
	// written now. SnapshotID is then the earlier snapshot.
	Repeat bool

	RowCounts
	// AddedFiles and AddedBytes count the files that were written, of rows or deletes.
	AddedFiles int
	AddedBytes int64
}

// RowCounts is what a write did to a table's rows, whichever files it took.
type RowCounts struct {
	AddedRows, UpdatedRows, DeletedRows int64
}

func (c *RowCounts) add(other RowCounts) {
	c.AddedRows += other.AddedRows
	c.UpdatedRows += other.UpdatedRows
	c.DeletedRows += other.DeletedRows
}
