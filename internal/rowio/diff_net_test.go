package rowio

import (
	"math/rand/v2"
	"testing"

	"github.com/zeebo/xxh3"
)

func TestANetterPairsTheEarliestRowsOffBeyondItsBudget(t *testing.T) {
	const rows, budget = 40_000, 64 << 10
	random, n := rand.New(rand.NewPCG(1, 2)), newNetter(2*rows, budget)
	defer n.spill.remove()
	var values []byte
	var counts [2][256]int
	for side := range counts {
		n.rowsOfA = n.rows
		for range rows {
			// Half of all rows are the same, and so in one bucket.
			value := byte(random.IntN(2) * random.IntN(256))
			values = append(values, value)
			counts[side][value]++
			if err := n.add([]fingerprint{xxh3.Hash128([]byte{value})}); err != nil || n.held > budget {
				t.Fatalf("it holds %d bytes: %v", n.held, err)
			}
		}
	}
	if err := n.pairOff(t.Context()); err != nil || n.spill.size < rows*recordBytes {
		t.Fatalf("it spilled %d bytes: %v", n.spill.size, err)
	}
	var seen [2][256]int
	for row, value := range values {
		seen[row/rows][value]++
		want := seen[row/rows][value] <= min(counts[0][value], counts[1][value])
		if got := n.paired[row/64].Load()&(1<<(row%64)) != 0; got != want {
			t.Fatalf("row %d: paired is %v", row, got)
		}
	}
}
