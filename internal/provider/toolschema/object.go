package toolschema

import (
	"encoding/json"
	"iter"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/internal/base/plainjson"
)

// object is a JSON object that keeps the order of its members, in which models
// fill properties in. A value is an *object, a []any, a string, a json.Number,
// a bool or nil. A nil *object reads as an empty one.
type object struct {
	keys   []string
	values map[string]any
}

func (o *object) get(key string) any {
	if o == nil {
		return nil
	}
	return o.values[key]
}

func (o *object) has(key string) bool {
	if o == nil {
		return false
	}
	_, found := o.values[key]
	return found
}

func (o *object) child(key string) *object { child, _ := o.get(key).(*object); return child }
func (o *object) list(key string) []any    { list, _ := o.get(key).([]any); return list }
func (o *object) text(key string) string   { text, _ := o.get(key).(string); return text }

func (o *object) set(key string, value any) *object {
	if o.values == nil {
		o.values = map[string]any{}
	}
	if !o.has(key) {
		o.keys = append(o.keys, key)
	}
	o.values[key] = value
	return o
}

func (o *object) remove(keys ...string) *object {
	for _, key := range keys {
		if o.has(key) {
			delete(o.values, key)
			o.keys = slices.DeleteFunc(o.keys, func(other string) bool { return other == key })
		}
	}
	return o
}

// all yields the members that o had when the loop began.
func (o *object) all() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		if o == nil {
			return
		}
		for _, key := range slices.Clone(o.keys) {
			if !yield(key, o.values[key]) {
				return
			}
		}
	}
}

// with returns a shallow copy of o, with the members of over laid on it.
func (o *object) with(over *object) *object {
	joined := &object{}
	for _, source := range []*object{o, over} {
		for key, value := range source.all() {
			joined.set(key, value)
		}
	}
	return joined
}

func (o *object) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for key, value := range o.all() {
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(out, encode(key)+":"+encode(value)...)
	}
	return append(out, '}'), nil
}

func encode(value any) string { return string(plainjson.Of(value)) }

// decode reads valid JSON. What lies more than depth levels down becomes nil.
func decode(value gjson.Result, depth int) any {
	switch {
	case depth < 0:
		return nil
	case value.IsObject():
		members := &object{}
		for key, member := range value.ForEach {
			members.set(key.Str, decode(member, depth-1))
		}
		return members
	case value.IsArray():
		items := []any{}
		for _, item := range value.ForEach {
			items = append(items, decode(item, depth-1))
		}
		return items
	case value.Type == gjson.Number:
		return json.Number(value.Raw)
	}
	return value.Value()
}
