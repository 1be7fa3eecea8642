package maintenance

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/lakekit/lakekit/internal/datafile"
	"github.com/lakekit/lakekit/manifest"
	"github.com/lakekit/lakekit/metadata"
	"github.com/lakekit/lakekit/storage"
)

// erasureLeftovers are the files that hold the rows or show their values, and that the
// table does not reach: those of expired snapshots, failed writes and killed runs.
//
// A running write's files look the same, and deleting one would damage the table. So a
// recent file is dead only if something proves that no commit can come to use it.
type erasureLeftovers struct {
	*erasure
	live filesInUse
	// wasHeld has the fingerprints of files that were the table's and held the rows.
	wasHeld map[uint64]bool

	dead    []File
	waiting []SparedFile
	gone    []string // of those in a journal
	unread  []string
}

// A strayVerdict is what a look into an unreached file found.
type strayVerdict struct {
	holds, dead, cutShort bool
}

func (e *erasure) findLeftovers(ctx context.Context) (*erasureLeftovers, error) {
	l := &erasureLeftovers{erasure: e, live: filesInUse{table: e.table}, wasHeld: map[uint64]bool{}}
	strays, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	e.where.meta = l.live.entry.Metadata
	for _, object := range strays {
		if isErasureJournal(e.where.meta, object.Location) {
			if err := l.followJournal(ctx, object.Location); err != nil {
				return nil, err
			}
		}
	}
	for _, f := range e.candidates {
		e.committed.add(f.Path)
	}
	for _, object := range strays {
		if err := l.judge(ctx, object); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return l, nil
}

func (l *erasureLeftovers) fingerprint(location string) uint64 {
	return l.live.others.fingerprint(location)
}

func (l *erasureLeftovers) list(ctx context.Context) (strays []storage.Object, _ error) {
	if err := l.live.update(ctx); err != nil {
		return nil, err
	}
	if _, err := checkSoleOwner(ctx, l.table.Catalog(), l.live.entry); err != nil {
		return nil, err
	}
	for _, root := range l.live.folders.roots() {
		for object, err := range l.files.List(ctx, root.location) {
			if err != nil {
				return nil, err
			}
			// A live file's name may be that file under another spelling.
			if !l.live.has(object.Location) && !l.live.namesOutside.has(path.Base(object.Location)) {
				strays = append(strays, object)
			}
		}
	}
	err := l.live.update(ctx)
	return slices.DeleteFunc(strays, func(o storage.Object) bool { return l.live.has(o.Location) }), err
}

func (l *erasureLeftovers) followJournal(ctx context.Context, location string) error {
	files, err := readErasureJournal(ctx, l.files, location)
	if err != nil {
		return err
	}
	for _, f := range files {
		id := l.fingerprint(f.Location)
		if l.wasHeld[id] || l.live.has(f.Location) {
			continue
		}
		l.wasHeld[id] = true
		switch there, err := isStored(ctx, l.files, f.Location); {
		case err != nil:
			return err
		case there:
			l.dead = append(l.dead, f)
		default:
			l.gone = append(l.gone, f.Location)
		}
	}
	return nil
}

func (l *erasureLeftovers) judge(ctx context.Context, o storage.Object) (err error) {
	var v strayVerdict
	f := File{Location: o.Location, Size: o.Size}
	switch name := path.Base(o.Location); {
	case l.wasHeld[l.fingerprint(o.Location)], o.Size == 0:
	case isMetadataName(name):
		v, err = l.judgeMetadata(ctx, o)
	case isStatisticsName(name):
		v, err = l.judgeStatistics(ctx, o)
	case path.Ext(name) == ".avro":
		v, err = l.judgeAvro(ctx, o)
	case path.Ext(name) == ".parquet":
		v, err = l.judgeParquet(ctx, o)
	}
	old := isPastOrphanAge(o)
	switch {
	case err != nil:
	case v.holds && (v.dead || old):
		l.dead = append(l.dead, f)
	case v.holds:
		l.waiting = append(l.waiting, SparedFile{o.Location, "no snapshot has it, but a running write may yet commit it; it can go once it is three days old"})
	case v.cutShort && old:
		l.waiting = append(l.waiting, SparedFile{o.Location, "no snapshot has it and it cannot be read; remove the table's orphans"})
	case v.cutShort:
		l.unread = append(l.unread, o.Location)
	}
	return err
}

func isPastOrphanAge(o storage.Object) bool {
	return modifiedBefore(o, time.Now().Add(-DefaultOrphanAge))
}

// isPast tells that a commit with this sequence number has been made or never will be.
func (l *erasureLeftovers) isPast(sequenceNumber int64) bool {
	return sequenceNumber <= l.live.entry.Metadata.LastSequenceNumber
}

func (l *erasureLeftovers) judgeMetadata(ctx context.Context, o storage.Object) (strayVerdict, error) {
	snap, err := l.showingSnapshot(ctx, o.Location)
	switch {
	case errors.Is(err, metadata.ErrInvalid):
		return strayVerdict{cutShort: true}, nil
	case err != nil || snap == nil:
		return strayVerdict{}, err
	case l.live.entry.Metadata.HasSnapshot(snap.ID): // it can be judged once that has expired
		return strayVerdict{}, nil
	}
	return strayVerdict{holds: true, dead: l.isPast(snap.SequenceNumber)}, nil
}

func (l *erasureLeftovers) judgeAvro(ctx context.Context, o storage.Object) (v strayVerdict, _ error) {
	data, err := storage.ReadAll(ctx, l.files, o.Location, manifest.MaxFileBytes)
	if err != nil {
		return v, err
	}
	if list, failure := manifest.ReadList(o.Location, data); failure == nil {
		for i := range list {
			if m := &list[i]; !l.live.has(m.Path) {
				v.holds, v.dead = v.holds || l.where.shownByListed(m), v.dead || l.isPast(m.SequenceNumber)
			}
		}
		return v, nil
	}
	entries, failure := l.candidatesIn(manifest.Unlisted(o.Location, 0), data)
	v.cutShort = failure != nil
	for _, e := range entries {
		id := l.fingerprint(e.Path)
		switch {
		case l.wasHeld[id]:
			v.holds, v.dead = true, true
		case l.live.has(e.Path):
		case e.shown:
			// A running commit that keeps this entry would keep a file that the table has lost.
			v.holds, v.dead = true, v.dead || e.status != manifest.Added || l.committed.has(e.Path)
		}
	}
	return v, nil
}

func (l *erasureLeftovers) judgeParquet(ctx context.Context, o storage.Object) (v strayVerdict, _ error) {
	file, err := l.files.Open(ctx, o.Location, o.Size)
	if err != nil {
		return v, err
	}
	defer file.Close()
	v = strayVerdict{holds: l.where.shownByPath(path.Dir(o.Location)), dead: l.committed.has(o.Location)}
	stray := &candidate{DataFile: manifest.DataFile{Path: o.Location, Size: o.Size}}
	if stray.Records, err = datafile.CountRows(file, o.Location); err == nil && !v.holds {
		err = l.probe(ctx, []*candidate{stray})
	}
	if errors.Is(err, datafile.ErrDamaged) || errors.Is(err, errors.ErrUnsupported) {
		v.cutShort, err = true, nil
	}
	v.holds = v.holds || stray.holds
	return v, err
}
