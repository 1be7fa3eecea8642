package hivetypes

import (
	"fmt"
	"strings"

	"github.com/lakekit/lakekit/schema"
)

// Name returns the nearest type that every version of Hive knows.
func Name(t schema.Type) string {
	switch t := t.(type) {
	case schema.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision(), t.Scale())
	case *schema.ListType:
		return "array<" + Name(t.Element) + ">"
	case *schema.MapType:
		return "map<" + Name(t.KeyType) + "," + Name(t.ValueType) + ">"
	case *schema.StructType:
		members := make([]string, len(t.FieldList))
		for i, f := range t.FieldList {
			members[i] = f.Name + ":" + Name(f.Type)
		}
		return "struct<" + strings.Join(members, ",") + ">"
	}
	switch kind := schema.KindOf(t); kind {
	case schema.KindBoolean, schema.KindInt, schema.KindFloat, schema.KindDouble, schema.KindDate:
		return t.String()
	case schema.KindLong:
		return "bigint"
	case schema.KindString, schema.KindTime, schema.KindUUID:
		return "string"
	case schema.KindUnknown:
		return "void"
	default:
		if kind.IsTimestamp() {
			return "timestamp"
		}
		return "binary"
	}
}
