package manifest

import (
	"errors"
	"fmt"
	"sync"

	"github.com/lakekit/lakekit/internal/avro"
)

// The field IDs of a manifest entry and its data file.
const (
	idStatus             = 0
	idSnapshot           = 1
	idDataFile           = 2
	idSequenceNumber     = 3
	idFileSequenceNumber = 4
	idPath               = 100
	idFormat             = 101
	idPartition          = 102
	idRecords            = 103
	idSize               = 104
	idBlockSize          = 105
	idFileOrdinal        = 106
	idSortColumns        = 107
	idColumnSizes        = 108
	idValueCounts        = 109
	idNullCounts         = 110
	idDistinctCounts     = 111
	idLowerBounds        = 125
	idUpperBounds        = 128
	idKeyMetadata        = 131
	idSplitOffsets       = 132
	idContent            = 134
	idEqualityIDs        = 135
	idNaNCounts          = 137
	idSortOrder          = 140
	idFirstRowID         = 142
	idReferencedDataFile = 143
	idContentOffset      = 144
	idContentSize        = 145
)

// The field IDs of a manifest list's entry and its partition summaries.
const (
	idManifestPath     = 500
	idManifestLength   = 501
	idSpec             = 502
	idAddedSnapshot    = 503
	idAddedFiles       = 504
	idExistingFiles    = 505
	idDeletedFiles     = 506
	idSummaries        = 507
	idContainsNull     = 509
	idSummaryLower     = 510
	idSummaryUpper     = 511
	idAddedRows        = 512
	idExistingRows     = 513
	idDeletedRows      = 514
	idManifestSequence = 515
	idMinSequence      = 516
	idManifestContent  = 517
	idContainsNaN      = 518
	idManifestKey      = 519
	idManifestRowID    = 520
)

// shape is a file's Avro schema, checked so that a decoder can trust the type
// of every field whose ID it knows.
type shape struct {
	root      *avro.Type
	partition *avro.Type // nil if the partition tuple is empty
	unknown   bool       // it has fields that a rewrite would lose
}

// shapes holds the schemas seen lately, by their text. A table has only a few.
var shapes struct {
	sync.Mutex
	byText map[string]*shape
}

const maxShapes = 64

func shapeOf(text []byte) (*shape, error) {
	shapes.Lock()
	defer shapes.Unlock()
	if s := shapes.byText[string(text)]; s != nil {
		return s, nil
	}
	root, err := avro.ParseSchema(text)
	if err != nil {
		return nil, err
	}
	if root.Kind != avro.Record || len(root.Fields) == 0 {
		return nil, errors.New("its Avro schema is not a record with fields")
	}
	s := &shape{root: root}
	if err := s.check(root); err != nil {
		return nil, err
	}
	if shapes.byText == nil || len(shapes.byText) >= maxShapes {
		shapes.byText = map[string]*shape{}
	}
	shapes.byText[string(text)] = s
	return s, nil
}

func (s *shape) check(record *avro.Type) error {
	for _, field := range record.Fields {
		t := field.Type.NonNull()
		var nested *avro.Type
		ok := true
		switch field.ID {
		case idStatus, idSnapshot, idSequenceNumber, idFileSequenceNumber, idRecords, idSize, idContent, idSortOrder,
			idFirstRowID, idContentOffset, idContentSize, idManifestRowID,
			idManifestLength, idSpec, idAddedSnapshot, idManifestSequence, idMinSequence, idManifestContent,
			idAddedFiles, idExistingFiles, idDeletedFiles, idAddedRows, idExistingRows, idDeletedRows:
			ok = isNumber(t)
		case idPath, idFormat, idKeyMetadata, idReferencedDataFile,
			idManifestPath, idSummaryLower, idSummaryUpper, idManifestKey:
			ok = isBytes(t)
		case idContainsNull, idContainsNaN:
			ok = t.Kind == avro.Boolean
		case idColumnSizes, idValueCounts, idNullCounts, idNaNCounts:
			ok = isMapOf(t, isNumber)
		case idLowerBounds, idUpperBounds:
			ok = isMapOf(t, isBytes)
		case idSplitOffsets, idEqualityIDs:
			ok = t.Kind == avro.Array && isNumber(t.Items.NonNull())
		case idPartition:
			ok, s.partition = t.Kind == avro.Record && s.partition == nil, t
		case idDataFile:
			ok, nested = t.Kind == avro.Record, t
		case idSummaries:
			if ok = t.Kind == avro.Array && t.Items.NonNull().Kind == avro.Record; ok {
				nested = t.Items.NonNull()
			}
		case idBlockSize, idFileOrdinal, idSortColumns, idDistinctCounts: // deprecated: not to be written again
		default:
			s.unknown = true
		}
		if !ok {
			return fmt.Errorf("field %.40q (ID %d) has the wrong Avro type", field.Name, field.ID)
		}
		if nested != nil {
			if err := s.check(nested); err != nil {
				return err
			}
		}
	}
	return nil
}

func isNumber(t *avro.Type) bool { return t.Kind == avro.Int || t.Kind == avro.Long }

func isBytes(t *avro.Type) bool { return t.Kind == avro.String || t.Kind == avro.Bytes }

// isMapOf reports whether t is an array of pairs of a field ID and a value.
func isMapOf(t *avro.Type, isValue func(*avro.Type) bool) bool {
	if t.Kind != avro.Array {
		return false
	}
	pair := t.Items.NonNull().Fields
	return len(pair) == 2 && isNumber(pair[0].Type.NonNull()) && isValue(pair[1].Type.NonNull())
}

// openContainer splits a manifest or a list into blocks and checks its schema.
func openContainer(data []byte) (*avro.Container, *shape, error) {
	container, err := avro.Open(data)
	if err != nil {
		return nil, nil, err
	}
	s, err := shapeOf(container.Schema())
	return container, s, err
}
