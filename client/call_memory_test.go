package client

import (
	"maps"
	"slices"
	"testing"
)

func TestARunnerForgetsTheOldestCallsThatNobodyWorksOn(t *testing.T) {
	m := newCallMemory(2)
	m.hold("held")

	for _, id := range []string{"held", "a", "b", "a", "c"} {
		m.release(m.hold(id))
	}

	if got, want := slices.Sorted(maps.Keys(m.calls)), []string{"a", "c", "held"}; !slices.Equal(got, want) {
		t.Errorf("it remembers %q, want %q", got, want)
	}
}
