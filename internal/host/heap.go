package host

import (
	"runtime"
)

// heapFloor counts as live for the garbage collector, and is never touched, so
// never resident. A server's own live heap is a few MiB, and without it the
// collector runs about once for each team run. Unlike a higher GOGC, it adds a
// fixed amount to a heap that has grown.
const heapFloor = 16 << 20

// floorHeap applies heapFloor until release is called.
func floorHeap() (release func()) {
	floor := make([]byte, heapFloor)
	return func() { runtime.KeepAlive(floor) }
}
