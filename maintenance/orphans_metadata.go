package maintenance

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/metadata"
)

// swapAllowance is added to the grace: a version's time is taken before its commit
// lands, and on another machine's clock.
const swapAllowance = time.Minute

// judgeStrays decides on the metadata files that the table does not reach. Most were
// superseded or lost a race, but one may show that somebody else uses the folder.
func (s *orphanSearch) judgeStrays(ctx context.Context) error {
	strays := slices.DeleteFunc(s.strays, func(f metadataFile) bool { return s.live.has(f.Location) })
	if s.strays = nil; len(strays) == 0 {
		return nil
	}
	entry := s.live.entry
	log, err := entry.Metadata.MetadataLog()
	if err != nil {
		return err
	}
	log = append(log, metadata.FileLogEntry{TimestampMs: entry.Metadata.LastUpdatedMs, File: entry.Location})
	for _, f := range lastOfRuns(strays) {
		if err := s.checkStray(ctx, f, log); err != nil {
			return err
		}
	}
	graceStart := time.Now().Add(-catalog.MetadataGrace - swapAllowance)
	inGrace := func(string) bool { return false }
	if !s.allMetadata {
		if inGrace, err = replacedSince(ctx, entry, graceStart); err != nil {
			return err
		}
	}
	// A process that ends soon after its commit cannot do what this property asks.
	sweep, _ := metadata.DeleteAfterCommit.Get(entry.Metadata.Properties) // a bad value reads as false
	oldest := versionOfFile(log[0].File)
	for _, f := range strays {
		cutoff := s.cutoff
		if sweep && f.version.before(oldest) {
			cutoff = graceStart
		}
		if s.allMetadata || modifiedBefore(f.Object, cutoff) && !inGrace(f.Location) {
			s.found.add(File{f.Location, LoggedFile, f.Size})
		} else {
			s.tooRecent++
		}
	}
	return nil
}

// checkStray fails if a file is another table's, or a commit that another catalog took.
// The log ends with the current file.
func (s *orphanSearch) checkStray(ctx context.Context, f metadataFile, log []metadata.FileLogEntry) error {
	entry := s.live.entry
	meta, err := readIfMetadata(ctx, entry.Files.Store, f.Location)
	if meta == nil {
		return err
	}
	if meta.UUID != "" && meta.UUID != entry.Metadata.UUID {
		return fmt.Errorf("%w: %s belongs to another table; if that table is no longer wanted, remove its metadata files", ErrShared, f.Location)
	}
	theirs, err := meta.MetadataLog()
	if err != nil || len(theirs) == 0 {
		return err
	}
	var forked bool
	switch parent := theirs[len(theirs)-1]; {
	case s.live.others.fingerprint(parent.File) == s.live.others.fingerprint(entry.Location):
		// One step ahead is what a writer leaves that dies before its swap. But a Hadoop
		// catalog has no swap, and a table from elsewhere is likely to have a catalog there.
		forked = f.version.hadoop || !s.home.inWarehouse && f.Modified.Before(s.cutoff)
	case !s.live.has(parent.File):
		// Nobody builds on a commit that lost, so the parent won somewhere.
		forked = parent.TimestampMs > log[0].TimestampMs && !versionOfFile(parent.File).before(versionOfFile(log[0].File))
	}
	if forked {
		return fmt.Errorf("%w: %s holds commits that this catalog does not know, so another catalog may be writing to the table; "+
			"if none is, remove the metadata files of those commits", ErrShared, f.Location)
	}
	return nil
}

// replacedSince tells which metadata files were still current at some time. A busy
// table's log is too short for that, so it goes on into the log of the oldest file there.
func replacedSince(ctx context.Context, entry *catalog.Entry, since time.Time) (func(location string) bool, error) {
	var recent fileSet
	location, meta := entry.Location, entry.Metadata
	for read := map[string]bool{}; meta != nil && !read[location]; {
		read[location] = true
		log, err := meta.MetadataLog()
		if err != nil {
			return nil, err
		}
		replacedMs := meta.LastUpdatedMs
		for _, logged := range slices.Backward(log) {
			if replacedMs < since.UnixMilli() {
				break
			}
			recent.add(logged.File)
			location, replacedMs = logged.File, logged.TimestampMs
		}
		if v := versionOfFile(location); replacedMs < since.UnixMilli() || len(log) == 0 && (v.number == 0 || v.hadoop && v.number == 1) {
			return recent.has, nil
		}
		if meta, err = readIfMetadata(ctx, entry.Files.Store, location); err != nil {
			return nil, err
		}
	}
	return func(string) bool { return true }, nil // the trail ends too soon to tell
}
