package store_test

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/rules/reuse"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// The JSON inside rows is part of the format, and released data was written by encoding/json.
func TestStoredJSONIsThatOfTheStandardLibrary(t *testing.T) {
	t.Parallel()
	samples := []any{
		session.Details{}, session.Options{}, session.Message{}, model.Message{}, team.Result{}, reuse.Reply{}, card.BoardState{},
		store.Grants{}, store.Queue{}, api.AgentSpec{}, api.Session{}, api.Run{}, api.Event{}, api.Card{}, api.Batch{}, api.WebhookEvent{},
	}
	for _, data := range api.EventTypes() {
		samples = append(samples, data)
	}
	dice := rand.New(rand.NewPCG(1, 1))
	for _, sample := range samples {
		for range 60 {
			kind := reflect.TypeOf(sample)
			value := reflect.New(kind)
			fill(value.Elem(), dice, 0)

			var standard bytes.Buffer
			encoder := json.NewEncoder(&standard)
			encoder.SetEscapeHTML(false)
			succeed(t, encoder.Encode(value.Interface()))
			for _, given := range []any{value.Interface(), value.Elem().Interface()} {
				if got, err := plainjson.Marshal(given); err != nil || string(got)+"\n" != standard.String() {
					t.Fatalf("a %T is written as\n%s (%v), and not as\n%s", given, got, err, &standard)
				}
				var lent string
				if err := plainjson.Lend(given, func(data []byte) error { lent = string(data); return nil }); err != nil || lent+"\n" != standard.String() {
					t.Fatalf("a %T is lent as\n%s (%v), and not as\n%s", given, lent, err, &standard)
				}
			}

			got, want := reflect.New(kind).Interface(), reflect.New(kind).Interface()
			decoder := json.NewDecoder(bytes.NewReader(standard.Bytes()))
			decoder.UseNumber()
			if err, wantErr := plainjson.Unmarshal(standard.Bytes(), got), decoder.Decode(want); (err == nil) != (wantErr == nil) || err == nil && !reflect.DeepEqual(got, want) {
				t.Fatalf("%s is read as\n%+v (%v), and not as\n%+v (%v)", &standard, got, err, want, wantErr)
			}
		}
	}
}

var awkward = []string{"a", "<&>", "\"", "\\", "\n", "\x00", "\x7f", "\b\f", "é", "\u2028", "\xff", "\xe2\x80", "😀", strings.Repeat("plain words ", 9)}

// fill sets about two in three of a value's parts.
func fill(v reflect.Value, dice *rand.Rand, depth int) {
	if !v.CanSet() || depth > 7 || depth > 0 && dice.IntN(3) == 0 {
		return
	}
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.UnixMicro(dice.Int64N(4e15)).UTC()))
		return
	case json.RawMessage:
		v.SetBytes([]byte(`{ "a": [1e400, "<\u2028é"], "b": null }`))
		return
	}
	switch v.Kind() {
	case reflect.String:
		for range dice.IntN(6) {
			v.SetString(v.String() + awkward[dice.IntN(len(awkward))])
		}
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int32, reflect.Int64:
		v.SetInt(dice.Int64()>>dice.IntN(64) - 3)
	case reflect.Uint8, reflect.Uint32, reflect.Uint64:
		v.SetUint(dice.Uint64())
	case reflect.Float64:
		v.SetFloat(dice.Float64() * []float64{1e-9, 1, 1e25}[dice.IntN(3)])
	case reflect.Interface:
		if v.NumMethod() == 0 {
			v.Set(reflect.ValueOf(map[string]any{"big": json.Number("12345678901234567890"), "list": []any{nil, "<", true}}))
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), dice, depth+1)
	case reflect.Slice:
		n := dice.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(v.Index(i), dice, depth+1)
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for i := range dice.IntN(4) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			if key.CanInt() {
				key.SetInt([]int64{10, 9, -1}[i])
			} else {
				key.SetString([]string{"z", "é<", "A"}[i])
			}
			fill(value, dice, depth+1)
			v.SetMapIndex(key, value)
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field, dice, depth+1)
		}
	default:
		panic("no way to fill a " + v.Type().String())
	}
}
