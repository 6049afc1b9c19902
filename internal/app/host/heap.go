package host

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// A server may allocate headroomTimes its live heap between two collections, within these bounds.
// That heap is a few MiB, or some tens under load, so by default it would collect after every few
// team runs. Unlike a fixed GOGC, this adds nothing to a heap that has outgrown the upper bound.
const (
	headroomTimes = 5
	leastHeadroom = 48 << 20
	mostHeadroom  = 96 << 20
)

// keepHeadroom sets the collector's pace after each collection, until ctx ends.
func keepHeadroom(ctx context.Context) {
	if ctx.Err() != nil {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}}
	metrics.Read(samples)
	debug.SetGCPercent(gcPercent(samples[0].Value.Uint64() + samples[1].Value.Uint64()))
	runtime.AddCleanup(new([64]byte), keepHeadroom, ctx)
}

func gcPercent(liveBytes uint64) int {
	const runtimeMinimum = 4 << 20 // which the percentage multiplies too
	headroom := min(max(headroomTimes*liveBytes, leastHeadroom), mostHeadroom)
	return int(max(100*headroom/max(liveBytes, runtimeMinimum), 100))
}
