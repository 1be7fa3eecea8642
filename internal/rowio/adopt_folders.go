package rowio

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"

	"github.com/lakekit/lakekit/internal/column"
	"github.com/lakekit/lakekit/partition"
	"github.com/lakekit/lakekit/schema"
)

// hiveNull is how Hive writes null in a folder's name.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// folders is what the KEY=VALUE folders above a file say of its rows. Where two have
// one key, the inner one counts.
type folders struct {
	columns    map[int]columnFolder // by field ID
	partitions map[int]string       // the text of a transform's result, by its place in the spec
}

type columnFolder struct {
	name  string
	value schema.Value
}

func parseFolders(c Candidate, spec *partition.Spec, s *schema.Schema, zone *time.Location) (folders, error) {
	f := folders{map[int]columnFolder{}, map[int]string{}}
	positions := map[string]int{}
	for i, field := range spec.Fields() {
		positions[field.Name] = i
	}
	for depth, name := range slices.Concat(c.Above, c.Below) {
		key, text, found := strings.Cut(name, "=")
		if !found {
			continue
		}
		key, text = unescapeHive(key), unescapeHive(text)
		target, err := schema.Find(s, key)
		position, isPartition := positions[key]
		switch {
		case err == nil && schema.KindOf(target.Type).IsPrimitive():
			folder := columnFolder{name: name}
			if text != hiveNull {
				if folder.value, err = schema.TextParser(target.Type, zone)([]byte{}, text); err != nil {
					return f, fmt.Errorf("folder %q: %w", name, err)
				}
			}
			f.columns[target.ID] = folder
		case isPartition:
			f.partitions[position] = strings.ReplaceAll(text, hiveNull, "null")
		case depth >= len(c.Above):
			return f, fmt.Errorf("folder %q names no column of the table; add the column, or name that folder itself to do without its value", name)
		}
	}
	return f, nil
}

var hiveEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`%[[:xdigit:]]{2}`) })

// unescapeHive leaves a percent sign alone unless two hexadecimal digits follow, as Hive does.
func unescapeHive(text string) string {
	return hiveEscape().ReplaceAllStringFunc(text, func(escape string) string {
		plain, _ := url.PathUnescape(escape) // it is well formed
		return plain
	})
}

func (f folders) values() map[int]schema.Value {
	values := make(map[int]schema.Value, len(f.columns))
	for id, folder := range f.columns {
		values[id] = folder.value
	}
	return values
}

// checkKept refuses a value that would be lost, being in neither the file nor its partition.
func (f folders) checkKept(spec *partition.Spec, inFile func(id int) bool) error {
	inPartition := map[int]bool{}
	for _, field := range spec.Fields() {
		if _, isIdentity := field.Transform.(iceberg.IdentityTransform); isIdentity {
			inPartition[field.SourceID()] = true
		}
	}
	for id, folder := range f.columns {
		if !inFile(id) && !inPartition[id] {
			return fmt.Errorf("folder %q has a value that the file lacks; to keep it, partition the table by that column", folder.name)
		}
	}
	return nil
}

// checkRows refuses rows that contradict their folders.
func (f folders) checkRows(b arrow.RecordBatch, s *schema.Schema) error {
	for id, folder := range f.columns {
		c, _ := schema.FindID(s, id)
		cells, kind := column.NewCells(column.Leaf(b, c.Path)), schema.KindOf(c.Type)
		for row := range int(b.NumRows()) {
			if v := cells.At(row); (v == nil) != (folder.value == nil) || v != nil && schema.Compare(kind, v, folder.value) != 0 {
				text := partition.FormatValue(iceberg.IdentityTransform{}, c.Type, v)
				return &schema.ValueError{Column: c.FullName, Row: int64(row), Err: fmt.Errorf("%.60q contradicts the folder %q", text, folder.name)}
			}
		}
	}
	return nil
}

// checkPartition refuses a tuple that contradicts folders such as at_day=2026-07-25.
func (f folders) checkPartition(spec *partition.Spec, s *schema.Schema, tuple partition.Tuple) error {
	for i, field := range spec.Fields() {
		source, _ := schema.FindID(s, field.SourceID())
		if want, given := f.partitions[i]; given {
			if got := partition.FormatValue(field.Transform, source.Type, tuple[i]); got != want {
				return fmt.Errorf("its partition %.60q contradicts the folder %q", got, field.Name+"="+want)
			}
		}
	}
	return nil
}
