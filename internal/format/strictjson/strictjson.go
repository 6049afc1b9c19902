// Package strictjson decodes JSON that people and models write. It refuses what
// encoding/json would let pass, and names the place and the fix.
package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"github.com/goccy/go-json"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
)

// MaxDepth is the deepest nesting of objects and lists.
const MaxDepth = 64

// A value takes far more memory decoded than written, so a limit on bytes is not enough.
const (
	maxValues = 500_000
	// maxItems bounds a list of a declared type, whose items may be large structs.
	maxItems = 10_000
)

// Decode stores the one JSON value in data in what v points to. It refuses bad
// syntax, deep nesting, too many values, wrong types and unknown or repeated keys with an
// *api.Error whose Param is the path of the fault; v may then be partly filled.
//
// Only fields with a json tag are read, by their exact names. A null member
// counts as omitted, except inside an any or a json.RawMessage. Numbers in an
// any are json.Number.
//
// A type with an UnmarshalJSON method judges its own value, unless that is an
// object and the type has tagged fields. The method then supplies only the
// defaults, by reading {}, and the members are decoded like any struct's.
func Decode(data []byte, v any) error {
	target := reflect.ValueOf(v)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("strictjson: cannot decode into %T", v)
	}
	d, err := newDecoder(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if err != nil || d.peek() == 'n' {
		return err
	}
	return d.value(target.Elem())
}

// Valid reports whether data is JSON, with no byte-order mark, that Decode would take into an any.
func Valid(data []byte) bool {
	d, err := newDecoder(data)
	return err == nil && d.skip() == nil
}

func newDecoder(data []byte) (*decoder, error) {
	if err := checkSyntax(data); err != nil {
		return nil, err
	}
	if len(data) > 2*maxValues && countValues(data) > maxValues {
		return nil, fault.New(api.CodeValidationFailed, "the JSON has more than %d values; send less at once, or as a document", maxValues)
	}
	return &decoder{rest: data}, nil
}

func checkSyntax(data []byte) error {
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		return fault.New(api.CodeValidationFailed, "invalid JSON: it is empty")
	case !utf8.Valid(data):
		return fault.New(api.CodeValidationFailed, "invalid JSON: it is not UTF-8 text; encode it as UTF-8")
	case json.Valid(data):
		return nil
	}
	err := json.Unmarshal(data, new(json.RawMessage))
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	before := data[:max(syntax.Offset-1, 0)]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fault.New(api.CodeValidationFailed, "invalid JSON at line %d, column %d: %v", line, column, syntax)
}

// countValues counts the members and items in valid JSON, and each empty object or list once more.
func countValues(data []byte) (n int) {
	inText := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inText = !inText
		case !inText && (c == ',' || c == '[' || c == '{'):
			n++
		}
	}
	return n
}
