package sqlite

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"reflect"

	"modernc.org/libc"
	"modernc.org/libc/sys/types"
	lib "modernc.org/sqlite/lib"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

// scratchBytes holds the texts of nearly every statement.
const scratchBytes = 32 << 10

// parameters is the memory, outside Go's heap, from which SQLite reads a statement's texts.
type parameters struct {
	inUse   bool
	scratch uintptr
	used    int
	large   []uintptr // those that did not fit
}

func (p *parameters) bind(tls *libc.TLS, handle uintptr, args []any) error {
	p.inUse = true
	for i, arg := range args {
		if err := p.bindOne(tls, handle, int32(i+1), arg); err != nil {
			return fmt.Errorf("parameter %d: %w", i+1, err)
		}
	}
	return nil
}

func (p *parameters) bindOne(tls *libc.TLS, handle uintptr, i int32, arg any) error {
	var code int32
	switch v := arg.(type) {
	case nil:
		code = lib.Xsqlite3_bind_null(tls, handle, i)
	case int64:
		code = lib.Xsqlite3_bind_int64(tls, handle, i, v)
	case int:
		code = lib.Xsqlite3_bind_int64(tls, handle, i, int64(v))
	case bool:
		code = lib.Xsqlite3_bind_int64(tls, handle, i, libc.Bool64(v))
	case float64:
		code = lib.Xsqlite3_bind_double(tls, handle, i, v)
	case string:
		code = p.bindText(tls, handle, i, v)
	case *string:
		if v == nil {
			return p.bindOne(tls, handle, i, nil)
		}
		code = p.bindText(tls, handle, i, *v)
	case []byte:
		code = lib.SQLITE_NOMEM
		if at := p.reserve(tls, len(v)); at != 0 {
			copy(libc.GoBytes(at, len(v)), v)
			code = lib.Xsqlite3_bind_blob64(tls, handle, i, at, lib.Tsqlite3_uint64(len(v)), 0)
		}
	default:
		value, err := stmt.Value(arg)
		if err != nil {
			return err
		}
		if reflect.TypeOf(value) == reflect.TypeOf(arg) {
			return fmt.Errorf("a %T cannot be stored", arg)
		}
		return p.bindOne(tls, handle, i, value)
	}
	if code != lib.SQLITE_OK {
		return errors.New(libc.GoString(lib.Xsqlite3_errstr(tls, code)))
	}
	return nil
}

func (p *parameters) bindText(tls *libc.TLS, handle uintptr, i int32, text string) int32 {
	at := p.reserve(tls, len(text))
	if at == 0 {
		return lib.SQLITE_NOMEM
	}
	copy(libc.GoBytes(at, len(text)), text)
	return lib.Xsqlite3_bind_text64(tls, handle, i, at, lib.Tsqlite3_uint64(len(text)), 0, lib.SQLITE_UTF8)
}

// reserve returns room that lasts until release, or 0.
func (p *parameters) reserve(tls *libc.TLS, size int) uintptr {
	if p.scratch == 0 {
		p.scratch = libc.Xmalloc(tls, scratchBytes)
	}
	if p.scratch == 0 || size > scratchBytes-p.used {
		at := libc.Xmalloc(tls, types.Size_t(size+1))
		p.large = append(p.large, at)
		return at
	}
	p.used += size
	return p.scratch + uintptr(p.used-size)
}

func (p *parameters) release(tls *libc.TLS, handle uintptr) {
	lib.Xsqlite3_clear_bindings(tls, handle)
	for _, at := range p.large {
		libc.Xfree(tls, at)
	}
	p.inUse, p.used, p.large = false, 0, nil
}

func (p *parameters) free(tls *libc.TLS) { libc.Xfree(tls, p.scratch) }

// row is the one that a statement has stepped to.
type row struct {
	tls    *libc.TLS
	handle uintptr
}

// Scan takes what that of database/sql does, but for times.
func (r *row) Scan(into ...any) error {
	if columns := int(lib.Xsqlite3_column_count(r.tls, r.handle)); columns != len(into) {
		return fmt.Errorf("a row of %d columns was read into %d fields", columns, len(into))
	}
	for i, field := range into {
		if err := r.scan(int32(i), field); err != nil {
			return fmt.Errorf("column %s: %w", libc.GoString(lib.Xsqlite3_column_name(r.tls, r.handle, int32(i))), err)
		}
	}
	return nil
}

func (r *row) scan(i int32, field any) error {
	switch field := field.(type) {
	case stmt.Decoder:
		return field.Decode(r.bytes(i))
	case *[]byte:
		*field = bytes.Clone(r.bytes(i))
		return nil
	case *sql.RawBytes:
		*field = r.bytes(i)
		return nil
	}
	return stmt.Assign(field, r.value(i))
}

// Values implements stmt.RawRow.
func (r *row) Values() (stmt.Values, error) {
	values := make(stmt.Values, lib.Xsqlite3_column_count(r.tls, r.handle))
	for i := range values {
		values[i] = r.value(int32(i))
	}
	return values, nil
}

func (r *row) value(i int32) any {
	switch lib.Xsqlite3_column_type(r.tls, r.handle, i) {
	case lib.SQLITE_NULL:
		return nil
	case lib.SQLITE_INTEGER:
		return r.integer(i)
	case lib.SQLITE_FLOAT:
		return lib.Xsqlite3_column_double(r.tls, r.handle, i)
	}
	return string(r.bytes(i))
}

func (r *row) integer(i int32) int64 { return lib.Xsqlite3_column_int64(r.tls, r.handle, i) }

// bytes is valid until the next step.
func (r *row) bytes(i int32) []byte {
	at := lib.Xsqlite3_column_blob(r.tls, r.handle, i)
	return libc.GoBytes(at, int(lib.Xsqlite3_column_bytes(r.tls, r.handle, i)))
}
