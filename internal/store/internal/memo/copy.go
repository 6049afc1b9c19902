package memo

import (
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// A row is copied on its way into the memory and out, so that nothing a caller does to it can change
// what is remembered. Only Peek lends the memory's own. A step copies several, so the fields that refer to anything
// are listed once for each type, and only those that are set cost time. The general libraries visit every field.

// assign is *to = *from, after which the two share nothing.
func assign[T any](to, from *T) {
	*to = *from
	detach(reflect.ValueOf(to))
}

// copyOf is assign for a row that usually refers to nothing, and then costs no allocation.
func copyOf[T any](from *T) T {
	if !slices.ContainsFunc(referencesIn(reflect.TypeFor[T]()), func(r reference) bool { return r.isSet(unsafe.Pointer(from)) }) {
		return *from
	}
	to := new(T)
	assign(to, from)
	return *to
}

// detach gives the value to which a pointer leads its own copy of all that it refers to.
func detach(pointer reflect.Value) {
	base := pointer.UnsafePointer()
	for _, r := range referencesIn(pointer.Type().Elem()) {
		if r.isSet(base) {
			field := reflect.NewAt(r.kind, unsafe.Add(base, r.offset)).Elem()
			field.Set(duplicate(field))
		}
	}
}

func duplicate(v reflect.Value) reflect.Value {
	switch v.Kind() {
	case reflect.Slice:
		list := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		if reflect.Copy(list, v); len(referencesIn(v.Type().Elem())) > 0 {
			for i := range list.Len() {
				detach(list.Index(i).Addr())
			}
		}
		return list
	case reflect.Map:
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			entries.SetMapIndex(key, detached(value))
		}
		return entries
	case reflect.Pointer:
		return detached(v.Elem()).Addr()
	default:
		return detached(v.Elem())
	}
}

func detached(v reflect.Value) reflect.Value {
	own := reflect.New(v.Type())
	own.Elem().Set(v)
	detach(own)
	return own.Elem()
}

// reference is a slice, a map, a pointer or an interface inside a type.
type reference struct {
	kind   reflect.Type
	offset uintptr
}

// isSet goes by the first word, which in each of the four is nil only if the whole is.
func (r reference) isSet(base unsafe.Pointer) bool {
	return *(*unsafe.Pointer)(unsafe.Add(base, r.offset)) != nil
}

var references sync.Map // a type to its []reference

func referencesIn(t reflect.Type) []reference {
	known, ok := references.Load(t)
	if !ok {
		known, _ = references.LoadOrStore(t, findReferences(t, 0))
	}
	return known.([]reference)
}

// findReferences leaves out unexported fields, which are not stored.
func findReferences(t reflect.Type, offset uintptr) (found []reference) {
	switch t.Kind() {
	case reflect.Slice, reflect.Map, reflect.Pointer, reflect.Interface:
		return []reference{{t, offset}}
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() || field.Anonymous {
				found = append(found, findReferences(field.Type, offset+field.Offset)...)
			}
		}
	}
	return found
}
