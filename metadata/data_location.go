package metadata

import (
	"fmt"
	"path"
	"strings"

	"github.com/twmb/murmur3"

	"github.com/lakekit/lakekit/storage"
)

// NewDataLocation returns where a new data or delete file goes, given its
// partition's folders, if any. The layouts are those of Iceberg's Java library.
func (t *Table) NewDataLocation(partitionPath, name string) string {
	// As in Java, what another engine set to neither true nor false is false.
	hashed, _ := objectStorage.Get(t.Properties)
	partitioned, _ := partitionedPaths.Get(t.Properties)
	if partitionPath != "" && (partitioned || !hashed) {
		name = partitionPath + "/" + name
	}
	data, table := t.DataLocation(), strings.TrimSuffix(t.Location, "/")
	if !hashed {
		return storage.Join(data, name)
	}
	// An object store limits the rate of requests to keys that start alike.
	hash := murmur3.StringSum32(name)
	folders := fmt.Sprintf("%04b/%04b/%04b/%08b", hash>>16&0xf, hash>>12&0xf, hash>>8&0xf, hash&0xff)
	switch {
	case !strings.HasPrefix(data, table): // tables may share it, so name this one
		return storage.Join(data, folders, parentName(table), path.Base(table), name)
	case partitioned:
		return storage.Join(data, folders, name)
	default:
		return storage.Join(data, folders+"-"+name)
	}
}

// parentName names the folder that holds a location, unless that is a bucket.
// Java then leaves an empty name between two slashes, which not every store keeps.
func parentName(location string) string {
	_, rest, _ := strings.Cut(location, "://")
	if parts := strings.Split(rest, "/"); len(parts) == 2 {
		return ""
	}
	return path.Base(path.Dir(location))
}
