package schema

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
)

func TestShortcutsAgreeWithTheGeneralParsers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"", "-", ".", "-.", "-0", "-0.0", ".5", "5.", "1.2.3", "2147483648", "-2147483648", "9007199254740993", "2024-02-29", "1900-02-29", "0000-01-01"}
	for range 3000 {
		at := time.UnixMicro(random.Int64N(315e15) - 62e15).UTC()
		for _, text := range []string{
			strconv.FormatInt((random.Int64()-1<<62)>>random.IntN(63), 10),
			strconv.FormatFloat(random.NormFloat64()*float64(powersOfTen[random.IntN(12)]), 'f', random.IntN(12), 64),
			at.Format(time.DateOnly),
			at.Format([]string{time.DateTime, time.RFC3339Nano, "2006-01-02 15:04:05.999-07", "2006-01-02T15:04:05.000000000"}[random.IntN(4)]),
		} {
			const strays = "0123456789-+.:eTZ /"
			damaged := []byte(text)
			damaged[random.IntN(len(text))] = strays[random.IntN(len(strays))]
			texts = append(texts, text, string(damaged), text[:random.IntN(len(text))])
		}
	}
	for _, typ := range []Type{Int, Long, Double, Date, Timestamp, Timestamptz, iceberg.DecimalTypeOf(9, 2), iceberg.DecimalTypeOf(38, 10), iceberg.DecimalTypeOf(38, 30)} {
		for _, zone := range []*time.Location{nil, time.FixedZone("", 3600)} {
			taken, passed := 0, false
			general := bareParser(typ, zone)
			quick := withShortcut(typ, zone, func([]byte, string) ([]byte, error) { passed = true; return nil, nil })
			for _, text := range texts {
				passed = false
				got, _ := quick(nil, text)
				if passed {
					continue
				}
				taken++
				if want, err := general(nil, text); err != nil || !bytes.Equal(got, want) {
					t.Fatalf("%q as %s: the shortcut gives %x, the general parser %x, %v", text, typ, got, want, err)
				}
			}
			if taken == 0 && typ.String() != "decimal(38, 30)" {
				t.Errorf("the shortcut for %s took nothing", typ)
			}
		}
	}
}
