package host

import "testing"

func TestTheCollectorsHeadroomIsFixedUntilTheHeapOutgrowsIt(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 1200, 4: 1200, 12: 400, 48: 100, 500: 100} {
		if got := gcPercent(liveMiB << 20); got != want {
			t.Errorf("with %d MiB live: got %d%%, want %d%%", liveMiB, got, want)
		}
	}
}
