//go:build !(linux || darwin || dragonfly || freebsd || netbsd || openbsd)

package ask

import "os"

// discardInput keeps what was typed ahead: these systems have no ioctl for it.
func discardInput(*os.File) error { return nil }
