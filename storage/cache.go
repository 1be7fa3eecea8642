package storage

import (
	"container/list"
	"sync"
)

// DefaultCacheSize is the size in bytes of a catalog's Cache, unless it is given one.
const DefaultCacheSize = 256 << 20

// entryOverhead is about what the Cache itself spends on an entry.
const entryOverhead = 160

// A Cache holds what was decoded from files, and drops the least recently used
// to stay within its size. A key is a location, with a suffix where one file
// yields several values. Values are shared, so nobody may change them.
//
// A Cache is safe for concurrent use, and a nil Cache holds nothing.
type Cache struct {
	mu      sync.Mutex
	free    int64
	size    int64
	entries map[string]*list.Element
	recent  list.List // of *cacheEntry, most recently used first
}

type cacheEntry struct {
	key   string
	value any
	bytes int64
}

// NewCache returns an empty Cache that holds up to size bytes.
func NewCache(size int64) *Cache {
	return &Cache{size: size, free: size, entries: map[string]*list.Element{}}
}

// Size returns the most bytes that the Cache holds.
func (c *Cache) Size() int64 {
	if c == nil {
		return 0
	}
	return c.size
}

// Cached returns the value under key, or else loads and keeps it. The load
// function reports how much memory the value takes. Errors are not kept.
func Cached[T any](c *Cache, key string, load func() (value T, bytes int64, err error)) (T, error) {
	if value, ok := Peek[T](c, key); ok {
		return value, nil
	}
	value, bytes, err := load()
	if err == nil {
		c.Put(key, value, bytes)
	}
	return value, err
}

// Peek returns the value under key, if the Cache holds one.
func Peek[T any](c *Cache, key string) (T, bool) {
	value, ok := c.get(key).(T)
	return value, ok
}

func (c *Cache) get(key string) any {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.entries[key]
	if !ok {
		return nil
	}
	c.recent.MoveToFront(element)
	return element.Value.(*cacheEntry).value
}

// Put keeps a value that takes the given bytes of memory, if it can fit.
func (c *Cache) Put(key string, value any, bytes int64) {
	if c == nil {
		return
	}
	bytes += int64(len(key)) + entryOverhead
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
	if bytes > c.size {
		return
	}
	for c.free < bytes {
		c.remove(c.recent.Back().Value.(*cacheEntry).key)
	}
	c.free -= bytes
	c.entries[key] = c.recent.PushFront(&cacheEntry{key, value, bytes})
}

// Remove drops a value that is unlikely to be asked for again.
func (c *Cache) Remove(key string) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(key)
}

func (c *Cache) remove(key string) {
	if element, ok := c.entries[key]; ok {
		c.free += c.recent.Remove(element).(*cacheEntry).bytes
		delete(c.entries, key)
	}
}
