package filter

import (
	"encoding/json"

	"github.com/lakekit/lakekit/schema"
)

// Literals returns, by field ID, the values in what [Bound.Encode] returned. It needs
// no schema, so it reads the tests of columns that were since dropped or widened.
// Other text has none.
func Literals(text string) map[int][]schema.Value {
	values := map[int][]schema.Value{}
	var s stored
	if json.Unmarshal([]byte(text), &s) == nil {
		s.addLiterals(values)
	}
	return values
}

func (s stored) addLiterals(values map[int][]schema.Value) {
	if len(s.Values) > 0 {
		values[s.FieldID] = append(values[s.FieldID], s.Values...)
	}
	for _, operand := range s.Operands {
		operand.addLiterals(values)
	}
}
