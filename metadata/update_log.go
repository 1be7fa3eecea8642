package metadata

import "slices"

// TrimMetadataLog drops a file from the metadata log, with all before it, so that it
// may be deleted. REST has no such update.
type TrimMetadataLog struct {
	Through string
}

func (u TrimMetadataLog) apply(d *draft) error {
	log, err := d.MetadataLog()
	d.metadataLog = d.metadataLog[1+slices.IndexFunc(log, func(e FileLogEntry) bool { return e.File == u.Through }):]
	return err
}
