package host

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// heapHeadroom is the least that a server may allocate between two collections.
// Its live heap is a few MiB, so by default it would collect about once for each
// team run. Unlike a fixed GOGC, this adds nothing to a heap that has grown.
const heapHeadroom = 48 << 20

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
	return int(max(100*heapHeadroom/max(liveBytes, runtimeMinimum), 100))
}
