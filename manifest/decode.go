package manifest

import (
	"fmt"
	"slices"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/schema"
)

// maxItems bounds the columns, split offsets and equality IDs of one entry.
const maxItems = 100_000

var errItems = fmt.Errorf("an entry has more than the limit of %d columns or offsets", maxItems)

// decoder reads entries one after another into the same memory. Its byte slices
// alias the block.
type decoder struct {
	*Reader
	Entry
	path, format []byte
	values       []byte // backs File.Partition
	firstRowID   int64  // backs File.FirstRowID

	// whole asks for every field; slots then finds a column in File.Metrics.
	// Otherwise File.Metrics holds just the columns in wanted, in that order.
	whole  bool
	slots  map[int]int
	wanted []int
}

func noMetrics(fieldID int) schema.Metrics {
	return schema.Metrics{FieldID: fieldID, Size: Unknown, Values: Unknown, Nulls: Unknown, NaNs: Unknown}
}

// next decodes one entry and reports whether it is sound.
func (d *decoder) next(c *avro.Cursor) bool {
	d.Status, d.SnapshotID, d.SequenceNumber, d.FileSequenceNumber = Unknown, d.file.SnapshotID, Unknown, Unknown
	d.path, d.format, d.values = nil, nil, d.values[:0]
	f := &d.File
	f.Content, f.Records, f.Size, f.SortOrderID, f.FirstRowID = Data, Unknown, Unknown, 0, nil
	f.Partition = slices.Grow(f.Partition[:0], d.tuples.width)[:d.tuples.width]
	clear(f.Partition)
	f.Metrics = f.Metrics[:0]
	for _, id := range d.wanted {
		f.Metrics = append(f.Metrics, noMetrics(id))
	}

	d.record(c, d.shape.root)

	// Version 1 has no sequence numbers, and its manifests are listed with zero.
	if inherited := d.file.SequenceNumber; d.Status == Added || inherited == 0 {
		if d.SequenceNumber == Unknown {
			d.SequenceNumber = inherited
		}
		if d.FileSequenceNumber == Unknown {
			d.FileSequenceNumber = inherited
		}
	}
	if err := d.check(len(d.path) > 0 && len(d.format) > 0, d.file.Deletes); err != nil {
		c.Fail(fmt.Errorf("file %.200q: %w", d.path, err))
	}
	return c.Err() == nil
}

// release hands over the entry that was just decoded, with the memory behind it.
func (d *decoder) release() Entry {
	e := d.Entry
	e.File.Path, e.File.Format, e.File.SpecID = string(d.path), string(d.format), d.file.SpecID
	if len(e.File.Metrics) == 0 {
		e.File.Metrics = nil
	}
	if e.File.FirstRowID != nil {
		e.File.FirstRowID = new(d.firstRowID)
	}
	d.File, d.values = DataFile{Metrics: make([]schema.Metrics, 0, len(e.File.Metrics))}, nil
	clear(d.slots)
	return e
}

func (d *decoder) record(c *avro.Cursor, record *avro.Type) {
	for i := range record.Fields {
		field := &record.Fields[i]
		t := c.Branch(field.Type)
		if t == nil {
			continue
		}
		switch field.ID {
		case idStatus:
			d.Status = Status(c.Long())
		case idSnapshot:
			d.SnapshotID = c.Long()
		case idSequenceNumber:
			d.SequenceNumber = c.Long()
		case idFileSequenceNumber:
			d.FileSequenceNumber = c.Long()
		case idDataFile:
			d.record(c, t)
		case idContent:
			d.File.Content = Content(c.Long())
		case idPath:
			d.path = c.Bytes()
		case idFormat:
			d.format = c.Bytes()
		case idPartition:
			d.values = d.tuples.decode(c, d.File.Partition, d.values)
		case idRecords:
			d.File.Records = c.Long()
		case idSize:
			d.File.Size = c.Long()
		case idSortOrder:
			d.File.SortOrderID = int(c.Long())
		case idFirstRowID:
			// A snapshot without row IDs has none, whatever its manifests say.
			if d.firstRowID = c.Long(); d.file.FirstRowID != nil {
				d.File.FirstRowID = &d.firstRowID
			}
		case idColumnSizes, idValueCounts, idNullCounts, idNaNCounts, idLowerBounds, idUpperBounds:
			d.metrics(c, field.ID, t.Items)
		default:
			d.detail(c, field.ID, t)
		}
	}
}

// detail decodes the fields that planning has no use for.
func (d *decoder) detail(c *avro.Cursor, id int, t *avro.Type) {
	switch f := &d.File; {
	case !d.whole:
		c.Skip(t)
	case id == idKeyMetadata:
		f.KeyMetadata = c.Bytes()
	case id == idSplitOffsets:
		f.SplitOffsets = readNumbers[int64](c, t.Items)
	case id == idEqualityIDs:
		f.EqualityIDs = readNumbers[int](c, t.Items)
	case id == idReferencedDataFile:
		f.ReferencedDataFile = string(c.Bytes())
	case id == idContentOffset:
		f.ContentOffset = c.Long()
	case id == idContentSize:
		f.ContentSize = c.Long()
	default:
		c.Skip(t)
	}
}

func readNumbers[T int | int64](c *avro.Cursor, item *avro.Type) (numbers []T) {
	for n := c.Items(); n > 0; n = c.Items() {
		if len(numbers)+n > maxItems {
			c.Fail(errItems)
			break
		}
		for range n {
			if c.Branch(item) != nil {
				numbers = append(numbers, T(c.Long()))
			}
		}
	}
	return numbers
}

// metrics decodes one of the maps from column to statistic. They are most of a
// manifest, so it passes in bulk over what follows the last wanted column.
func (d *decoder) metrics(c *avro.Cursor, id int, item *avro.Type) {
	pair := item.NonNull().Fields
	key, value := pair[0].Type, pair[1].Type
	plain := item.Kind == avro.Record && key.Kind != avro.Union && value.Kind != avro.Union
	bounds := id == idLowerBounds || id == idUpperBounds
	missing := len(d.wanted)
	if id == idColumnSizes {
		missing = 0
	}
	for n := c.Items(); n > 0; n = c.Items() {
		for ; n > 0 && (missing > 0 || d.whole || !plain); n-- {
			if !plain && c.Branch(item) == nil {
				continue
			}
			var m *schema.Metrics
			if plain || c.Branch(key) != nil {
				m = d.column(c, int(c.Long()))
			}
			switch {
			case !plain && c.Branch(value) == nil:
			case m != nil:
				readMetric(c, id, m)
				missing--
			case bounds:
				c.Bytes()
			default:
				c.Long()
			}
		}
		if bounds {
			c.SkipKeyedBytes(n)
		} else {
			c.SkipLongs(2 * n)
		}
	}
}

// column returns where the metrics of a column go, or nil if they are not wanted.
func (d *decoder) column(c *avro.Cursor, fieldID int) *schema.Metrics {
	if !d.whole {
		if slot := slices.Index(d.wanted, fieldID); slot >= 0 {
			return &d.File.Metrics[slot]
		}
		return nil
	}
	slot, ok := d.slots[fieldID]
	if !ok {
		if slot = len(d.File.Metrics); slot == maxItems {
			c.Fail(errItems)
			return nil
		}
		d.slots[fieldID] = slot
		d.File.Metrics = append(d.File.Metrics, noMetrics(fieldID))
	}
	return &d.File.Metrics[slot]
}

func readMetric(c *avro.Cursor, id int, m *schema.Metrics) {
	switch id {
	case idLowerBounds:
		m.Lower = c.Bytes()
	case idUpperBounds:
		m.Upper = c.Bytes()
	default:
		*countOf(m, id) = max(c.Long(), Unknown)
	}
}

// countOf returns the count that the map with the given ID holds.
func countOf(m *schema.Metrics, id int) *int64 {
	switch id {
	case idColumnSizes:
		return &m.Size
	case idValueCounts:
		return &m.Values
	case idNullCounts:
		return &m.Nulls
	default:
		return &m.NaNs
	}
}
