package main

import "testing"

func TestTheHeapGrowsLessAsItNearsTheBudget(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 1100, 24: 300, 48: 100, 200: 100, 250: 60, 400: 20, 1 << 20: 20} {
		if got := growthFor(liveMiB << 20); got != want {
			t.Errorf("with %d MiB in use it may grow by %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
