package catalog

import (
	"sync"
	"weak"

	"github.com/lakekit/lakekit/metadata"
)

// maxSeenTables bounds what a catalog remembers, since it does not hear of the
// tables that other processes drop.
const maxSeenTables = 1 << 16

// seenTables holds the version that each name was last seen at.
type seenTables struct {
	mu     sync.Mutex
	byName map[Ident]sighting
}

type sighting struct {
	uuid, location string
	// large finds a version with a long history while some caller still holds it. The cache
	// may have no room for it, and each call would then parse a copy of its own.
	large weak.Pointer[metadata.Table]
}

// longHistory snapshots take about a tenth of a cache of the default size.
const longHistory = 10_000

// saw keeps one version of each table in the cache. Otherwise a busy table's
// past would push out manifests that are still in use. before is the location that
// was known when the call that found e began: another call may have overtaken it.
func (c *pointerCatalog) saw(e *Entry, before string) {
	now := sighting{uuid: e.Metadata.UUID, location: e.Location}
	if e.Metadata.NumSnapshots() >= longHistory {
		now.large = weak.Make(e.Metadata)
	}
	c.release(c.seen.advance(e.Name, now, before))
}

// forget drops all that is kept in memory for a name that no table has any more.
func (c *pointerCatalog) forget(name Ident) { c.release(c.seen.take(name), sighting{}) }

func (c *pointerCatalog) release(old, now sighting) {
	if old.location != "" && old.location != now.location {
		c.config.Files.Cache.Remove(old.location)
	}
	if old.uuid != now.uuid {
		c.superseded.forget(old.uuid)
	}
}

func (s *seenTables) last(name Ident) sighting {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byName[name]
}

// advance returns the sighting that made way, if any, and the one that stands. Numbers
// alone cannot tell that one is late, since a table can be registered at an earlier file.
func (s *seenTables) advance(name Ident, now sighting, before string) (old, stands sighting) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.byName[name]; other.location != before && other.uuid == now.uuid {
		theirs, _ := versionOf(other.location)
		if ours, numbered := versionOf(now.location); numbered && ours < theirs {
			return now, other
		}
	}
	return s.put(name, now), now
}

// put returns the sighting that made way, if any. Its caller holds the lock.
func (s *seenTables) put(name Ident, now sighting) sighting {
	if s.byName == nil {
		s.byName = map[Ident]sighting{}
	}
	old, known := s.byName[name]
	if !known && len(s.byName) >= maxSeenTables {
		for other, sighting := range s.byName {
			old = sighting
			delete(s.byName, other)
			break
		}
	}
	s.byName[name] = now
	return old
}

func (s *seenTables) take(name Ident) sighting {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.byName[name]
	delete(s.byName, name)
	return old
}

func (s *seenTables) rename(from, to Ident) {
	if old := s.take(from); old.location != "" {
		s.advance(to, old, "")
	}
}
