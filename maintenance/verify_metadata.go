package maintenance

import (
	"context"
	"slices"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

// logSkewMs is how far Iceberg Java lets a log step back before it refuses the table.
const logSkewMs = 60_000

// checkMetadata checks the metadata file against itself; that its refs lead to
// snapshots was checked when it was parsed. It returns the snapshots in the order
// in which to visit them.
func (v *verifier) checkMetadata(ctx context.Context) ([]*metadata.Snapshot, error) {
	s := suspect{v: v, file: v.entry.Location}
	if v.entry.Location != "" {
		_, err := catalog.ReadEntry(ctx, v.files, v.entry.Location)
		if err := s.blame(err); err != nil {
			return nil, err
		}
	}
	s.checkLastIDs()
	s.checkLogs()
	var all []*metadata.Snapshot
	bySequence := map[int64]int64{}
	for snap, err := range v.meta.Snapshots() {
		if err != nil {
			s.fault(FaultMetadata, "%v", err)
			break
		}
		at := suspect{v, v.entry.Location, snap.ID}
		at.checkSnapshotFields(snap)
		if other, taken := bySequence[snap.SequenceNumber]; taken && snap.SequenceNumber > 0 {
			at.fault(FaultSequence, "snapshots %d and %d both have sequence number %d", other, snap.ID, snap.SequenceNumber)
		}
		all, bySequence[snap.SequenceNumber] = append(all, snap), snap.ID
	}
	return v.alongAncestry(all), v.checkStatistics(ctx)
}

// alongAncestry puts each snapshot before its parent, and where it can, just before:
// neighbours then share most of their manifests.
func (v *verifier) alongAncestry(all []*metadata.Snapshot) (order []*metadata.Snapshot) {
	reachedFrom := map[int64]int64{}
	for _, tip := range slices.Backward(all) {
		for snap, err := range v.meta.Ancestors(tip.ID) {
			if err != nil {
				break // reported when it was first decoded
			}
			if from, seen := reachedFrom[snap.ID]; seen {
				if from == tip.ID {
					suspect{v, v.entry.Location, snap.ID}.fault(FaultMetadata, "snapshot %d is its own ancestor", snap.ID)
				}
				break
			}
			order, reachedFrom[snap.ID] = append(order, snap), tip.ID
		}
	}
	return order
}

func (s suspect) checkSnapshotFields(snap *metadata.Snapshot) {
	meta := s.v.meta
	if snap.SequenceNumber > meta.LastSequenceNumber {
		s.fault(FaultSequence, "snapshot %d has sequence number %d, past last-sequence-number %d", snap.ID, snap.SequenceNumber, meta.LastSequenceNumber)
	}
	if snap.ParentID != nil {
		parent, err := meta.Snapshot(*snap.ParentID)
		if err == nil && parent.SequenceNumber > 0 && parent.SequenceNumber >= snap.SequenceNumber {
			s.fault(FaultSequence, "snapshot %d has sequence number %d, and its parent has %d", snap.ID, snap.SequenceNumber, parent.SequenceNumber)
		}
	}
	if snap.SchemaID != nil {
		if _, err := meta.SchemaByID(*snap.SchemaID); err != nil {
			s.fault(FaultMetadata, "the schema of snapshot %d: %v", snap.ID, err)
		}
	}
	if meta.FormatVersion >= 3 && snap.FirstRowID != nil && snap.AddedRows != nil && *snap.FirstRowID+*snap.AddedRows > meta.NextRowID {
		s.fault(FaultRowIDs, "snapshot %d took %d row IDs from %d on, but next-row-id is %d", snap.ID, *snap.AddedRows, *snap.FirstRowID, meta.NextRowID)
	}
}

// checkLastIDs finds IDs that the next change of layout would give out again.
func (s suspect) checkLastIDs() {
	meta := s.v.meta
	schemas, err := meta.Schemas()
	if err != nil {
		s.fault(FaultMetadata, "%v", err)
	}
	for _, one := range schemas {
		if id := one.HighestFieldID(); id > meta.LastColumnID {
			s.fault(FaultMetadata, "schema %d has field ID %d, past last-column-id %d", one.ID, id, meta.LastColumnID)
		}
	}
	specs, err := meta.Specs()
	if err != nil {
		s.fault(FaultMetadata, "%v", err)
	}
	for _, spec := range specs {
		if id := spec.LastAssignedFieldID(); spec.NumFields() > 0 && id > meta.LastPartitionID {
			s.fault(FaultMetadata, "partition spec %d has field ID %d, past last-partition-id %d", spec.ID(), id, meta.LastPartitionID)
		}
	}
}

// checkLogs does not ask that the files in the metadata log exist: nothing reads them.
func (s suspect) checkLogs() {
	meta := s.v.meta
	var times []int64
	snapshots, err := meta.SnapshotLog()
	if err != nil {
		s.fault(FaultMetadata, "%v", err)
	}
	for _, e := range snapshots {
		if times = append(times, e.TimestampMs); !meta.HasSnapshot(e.SnapshotID) {
			s.fault(FaultMetadata, "snapshot-log names snapshot %d, which is not in the table", e.SnapshotID)
		}
	}
	if main, ok := meta.Refs[metadata.Main]; ok && len(snapshots) > 0 {
		if last := snapshots[len(snapshots)-1].SnapshotID; last != main.SnapshotID {
			s.fault(FaultMetadata, "snapshot-log ends at snapshot %d, but main is at %d", last, main.SnapshotID)
		}
	}
	s.checkLogTimes("snapshot-log", times)

	times = nil
	files, err := meta.MetadataLog()
	if err != nil {
		s.fault(FaultMetadata, "%v", err)
	}
	for _, e := range files {
		times = append(times, e.TimestampMs)
	}
	s.checkLogTimes("metadata-log", times)
}

func (s suspect) checkLogTimes(name string, times []int64) {
	times = append(times, s.v.meta.LastUpdatedMs)
	for i := 1; i < len(times); i++ {
		if back := times[i-1] - times[i]; back > logSkewMs {
			s.fault(FaultMetadata, "time steps back by %v after entry %d of %s", time.Duration(back)*time.Millisecond, i, name)
		}
	}
}

func (v *verifier) checkStatistics(ctx context.Context) error {
	files, err := v.meta.StatisticsFiles()
	if err != nil {
		suspect{v: v, file: v.entry.Location}.fault(FaultMetadata, "%v", err)
	}
	for _, f := range files {
		v.countFile(f.Path, f.Size)
		if _, err := (suspect{v, f.Path, f.SnapshotID}).checkSize(ctx, f.Size); err != nil {
			return err
		}
	}
	return nil
}
