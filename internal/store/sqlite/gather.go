package sqlite

import (
	"unsafe"

	"modernc.org/libc"
	"modernc.org/libc/sys/types"
	lib "modernc.org/sqlite/lib"
)

// SQLite appends each page to its log with two system calls, and has no setting for that. Those would take
// a fourteenth of a run's time. So for the length of a commit, the log's file gets methods that gather
// neighbouring writes into one. The first sync sends what is gathered, and gives the file its own methods
// back. Only after a sync does SQLite tell other connections of the pages. In a log that starts afresh,
// the first sync is that of its header, so that one commit is not gathered.

// gatherer is in memory outside Go's heap. The log's file points at its first field, and so at all of it.
type gatherer struct {
	methods lib.Tsqlite3_io_methods
	// own points at the methods that the file had.
	own uintptr
	// offset is where the used bytes of data belong in the file.
	offset int64
	used   int32
	// SQLite's own method takes less than 128 KiB, and the largest page, of 64 KiB, must fit.
	data [120 << 10]byte
}

type (
	transfer = func(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32
	syncer   = func(tls *libc.TLS, file uintptr, flags int32) int32
)

// gatherLog lasts until the log is synced or end is called. The connection must be synchronous(FULL).
// After a failure, what is left unsent belongs to a transaction that is undone.
func (c *conn) gatherLog() (end func()) {
	file, _ := c.create("main", func(name, out uintptr) int32 { // a failure gives 0, and only costs time
		return lib.Xsqlite3_file_control(c.tls, c.db, name, lib.SQLITE_FCNTL_JOURNAL_POINTER, out)
	})
	if c.gatherer == 0 {
		c.gatherer = libc.Xmalloc(c.tls, types.Size_t(unsafe.Sizeof(gatherer{})))
	}
	if file == 0 || c.gatherer == 0 || *methodsOf(file) == 0 {
		return func() {}
	}
	g := inC[gatherer](c.gatherer)
	g.own, g.used = *methodsOf(file), 0
	g.methods = *inC[lib.Tsqlite3_io_methods](g.own)
	g.methods.FxWrite, g.methods.FxRead, g.methods.FxSync = toC[transfer](gatherWrite), toC[transfer](gatherRead), toC[syncer](gatherSync)
	*methodsOf(file) = c.gatherer
	return func() {
		if *methodsOf(file) == c.gatherer {
			*methodsOf(file) = g.own
		}
	}
}

func gatherWrite(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
	g := inC[gatherer](*methodsOf(file))
	if offset != g.offset+int64(g.used) || int(g.used+size) > len(g.data) {
		if code := g.send(tls, file); code != lib.SQLITE_OK {
			return code
		}
		g.offset = offset
	}
	g.used += int32(copy(g.data[g.used:], libc.GoBytes(data, int(size))))
	return lib.SQLITE_OK
}

func gatherRead(tls *libc.TLS, file, data uintptr, size int32, offset int64) int32 {
	g := inC[gatherer](*methodsOf(file))
	if code := g.send(tls, file); code != lib.SQLITE_OK {
		return code
	}
	return fromC[transfer](inC[lib.Tsqlite3_io_methods](g.own).FxRead)(tls, file, data, size, offset)
}

func gatherSync(tls *libc.TLS, file uintptr, flags int32) int32 {
	g := inC[gatherer](*methodsOf(file))
	*methodsOf(file) = g.own
	if code := g.send(tls, file); code != lib.SQLITE_OK {
		return code
	}
	return fromC[syncer](inC[lib.Tsqlite3_io_methods](g.own).FxSync)(tls, file, flags)
}

func (g *gatherer) send(tls *libc.TLS, file uintptr) int32 {
	size := g.used
	if g.used = 0; size == 0 {
		return lib.SQLITE_OK
	}
	return fromC[transfer](inC[lib.Tsqlite3_io_methods](g.own).FxWrite)(tls, file, uintptr(unsafe.Pointer(&g.data)), size, g.offset)
}

func methodsOf(file uintptr) *uintptr { return &inC[lib.Tsqlite3_file](file).FpMethods }

// inC views SQLite's memory as a T.
func inC[T any](address uintptr) *T { return fromC[*T](address) }

// The translated C holds a pointer, or a function that is no closure, as the same word in a uintptr.
func toC[T any](value T) uintptr  { return *(*uintptr)(unsafe.Pointer(&value)) }
func fromC[T any](word uintptr) T { return *(*T)(unsafe.Pointer(&word)) }
