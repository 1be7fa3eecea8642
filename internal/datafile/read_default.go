package datafile

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/lakekit/lakekit/schema"
)

// initialDefault returns the value that a field has in files written before it
// was added. The schema holds it as it was decoded from JSON.
func initialDefault(f schema.Field) (schema.Value, error) {
	var text string
	switch v := f.InitialDefault.(type) {
	case nil:
		return nil, nil
	case string, bool, json.Number:
		text = fmt.Sprint(v)
	case float64:
		if !schema.KindOf(f.Type).IsFloat() && math.Abs(v) >= 1<<53 {
			return nil, fmt.Errorf("its initial-default is too large to be read exactly: %w", errors.ErrUnsupported)
		}
		text = strconv.FormatFloat(v, 'f', -1, 64)
	default:
		return nil, fmt.Errorf("an initial-default of a %s: %w", schema.FormatType(f.Type), errors.ErrUnsupported)
	}
	value, err := schema.TextParser(f.Type, time.UTC)([]byte{}, text)
	if err != nil {
		return nil, fmt.Errorf("its initial-default: %w", err)
	}
	return value, nil
}
