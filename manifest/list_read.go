package manifest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/internal/avro"
)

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
