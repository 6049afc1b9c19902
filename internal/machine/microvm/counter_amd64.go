package microvm

// readCounter returns the processor's time-stamp counter.
func readCounter() uint64
