package sqlite

import (
	_ "unsafe" // for go:linkname

	"modernc.org/libc"
	lib "modernc.org/sqlite/lib"
)

//go:linkname pageCaches modernc.org/sqlite/lib._pcache1_g
var pageCaches lib.TPCacheGlobal

// separateCaches gives each later connection a page cache of its own, as SQLite does by default. The translated
// library is built to keep all pages under one lock, and has no setting for that. A writer
// that meets a reader there is put behind every goroutine that has work. SQLite reads the choice
// without a lock, so it is made as the program starts.
func separateCaches() {
	tls := libc.NewTLS()
	defer tls.Close()
	lib.Xsqlite3_initialize(tls) // which would reset the choice; a failure shows when a database is opened
	pageCaches.FseparateCache = 1
}
