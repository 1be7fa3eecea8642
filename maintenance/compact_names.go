package maintenance

import (
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"strconv"

	"github.com/google/uuid"

	"github.com/lakekit/lakekit/schema"
)

// A runName is what a data file's name says of the writer that made it. Manifests have
// no field for that, and names outlast expiry and other engines' rewrites of manifests.
// They decide only whether a file is worth rewriting.
//
// The files of one writer in one partition are a run: rewriting them alone, to the same
// size and order, would give the same files again.
type runName struct {
	id     string // empty if lakekit did not write the file
	target int64  // the file size that a compaction aimed at, or 0
	zorder string // the mark of its z-order, if it has one
}

var runNamePattern = regexp.MustCompile(`^([0-9a-f-]{36})(?:-t(\d+))?(?:-z([0-9a-f]{8}))?-\d+\.parquet$`)

func parseRunName(location string) runName {
	parts := runNamePattern.FindStringSubmatch(path.Base(location))
	if parts == nil {
		return runName{}
	}
	target, _ := strconv.ParseInt(parts[2], 10, 64) // 0 if there is none
	return runName{id: parts[1], target: target, zorder: parts[3]}
}

// newRunName returns how the names of a group's outputs start.
func (v *compactionView) newRunName() string {
	name := fmt.Sprint(uuid.NewString(), "-t", v.target)
	if mark := v.zorderMark(); mark != "" {
		name += "-z" + mark
	}
	return name
}

// zorderMark stands for the z-order's columns, whatever they are called later.
func (v *compactionView) zorderMark() string {
	if len(v.ZOrder) == 0 {
		return ""
	}
	var ids []byte
	for _, name := range v.ZOrder {
		column, _ := schema.Find(v.meta.Schema(), name) // the writer refuses one that is missing
		ids = fmt.Appendln(ids, column.ID)
	}
	return fmt.Sprintf("%08x", crc32.ChecksumIEEE(ids))
}
