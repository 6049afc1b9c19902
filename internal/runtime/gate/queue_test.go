package gate

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/store"
)

func TestAQueueIsHalvedByOverloadAndWidensAgain(t *testing.T) {
	t.Parallel()
	var state store.Queue
	var widths []int
	now := time.Now()
	show := func(shown load, inFlight, times int) {
		for range times {
			state = adapt(state, shown, inFlight, now)
		}
		widths = append(widths, state.Width)
	}

	show(overloaded, 1, 1)
	show(overloaded, 25, 1)
	show(overloaded, 25, 1)
	show(unknown, 6, 50)
	show(coping, 6, 5)
	show(coping, 6, 1)
	show(overloaded, 1, 3)
	now = now.Add(calm)
	show(coping, 1, 24)
	show(coping, 1, widest)

	if want := []int{0, 12, 6, 6, 6, 7, 1, 25, 0}; !slices.Equal(widths, want) {
		t.Errorf("widths %v, want %v", widths, want)
	}
}

func TestAQueueGoesByAddressAndKey(t *testing.T) {
	t.Parallel()
	id := func(name, url, key string) string { return queueOf(model.Provider{Name: name, BaseURL: url}, key).id }
	one := id("a", "http://x/v1", "k")
	if one != id("b", "http://x/v1/", "k\n") || one == id("a", "http://y/v1", "k") || one == id("a", "http://x/v1", "j") {
		t.Error("only the address and the key may tell queues apart")
	}
}

func TestSilenceIsExcusedOnlyWhileItHasACause(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const idle = 5 * time.Minute
		tr := &traffic{flights: map[*flight]bool{}}
		expect := func(when string, f *flight, want time.Duration) {
			t.Helper()
			if got := f.Extension(); got != want {
				t.Errorf("%s: excused for %s, want %s", when, got, want)
			}
		}
		answer := func(f *flight) { f.Heard(); f.Begun() }

		ahead, behind := tr.depart(idle, 0), tr.depart(idle, 0)
		answer(ahead)
		time.Sleep(time.Hour)
		expect("once it has begun", ahead, 0)
		expect("behind a call that is being answered", behind, idle)
		if ahead.land() {
			t.Error("a long reply with a prompt first byte counts as slow")
		}
		time.Sleep(time.Minute)
		expect("at the front", behind, idle-time.Minute)
		answer(tr.depart(idle, 0))
		time.Sleep(idle)
		expect("overtaken", behind, 0)
		if !behind.land() {
			t.Error("an hour's silence does not count as slow")
		}

		tr = &traffic{local: true, flights: map[*flight]bool{}}
		reading := tr.depart(idle, 30_000)
		time.Sleep(2 * time.Hour)
		expect("a local server that reads a long prompt", reading, 10*time.Minute)
		time.Sleep(10 * time.Minute)
		expect("one that hangs", reading, 0)
	})
}
