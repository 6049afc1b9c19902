package host

import "testing"

func TestTheCollectorsHeadroomIsBoundedUntilTheHeapOutgrowsIt(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 1200, 4: 1200, 8: 600, 12: 500, 48: 200, 96: 100, 500: 100} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("with %d MiB live: got %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
