package tabletest

import "runtime"

// LiveHeap returns the bytes that the process cannot free. A test that uses it must not
// run in parallel with others.
func LiveHeap() int64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // pools keep what they hold through one
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}
