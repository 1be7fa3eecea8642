package shapes

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"time"
)

// words is a made-up language, commonest word first.
var words = sync.OnceValue(func() []string {
	const consonants, vowels = "bcdfghklmnprstvw", "aeiou"
	r := rand.New(rand.NewPCG(0, 0))
	all := make([]string, 1<<14)
	for i := range all {
		var letters []byte
		for range 2 + r.IntN(3) {
			letters = append(letters, consonants[r.IntN(len(consonants))], vowels[r.IntN(len(vowels))])
		}
		all[i] = string(letters)
	}
	return all
})

// word follows Zipf's law, roughly, as real text does.
func word(r *rand.Rand) string { return words()[r.IntN(2<<r.IntN(14))] }

func prose(r *rand.Rand, bytes int) string {
	var text strings.Builder
	text.Grow(bytes + 16)
	for text.WriteString(word(r)); text.Len() < bytes; text.WriteString(word(r)) {
		text.WriteByte(' ')
	}
	return text.String()
}

// timeOf rises with the ID, by a second a row, but not steadily.
func timeOf(r *rand.Rand, id int64) time.Time {
	const start = 1_767_225_600_000 // 2026
	return time.UnixMilli(start + id*1000 + r.Int64N(60_000)).UTC()
}

// fill sets the fields of a flat struct but the first. A share of its pointers get a value. The spread of a field's
// values follows from its position, so that some columns suit a dictionary and others do not.
func fill[T any](r *rand.Rand, row *T, id int64, share float64) {
	fields := reflect.ValueOf(row).Elem()
	for i := 1; i < fields.NumField(); i++ {
		field := fields.Field(i)
		if field.Kind() == reflect.Pointer {
			if r.Float64() >= share {
				continue
			}
			field.Set(reflect.New(field.Type().Elem()))
			field = field.Elem()
		}
		switch value := field.Addr().Interface().(type) {
		case *int32:
			*value = r.Int32N(2 << (i % 20))
		case *int64:
			*value = r.Int64N(16 << (i % 12 * 3))
		case *float64:
			if *value = r.NormFloat64() * 100; i%4 > 0 {
				*value = math.Round(*value*100) / 100
			}
		case *string:
			if *value = words()[r.IntN(4<<(i%12))]; i%4 == 0 {
				*value = prose(r, 25)
			}
		case *bool:
			*value = r.IntN(2+i%10) == 0
		case *time.Time:
			*value = timeOf(r, id)
		}
	}
}
