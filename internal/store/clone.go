package store

import (
	"reflect"
	"sync"
)

// clone copies a value so that the two share nothing that can be changed
// through an exported field, and estimates the bytes that it holds.
func clone[T any](to, from *T) int {
	*to = *from
	v := reflect.ValueOf(to).Elem()
	return int(v.Type().Size()) + detach(v)
}

// detach replaces all that v refers to with copies, and returns their size.
func detach(v reflect.Value) (bytes int) {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Struct:
		for _, i := range referringFields(v.Type()) {
			bytes += detach(v.Field(i))
		}
	case reflect.Array:
		for i := range v.Len() {
			bytes += detach(v.Index(i))
		}
	case reflect.Pointer, reflect.Interface:
		if v.IsNil() {
			break
		}
		var copied reflect.Value
		if copied, bytes = copyOf(v.Elem()); v.Kind() == reflect.Pointer {
			copied = copied.Addr()
		}
		v.Set(copied)
	case reflect.Slice:
		if v.IsNil() {
			break
		}
		copied, element := reflect.MakeSlice(v.Type(), v.Len(), v.Len()), v.Type().Elem()
		bytes = reflect.Copy(copied, v) * int(element.Size())
		if refers(element) {
			for i := range copied.Len() {
				bytes += detach(copied.Index(i))
			}
		}
		v.Set(copied)
	case reflect.Map:
		if v.IsNil() {
			break
		}
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			key, keyBytes := copyOf(key)
			value, valueBytes := copyOf(value)
			copied.SetMapIndex(key, value)
			bytes += keyBytes + valueBytes
		}
		v.Set(copied)
	}
	return bytes
}

func copyOf(v reflect.Value) (reflect.Value, int) {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied, int(v.Type().Size()) + detach(copied)
}

// refers reports whether a value of that type may hold more than its own bytes.
func refers(t reflect.Type) bool { return t.Kind() > reflect.Complex128 }

var fieldsByType sync.Map // reflect.Type to []int

func referringFields(t reflect.Type) []int {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]int)
	}
	var fields []int
	for i := range t.NumField() {
		if field := t.Field(i); (field.IsExported() || field.Anonymous && field.Type.Kind() == reflect.Struct) && refers(field.Type) {
			fields = append(fields, i)
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}
