package sqlite

import (
	"runtime/debug"
	"time"
)

const (
	// restDelay is how long the writer must have had no work before it gives memory back.
	restDelay = 2 * time.Second
	// restEvery counts the transactions that make a rest worth its cost, which is a full collection.
	restEvery = 512
)

// restTimer rings when a spell of work is over. It keeps real time, and is never set while the store is at rest.
type restTimer struct {
	*time.Timer
	transactions int
}

func newRestTimer() *restTimer {
	t := &restTimer{Timer: time.NewTimer(restDelay)}
	t.Stop()
	return t
}

func (t *restTimer) count(transactions int) {
	if t.transactions += transactions; t.transactions >= restEvery {
		t.Reset(restDelay)
	}
}

// freeMemory gives back the memory that only made work fast, so that waiting costs little.
func (d *Driver) freeMemory() {
	d.rest.transactions = 0
	d.memory.Forget()
	const shrink = "PRAGMA shrink_memory" // one that fails keeps its pages
	_ = d.writer.Exec(shrink)
	for range readerCount {
		select {
		case reader := <-d.readers:
			_ = reader.Exec(shrink)
			d.readers <- reader
		default:
		}
	}
	go debug.FreeOSMemory()
}
