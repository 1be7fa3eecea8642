package marks

// Keys of a snapshot's summary.
const (
	// Filter holds the condition of an edit, with its values.
	Filter = "lakekit.filter"
	// LabelPrefix keeps users' labels apart from the keys that engines rely on.
	LabelPrefix = "lakekit.label."
	// SourceSnapshot marks a replayed snapshot as Java's cherry-pick does. Without it,
	// Java's expiry would delete the files of the original, which are still live.
	SourceSnapshot = "source-snapshot-id"
)

// ClaimFile lies in the metadata folder while a writer asks for a turn.
const ClaimFile = "lakekit-waiting"
