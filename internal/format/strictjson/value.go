package strictjson

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/spelling"
)

// What a refusal calls each type.
const (
	wantText    = "text"
	wantBool    = "true or false"
	wantInteger = "a whole number"
	wantNumber  = "a number"
	wantList    = "a list"
	wantObject  = "an object"
)

// value consumes the next value into v, which is addressable.
func (d *decoder) value(v reflect.Value) error {
	if custom, ok := reflect.TypeAssert[json.Unmarshaler](v.Addr()); ok {
		return d.custom(v, custom)
	}
	switch v.Kind() {
	case reflect.Pointer:
		return d.value(allocate(v))
	case reflect.Interface:
		value, err := d.anything()
		v.Set(reflect.ValueOf(&value).Elem())
		return err
	case reflect.Struct:
		return d.structure(v)
	case reflect.Map:
		return d.mapping(v)
	case reflect.Slice:
		return d.list(v)
	case reflect.String:
		if v.Type() == reflect.TypeFor[json.Number]() {
			return d.scalar(v, digits, wantNumber)
		}
		return d.scalar(v, `"`, wantText)
	case reflect.Bool:
		return d.scalar(v, "tf", wantBool)
	case reflect.Float32, reflect.Float64:
		return d.scalar(v, digits, wantNumber)
	default:
		return d.integer(v)
	}
}

func (d *decoder) custom(v reflect.Value, custom json.Unmarshaler) error {
	first := d.peek()
	if first == '{' && v.Kind() == reflect.Struct && len(fieldsOf(v.Type()).names) > 0 {
		if err := custom.UnmarshalJSON([]byte("{}")); err != nil {
			return d.refuse("%v", err)
		}
		return d.structure(v)
	}
	raw, err := d.raw()
	if err != nil {
		return err
	}
	if err := custom.UnmarshalJSON(raw); err != nil {
		if v.Type() == reflect.TypeFor[time.Time]() {
			return d.refuse(`want a time such as "2026-08-01T12:00:00Z"`)
		}
		return d.refuse("%v", err)
	}
	return nil
}

func (d *decoder) structure(v reflect.Value) error {
	if d.peek() != '{' {
		return d.mismatch(wantObject)
	}
	fields := fieldsOf(v.Type())
	return d.members(func(key string) error {
		index, known := fields.index[key]
		if !known {
			return d.refuse("unknown field; %s", spelling.Hint(key, fields.names))
		}
		if d.peek() == 'n' {
			return d.skip()
		}
		field := v
		for _, i := range index {
			field = allocate(field).Field(i)
		}
		return d.value(field)
	})
}

func (d *decoder) mapping(v reflect.Value) error {
	if d.peek() != '{' {
		return d.mismatch(wantObject)
	}
	if v.IsNil() {
		v.Set(reflect.MakeMap(v.Type()))
	}
	return d.members(func(key string) error {
		element := reflect.New(v.Type().Elem()).Elem()
		if d.peek() == 'n' && !holdsAnything(element.Type()) {
			return d.skip()
		}
		if err := d.value(element); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(key).Convert(v.Type().Key()), element)
		return nil
	})
}

func (d *decoder) list(v reflect.Value) error {
	if d.peek() != '[' {
		return d.mismatch(wantList)
	}
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	return d.items(func() error {
		if v.Len() == maxItems && !holdsAnything(v.Type().Elem()) {
			return d.refuse("the list has more than %d items; shorten it", maxItems)
		}
		item := reflect.New(v.Type().Elem()).Elem()
		if d.peek() == 'n' && !holdsAnything(item.Type()) {
			return d.refuse("this item is empty; fill it in or remove it")
		}
		if err := d.value(item); err != nil {
			return err
		}
		v.Set(reflect.Append(v, item))
		return nil
	})
}

// digits are the bytes that a number can start with.
const digits = "-0123456789"

// scalar decodes a value that must start with one of the bytes in starts.
func (d *decoder) scalar(v reflect.Value, starts, want string) error {
	if strings.IndexByte(starts, d.peek()) < 0 {
		return d.mismatch(want)
	}
	if plainjson.Unmarshal(d.token(), v.Addr().Interface()) != nil {
		return d.refuse("the number is out of range")
	}
	return nil
}

// integer also takes 5.0 and 5e6, which is how some languages write whole numbers.
func (d *decoder) integer(v reflect.Value) error {
	if !v.CanInt() && !v.CanUint() {
		return fmt.Errorf("strictjson: cannot decode into %s", v.Type())
	}
	var text json.Number
	if err := d.scalar(reflect.ValueOf(&text).Elem(), digits, wantInteger); err != nil {
		return err
	}
	number, ok := Exact(text)
	if ok && !number.IsInt() {
		return d.refuse("want %s, got %s", wantInteger, text)
	}
	switch {
	case ok && v.CanInt() && number.Num().IsInt64() && !v.OverflowInt(number.Num().Int64()):
		v.SetInt(number.Num().Int64())
	case ok && v.CanUint() && number.Num().IsUint64() && !v.OverflowUint(number.Num().Uint64()):
		v.SetUint(number.Num().Uint64())
	default:
		return d.refuse("the number is out of range")
	}
	return nil
}

// maxNumberSize bounds both the length and the exponent of an exact number. It
// is above anything that a float64 is written as.
const maxNumberSize = 400

// Exact returns the value of a number, unless it is one like 1e999999 that
// would take a lot of time and memory to compute with.
func Exact(number json.Number) (*big.Rat, bool) {
	if len(number) > maxNumberSize {
		return nil, false
	}
	if _, exponent, ok := strings.Cut(strings.ToLower(string(number)), "e"); ok {
		if power, err := strconv.Atoi(exponent); err != nil || power > maxNumberSize || power < -maxNumberSize {
			return nil, false
		}
	}
	return new(big.Rat).SetString(string(number))
}

func holdsAnything(t reflect.Type) bool {
	return t.Kind() == reflect.Interface || t == reflect.TypeFor[json.RawMessage]()
}

// allocate returns what v points to, making it if need be, or v if it is no pointer.
func allocate(v reflect.Value) reflect.Value {
	if v.Kind() != reflect.Pointer {
		return v
	}
	if v.IsNil() {
		v.Set(reflect.New(v.Type().Elem()))
	}
	return v.Elem()
}
