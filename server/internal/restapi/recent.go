package restapi

import (
	"time"

	"github.com/lakekit/lakekit/catalog"
	"github.com/lakekit/lakekit/storage"
)

// recentFor is short, since a wrong guess wastes a metadata file, and a client's
// locations are judged by the folders that the table had then.
const recentFor = time.Second

// A recent version is one that this server has just committed. The next commit to a
// busy table starts from it, which spares one of its two statements to the database.
type recent struct {
	entry *catalog.Entry
	at    time.Time
}

func recentKey(name catalog.Ident) string { return "recent\x00" + name.Namespace + "\x00" + name.Table }

func (a *api) keepRecent(entry *catalog.Entry) {
	a.cache.Put(recentKey(entry.Name), recent{entry, time.Now()}, int64(entry.Metadata.Size()))
}

// takeRecent returns the version that a change to one table is likely to find, or nil.
func (a *api) takeRecent(proposals []proposal) *catalog.Entry {
	p := proposals[0]
	if len(proposals) > 1 || p.creates || len(p.Updates) == 0 {
		return nil
	}
	key := recentKey(p.name)
	r, _ := storage.Peek[recent](a.cache, key)
	if a.cache.Remove(key); time.Since(r.at) > recentFor {
		return nil
	}
	return r.entry
}
