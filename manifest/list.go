package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// MaxFileBytes is the size of the largest manifest or list that should be read.
const MaxFileBytes = 256 << 20

const (
	maxManifests = 1_000_000 // in a list
	maxSummaries = 4_000_000 // of partition fields, in all manifests of a list
)

// File is a manifest, as its list describes it.
type File struct {
	Path    string
	Length  int64
	SpecID  int
	Deletes bool // it lists delete files, not data files

	SnapshotID        int64 // that added the manifest
	SequenceNumber    int64 // of that snapshot
	MinSequenceNumber int64 // of its live files

	Added, Existing, Deleted Count
	Partitions               []Summary // one for each field of the spec, or none
	KeyMetadata              []byte    // of an encrypted manifest

	// FirstRowID starts the IDs that its data files inherit. It is nil in a
	// snapshot from before format version 3.
	FirstRowID *int64
}

// Count is the size of a manifest's entries of one status. In a version 1 list,
// either number may be Unknown.
type Count struct{ Files, Rows int64 }

// Summary covers the values of one partition field in a manifest.
type Summary struct {
	Lower, Upper    schema.Value // of the values other than null and NaN
	NoNulls, NoNaNs bool
}

// Unlisted returns a File of which only the location and the snapshot are known.
func Unlisted(path string, snapshotID int64) File {
	unknown := Count{Unknown, Unknown}
	return File{
		Path: path, Length: Unknown, SpecID: Unknown, SnapshotID: snapshotID,
		Added: unknown, Existing: unknown, Deleted: unknown,
	}
}

// Counted reports whether all of the manifest's counts are known.
func (f *File) Counted() bool {
	return min(f.Added.Files, f.Added.Rows, f.Existing.Files, f.Existing.Rows, f.Deleted.Files, f.Deleted.Rows) >= 0
}

// LiveFiles returns the number of added and existing files, or Unknown.
func (f *File) LiveFiles() int64 {
	if f.Added.Files < 0 || f.Existing.Files < 0 {
		return Unknown
	}
	return f.Added.Files + f.Existing.Files
}

// MayHold reports whether the summaries leave room for a file in the given
// partition, whose fields have the given types.
func (f *File) MayHold(tuple partition.Tuple, types []schema.Type) bool {
	if len(f.Partitions) != len(types) || len(tuple) != len(types) {
		return true
	}
	for i, v := range tuple {
		if !f.Partitions[i].mayHold(schema.KindOf(types[i]), v) {
			return false
		}
	}
	return true
}

// ReadList decodes the manifest list that is stored at location.
func ReadList(location string, data []byte) ([]File, error) {
	files, err := readList(data)
	if err != nil {
		return nil, fmt.Errorf("manifest list %s: %w", location, err)
	}
	return files, nil
}

func readList(data []byte) ([]File, error) {
	container, shape, err := openContainer(data)
	if err != nil {
		return nil, err
	}
	if container.Records > maxManifests {
		return nil, fmt.Errorf("it has %d manifests, and the limit is %d", container.Records, maxManifests)
	}
	d := listDecoder{files: slices.Grow([]File(nil), min(container.Records, 4096))} // the claim is not checked yet
	var buf []byte
	for _, block := range container.Blocks {
		if buf, err = container.Read(block, buf, func(c *avro.Cursor) { d.file(c, shape.root) }); err != nil {
			return nil, err
		}
	}
	return d.files, nil
}

type listDecoder struct {
	files     []File
	summaries int
}

func (d *listDecoder) file(c *avro.Cursor, record *avro.Type) {
	f := Unlisted("", Unknown)
	for _, field := range record.Fields {
		t := c.Branch(field.Type)
		if t == nil {
			continue
		}
		switch field.ID {
		case idManifestPath:
			f.Path = string(c.Bytes())
		case idSpec:
			f.SpecID = int(c.Long())
		case idManifestContent:
			content := c.Long()
			if f.Deletes = content == 1; content != 0 && content != 1 {
				c.Fail(fmt.Errorf("a manifest has the unknown content %d", content))
			}
		case idSummaries:
			f.Partitions = d.partitions(c, t)
		case idManifestRowID:
			f.FirstRowID = new(c.Long())
		case idManifestKey:
			f.KeyMetadata = slices.Clone(c.Bytes())
		default:
			if n := f.number(field.ID); n != nil {
				*n = c.Long()
			} else {
				c.Skip(t)
			}
		}
	}
	if f.Path == "" || f.SpecID < 0 || f.Length < 0 || f.SequenceNumber < 0 {
		c.Fail(errors.New("a manifest lacks its location, length, partition spec or sequence number"))
	}
	if max(f.Added.Files, f.Existing.Files, f.Deleted.Files) >= 1<<31 {
		c.Fail(errors.New("a manifest's count of files is out of range"))
	}
	if f.Deletes {
		f.FirstRowID = nil
	} else if f.FirstRowID != nil && *f.FirstRowID < 0 {
		c.Fail(errors.New("a manifest's first row ID is negative"))
	}
	d.files = append(d.files, f)
}

// number returns where the 64-bit field with the given ID is kept, or nil.
func (f *File) number(id int) *int64 {
	switch id {
	case idManifestLength:
		return &f.Length
	case idAddedSnapshot:
		return &f.SnapshotID
	case idManifestSequence:
		return &f.SequenceNumber
	case idMinSequence:
		return &f.MinSequenceNumber
	case idAddedFiles:
		return &f.Added.Files
	case idExistingFiles:
		return &f.Existing.Files
	case idDeletedFiles:
		return &f.Deleted.Files
	case idAddedRows:
		return &f.Added.Rows
	case idExistingRows:
		return &f.Existing.Rows
	case idDeletedRows:
		return &f.Deleted.Rows
	}
	return nil
}

func (d *listDecoder) partitions(c *avro.Cursor, array *avro.Type) []Summary {
	var summaries []Summary
	for n := c.Items(); n > 0; n = c.Items() {
		if d.summaries += n; d.summaries > maxSummaries {
			c.Fail(fmt.Errorf("it has more than the limit of %d partition summaries", maxSummaries))
			break
		}
		for range n {
			summaries = append(summaries, readSummary(c, c.Branch(array.Items)))
		}
	}
	return summaries
}

func readSummary(c *avro.Cursor, record *avro.Type) (s Summary) {
	if record == nil {
		return s
	}
	for _, field := range record.Fields {
		t := c.Branch(field.Type)
		if t == nil {
			continue
		}
		switch field.ID {
		case idContainsNull:
			s.NoNulls = !c.Bool()
		case idContainsNaN:
			s.NoNaNs = !c.Bool()
		case idSummaryLower:
			s.Lower = slices.Clone(c.Bytes())
		case idSummaryUpper:
			s.Upper = slices.Clone(c.Bytes())
		default:
			c.Skip(t)
		}
	}
	return s
}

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
