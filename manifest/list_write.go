package manifest

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/lakekit/lakekit/internal/avro"
)

// ListHeader names the snapshot that a manifest list belongs to.
type ListHeader struct {
	SnapshotID     int64
	ParentID       *int64
	SequenceNumber int64
	FirstRowID     *int64 // set in format version 3, and nil in version 2
}

// WriteList encodes a manifest list. Every file must be Counted.
func WriteList(h ListHeader, files []File, codec Codec) ([]byte, error) {
	if len(files) > maxManifests {
		return nil, fmt.Errorf("a manifest list of %d manifests is past the limit of %d", len(files), maxManifests)
	}
	parent := "null"
	if h.ParentID != nil {
		parent = strconv.FormatInt(*h.ParentID, 10)
	}
	text, header := listSchemaV2, []string{
		"snapshot-id", strconv.FormatInt(h.SnapshotID, 10),
		"parent-snapshot-id", parent,
		"sequence-number", strconv.FormatInt(h.SequenceNumber, 10),
		"format-version", "2",
	}
	if h.FirstRowID != nil {
		text, header = listSchemaV3, append(header[:len(header)-1], "3", "first-row-id", strconv.FormatInt(*h.FirstRowID, 10))
	}
	b := avro.NewBuilder(avro.NewHeader(text, header...), codec)
	// Nothing records a list's length. As one block, it cannot lose its end unnoticed.
	b.Block = slices.Grow(b.Block, 192*len(files))
	for i := range files {
		if !files[i].Counted() {
			return nil, fmt.Errorf("manifest %s: its counts are not known", files[i].Path)
		}
		b.Block = appendFile(b.Block, &files[i])
		if h.FirstRowID != nil {
			b.Block = appendRowID(b.Block, files[i].FirstRowID)
		}
		b.EndRecord()
	}
	return b.Finish()
}

func appendFile(dst []byte, f *File) []byte {
	var content int64
	if f.Deletes {
		content = 1
	}
	dst = avro.AppendBytes(dst, f.Path)
	for _, n := range [...]int64{
		f.Length, int64(f.SpecID), content, f.SequenceNumber, f.MinSequenceNumber, f.SnapshotID,
		f.Added.Files, f.Existing.Files, f.Deleted.Files, f.Added.Rows, f.Existing.Rows, f.Deleted.Rows,
	} {
		dst = avro.AppendLong(dst, n)
	}
	dst = appendOptionalArray(dst, f.Partitions, func(dst []byte, s Summary) []byte {
		dst = avro.AppendBool(dst, !s.NoNulls)
		dst = avro.AppendBool(avro.AppendPresent(dst, true), !s.NoNaNs)
		return appendOptionalBytes(appendOptionalBytes(dst, s.Lower), s.Upper)
	})
	return appendOptionalBytes(dst, f.KeyMetadata)
}
