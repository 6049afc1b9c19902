//go:build !amd64

package microvm

// readCounter is never called: findParts refuses other processors.
func readCounter() uint64 { return 0 }
