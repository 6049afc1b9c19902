package store

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"sync"
)

// encoder writes JSON without the escapes for HTML, which would cost space here
// and tokens in a prompt.
type encoder struct {
	out  bytes.Buffer
	json *json.Encoder
}

var encoders = sync.Pool{New: func() any {
	e := &encoder{}
	e.json = json.NewEncoder(&e.out)
	e.json.SetEscapeHTML(false)
	return e
}}

// Marshal is json.Marshal without the escapes for HTML.
func Marshal(v any) (json.RawMessage, error) { return encode(v, bytes.Clone) }

// encode passes v's JSON to own, which must copy it.
func encode[T any](v any, own func([]byte) T) (result T, err error) {
	const maxPooledBytes = 64 << 10
	e := encoders.Get().(*encoder)
	e.out.Reset()
	if object, ok := v.(map[string]any); ok && object != nil {
		err = e.object(object)
	} else {
		err = e.value(v)
	}
	if err == nil {
		result = own(e.out.Bytes())
	}
	if e.out.Cap() <= maxPooledBytes {
		encoders.Put(e)
	}
	return result, err
}

// object writes what encoding/json would, in a third of the time. Each event's data is one.
func (e *encoder) object(members map[string]any) error {
	keys := make([]string, 0, 8)
	for key := range members {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	e.out.WriteByte('{')
	for i, key := range keys {
		if i > 0 {
			e.out.WriteByte(',')
		}
		if err := e.text(key); err != nil {
			return err
		}
		e.out.WriteByte(':')
		if err := e.value(members[key]); err != nil {
			return err
		}
	}
	return e.out.WriteByte('}')
}

func (e *encoder) value(v any) error {
	switch v := v.(type) {
	case int64:
		e.out.Write(strconv.AppendInt(e.out.AvailableBuffer(), v, 10))
	case bool:
		e.out.WriteString(strconv.FormatBool(v))
	case string:
		return e.text(v)
	default:
		return e.reflected(v)
	}
	return nil
}

func (e *encoder) text(s string) error {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return e.reflected(s)
		}
	}
	e.out.WriteByte('"')
	e.out.WriteString(s)
	return e.out.WriteByte('"')
}

func (e *encoder) reflected(v any) error {
	if err := e.json.Encode(v); err != nil {
		return err
	}
	e.out.Truncate(e.out.Len() - 1) // its line break
	return nil
}
