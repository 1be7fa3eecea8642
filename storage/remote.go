package storage

// RemoteRequests is how many requests to an object store are worth making at once.
const RemoteRequests = 64

// IsRemote reports whether a location is reached over a network. There a read
// costs a round trip whatever its size, so readers ask for more, and ask early.
func IsRemote(location string) bool { return Scheme(location) != localScheme }

// InFlight returns how many small files near a location to work on at once: the
// number given for local disk, or more where they are remote.
func InFlight(location string, local int) int {
	if IsRemote(location) {
		return max(local, RemoteRequests)
	}
	return local
}
