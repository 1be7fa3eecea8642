package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/lakekit/lakekit/internal/avro"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// Layout is what the manifests of one schema, spec and content have in common.
// It costs more to make than a small manifest does, and is safe to share.
type Layout struct {
	header  avro.Header
	spec    *partition.Spec
	types   []valueType
	deletes bool
	version int
}

// NewLayout prepares to write manifests of data files, or of delete files, in
// format version 2 or 3. types are those of the spec's fields.
func NewLayout(version int, s *schema.Schema, spec *partition.Spec, types []schema.Type, deletes bool) (*Layout, error) {
	l := &Layout{spec: spec, deletes: deletes, version: version}
	fields := make([]partition.Field, len(types))
	avroFields := make([]string, len(types))
	taken := map[string]bool{}
	for i, t := range types {
		fields[i] = spec.Field(i)
		l.types = append(l.types, valueTypeOf(t))
		text := avroType(t, fields[i].FieldID)
		if text == "" {
			return nil, fmt.Errorf("partition field %q has type %s: %w", fields[i].Name, t, errors.ErrUnsupported)
		}
		name := schema.SanitizeName(fields[i].Name)
		for taken[name] {
			name += "_"
		}
		taken[name] = true
		avroFields[i] = optional(name, fields[i].FieldID, text)
	}
	schemaJSON, schemaErr := json.Marshal(s)
	specJSON, specErr := json.Marshal(fields)
	if err := errors.Join(schemaErr, specErr); err != nil {
		return nil, err
	}
	content := "data"
	if deletes {
		content = "deletes"
	}
	l.header = avro.NewHeader(entrySchema(version, avroFields),
		"schema", string(schemaJSON),
		"schema-id", strconv.Itoa(s.ID),
		"partition-spec", string(specJSON),
		"partition-spec-id", strconv.Itoa(spec.ID()),
		"format-version", strconv.Itoa(version),
		"content", content,
	)
	return l, nil
}

// Footprint estimates the bytes that the layout occupies.
func (l *Layout) Footprint() int64 { return int64(cap(l.header)) }

// avroType returns the Avro type of a partition field, or "" if there is none.
func avroType(t schema.Type, fieldID int) string {
	v := valueTypeOf(t)
	// Avro wants a distinct name for each definition of a fixed type.
	fixed := fmt.Sprintf(`{"type":"fixed","name":"fixed_%d","size":%d`, fieldID, v.size)
	switch v.kind {
	case schema.KindBoolean, schema.KindInt, schema.KindLong, schema.KindFloat, schema.KindDouble, schema.KindString:
		return `"` + t.String() + `"`
	case schema.KindBinary:
		return `"bytes"`
	case schema.KindDate:
		return `{"type":"int","logicalType":"date"}`
	case schema.KindTime:
		return `{"type":"long","logicalType":"time-micros"}`
	case schema.KindTimestamp, schema.KindTimestamptz:
		return fmt.Sprintf(`{"type":"long","logicalType":"timestamp-micros","adjust-to-utc":%t}`, v.kind.HasZone())
	case schema.KindTimestampNs, schema.KindTimestamptzNs:
		return fmt.Sprintf(`{"type":"long","logicalType":"timestamp-nanos","adjust-to-utc":%t}`, v.kind.HasZone())
	case schema.KindFixed:
		return fixed + "}"
	case schema.KindUUID:
		return fixed + `,"logicalType":"uuid"}`
	case schema.KindDecimal:
		d := t.(schema.DecimalType)
		return fmt.Sprintf(`%s,"logicalType":"decimal","precision":%d,"scale":%d}`, fixed, d.Precision(), d.Scale())
	default:
		return ""
	}
}

// entrySchema lists the fields in the order in which Writer.Add encodes them.
func entrySchema(version int, partitionFields []string) string {
	file := []string{
		required("content", idContent, `"int"`),
		required("file_path", idPath, `"string"`),
		required("file_format", idFormat, `"string"`),
		required("partition", idPartition, record("r102", partitionFields...)),
		required("record_count", idRecords, `"long"`),
		required("file_size_in_bytes", idSize, `"long"`),
		optional("column_sizes", idColumnSizes, intMap(117, `"long"`)),
		optional("value_counts", idValueCounts, intMap(119, `"long"`)),
		optional("null_value_counts", idNullCounts, intMap(121, `"long"`)),
		optional("nan_value_counts", idNaNCounts, intMap(138, `"long"`)),
		optional("lower_bounds", idLowerBounds, intMap(126, `"bytes"`)),
		optional("upper_bounds", idUpperBounds, intMap(129, `"bytes"`)),
		optional("key_metadata", idKeyMetadata, `"bytes"`),
		optional("split_offsets", idSplitOffsets, `{"type":"array","items":"long","element-id":133}`),
		optional("equality_ids", idEqualityIDs, `{"type":"array","items":"int","element-id":136}`),
		optional("sort_order_id", idSortOrder, `"int"`),
		optional("referenced_data_file", idReferencedDataFile, `"string"`),
	}
	if version >= 3 {
		file = append(file,
			optional("first_row_id", idFirstRowID, `"long"`),
			optional("content_offset", idContentOffset, `"long"`),
			optional("content_size_in_bytes", idContentSize, `"long"`),
		)
	}
	return record("manifest_entry",
		required("status", idStatus, `"int"`),
		optional("snapshot_id", idSnapshot, `"long"`),
		optional("sequence_number", idSequenceNumber, `"long"`),
		optional("file_sequence_number", idFileSequenceNumber, `"long"`),
		required("data_file", idDataFile, record("r2", file...)),
	)
}

// The schemas of a list have the fields in the order in which appendFile encodes them.
const (
	listSchemaV2 = listFields + `]}`
	listSchemaV3 = listFields + `,{"name":"first_row_id","type":["null","long"],"default":null,"field-id":520}]}`
)

const listFields = `{"type":"record","name":"manifest_file","fields":[` +
	`{"name":"manifest_path","type":"string","field-id":500},` +
	`{"name":"manifest_length","type":"long","field-id":501},` +
	`{"name":"partition_spec_id","type":"int","field-id":502},` +
	`{"name":"content","type":"int","field-id":517},` +
	`{"name":"sequence_number","type":"long","field-id":515},` +
	`{"name":"min_sequence_number","type":"long","field-id":516},` +
	`{"name":"added_snapshot_id","type":"long","field-id":503},` +
	`{"name":"added_files_count","type":"int","field-id":504},` +
	`{"name":"existing_files_count","type":"int","field-id":505},` +
	`{"name":"deleted_files_count","type":"int","field-id":506},` +
	`{"name":"added_rows_count","type":"long","field-id":512},` +
	`{"name":"existing_rows_count","type":"long","field-id":513},` +
	`{"name":"deleted_rows_count","type":"long","field-id":514},` +
	`{"name":"partitions","type":["null",{"type":"array","items":{"type":"record","name":"r508","fields":[` +
	`{"name":"contains_null","type":"boolean","field-id":509},` +
	`{"name":"contains_nan","type":["null","boolean"],"default":null,"field-id":518},` +
	`{"name":"lower_bound","type":["null","bytes"],"default":null,"field-id":510},` +
	`{"name":"upper_bound","type":["null","bytes"],"default":null,"field-id":511}` +
	`]},"element-id":508}],"default":null,"field-id":507},` +
	`{"name":"key_metadata","type":["null","bytes"],"default":null,"field-id":519}`

// The names given to these are Avro identifiers, which need no escaping.

func record(name string, fields ...string) string {
	return fmt.Sprintf(`{"type":"record","name":"%s","fields":[%s]}`, name, strings.Join(fields, ","))
}

func required(name string, id int, avroType string) string {
	return fmt.Sprintf(`{"name":"%s","type":%s,"field-id":%d}`, name, avroType, id)
}

func optional(name string, id int, avroType string) string {
	return fmt.Sprintf(`{"name":"%s","type":["null",%s],"default":null,"field-id":%d}`, name, avroType, id)
}

func intMap(keyID int, valueType string) string {
	pair := record(fmt.Sprintf("k%d_v%d", keyID, keyID+1), required("key", keyID, `"int"`), required("value", keyID+1, valueType))
	return `{"type":"array","items":` + pair + `,"logicalType":"map"}`
}
