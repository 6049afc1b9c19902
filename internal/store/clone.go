package store

import (
	"reflect"
	"sync"
)

// clone copies a value so that the two share nothing that can be changed
// through an exported field.
func clone[T any](to, from *T) {
	*to = *from
	detach(reflect.ValueOf(to).Elem())
}

// detach replaces all that v refers to with copies.
func detach(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for _, i := range layoutOf(v.Type()).changeable {
			detach(v.Field(i))
		}
	case !isReference(kind) || v.IsNil():
	case kind == reflect.Pointer:
		v.Set(copyOf(v.Elem()).Addr())
	case kind == reflect.Interface:
		v.Set(copyOf(v.Elem()))
	case kind == reflect.Map:
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, copyOf(value))
		}
		v.Set(copied)
	default:
		copied := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(copied, v)
		for i := 0; i < v.Len() && !isScalar(v.Type().Elem().Kind()); i++ {
			detach(copied.Index(i))
		}
		v.Set(copied)
	}
}

func copyOf(v reflect.Value) reflect.Value {
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	detach(copied)
	return copied
}

// weigh estimates the bytes that v refers to.
func weigh(v reflect.Value) (bytes int) {
	whole := func(v reflect.Value) int { return int(v.Type().Size()) + weigh(v) }
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return v.Len()
	case kind == reflect.Struct:
		for _, i := range layoutOf(v.Type()).weighty {
			bytes += weigh(v.Field(i))
		}
	case !isReference(kind) || v.IsNil():
	case kind == reflect.Map:
		for key, value := range v.Seq2() {
			bytes += whole(key) + whole(value)
		}
	case kind != reflect.Slice:
		return whole(v.Elem())
	case isScalar(v.Type().Elem().Kind()):
		return v.Len() * int(v.Type().Elem().Size())
	default:
		for i := range v.Len() {
			bytes += whole(v.Index(i))
		}
	}
	return bytes
}

func isScalar(k reflect.Kind) bool { return k <= reflect.Complex128 }

func isReference(k reflect.Kind) bool {
	return k == reflect.Pointer || k == reflect.Interface || k == reflect.Map || k == reflect.Slice
}

// layout lists the fields of a struct that detach and weigh need to visit.
type layout struct{ changeable, weighty []int }

var layouts sync.Map // reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{}
	for i := range t.NumField() {
		field := t.Field(i)
		kind, inner := field.Type.Kind(), &layout{}
		if kind == reflect.Struct && (field.IsExported() || field.Anonymous) {
			inner = layoutOf(field.Type)
		}
		if len(inner.changeable) > 0 || field.IsExported() && isReference(kind) {
			l.changeable = append(l.changeable, i)
		}
		if len(inner.weighty) > 0 || field.IsExported() && (isReference(kind) || kind == reflect.String) {
			l.weighty = append(l.weighty, i)
		}
	}
	layouts.Store(t, l)
	return l
}
