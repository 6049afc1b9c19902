// Package plainjson writes JSON without the escapes for HTML, which would cost space in the store and tokens in a prompt.
//
// It uses goccy/go-json, as does the other code that every step runs. That takes a third to a tenth
// of the time of encoding/json on long texts, and the store's tests hold it to the same bytes.
package plainjson

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/goccy/go-json"
)

// Marshal returns the JSON of v.
func Marshal(v any) (json.RawMessage, error) {
	return json.MarshalWithOption(v, json.DisableHTMLEscape())
}

// Lend is Marshal for a caller that keeps none of the bytes, and spares it their copy.
func Lend(v any, use func(data []byte) error) error {
	encoder := json.NewEncoder(borrower(use))
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}

// borrower takes what an Encoder writes, which is a whole value and a line break.
type borrower func([]byte) error

func (use borrower) Write(line []byte) (int, error) { return len(line), use(line[:len(line)-1]) }

// Of is Marshal for a value that is known to have JSON, such as a string or what was decoded. It panics for any other.
func Of(v any) json.RawMessage {
	data, err := Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Unmarshal decodes data into v. Numbers in untyped values keep every digit.
func Unmarshal(data []byte, v any) error {
	if !holdsAny(reflect.TypeOf(v)) {
		return json.Unmarshal(data, v)
	}
	decoder := json.NewDecoder(bytes.NewReader(data)) // which alone has the option, and costs a buffer
	decoder.UseNumber()
	return decoder.Decode(v)
}

// ClosingQuote returns the end of the JSON string whose content begins at start, or -1.
func ClosingQuote(doc []byte, start int) int {
	for at := start; ; at++ {
		next := bytes.IndexByte(doc[at:], '"')
		if next < 0 {
			return -1
		}
		at += next
		if backslashes := at - start - len(bytes.TrimRight(doc[start:at], `\`)); backslashes%2 == 0 {
			return at
		}
	}
}

var holders sync.Map // a type to whether it holdsAny

// holdsAny reports whether a type has room for an untyped value.
func holdsAny(t reflect.Type) bool {
	known, ok := holders.Load(t)
	if !ok {
		known, _ = holders.LoadOrStore(t, reachesAny(t, map[reflect.Type]bool{}))
	}
	return known.(bool)
}

func reachesAny(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return reachesAny(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if reachesAny(field.Type, seen) {
				return true
			}
		}
	}
	return t.Kind() == reflect.Interface
}
