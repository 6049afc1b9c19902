// Package score says whether an answer is the expected one, and whether a
// difference between pass rates is more than noise.
package score

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/cadre/cadre/internal/base/text"
)

// Mismatch words the expected fields that an answer does not have, or returns "". Both are JSON objects.
func Mismatch(expected, answer json.RawMessage) string {
	want, _ := decode(expected).(map[string]any)
	got, _ := decode(answer).(map[string]any)
	var faults []string
	for _, field := range slices.Sorted(maps.Keys(want)) {
		if !matches(want[field], got[field]) {
			faults = append(faults, fmt.Sprintf("%s is %s, not %s", field, brief(got[field]), brief(want[field])))
		}
	}
	return strings.Join(faults, "; ")
}

// decode returns nil for anything but one JSON value.
func decode(data []byte) (value any) {
	if json.Valid(data) {
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it is valid
	}
	return value
}

func brief(value any) string {
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return text.Clip(string(encoded), 80)
}

// matches reads an expected text as the answer's type, and a text that answers an expected number as a number.
func matches(want, got any) bool {
	cell, isText := want.(string)
	switch got := got.(type) {
	case nil:
		return want == nil || isText && fold(cell) == "null"
	case string:
		if number, isNumber := want.(json.Number); isNumber {
			return sameValue(number, answered(got))
		}
		return want != nil && fold(fmt.Sprint(want)) == fold(got) || isText && sameAmount(cell, got)
	case bool:
		return slices.Contains(truthWords[got], fold(fmt.Sprint(want)))
	case json.Number:
		number, _ := want.(json.Number)
		return sameValue(cmp.Or(number, numberIn(cell)), got)
	case []any:
		if isText {
			want = listIn(cell)
		} else if _, isNumber := want.(json.Number); isNumber { // a cell with one line
			want = []any{want}
		}
		items, isList := want.([]any)
		return isList && sameItems(items, got)
	case map[string]any:
		if isText {
			want = decode([]byte(cell))
		}
		fields, isObject := want.(map[string]any)
		for name, value := range fields {
			isObject = isObject && matches(value, got[name])
		}
		return isObject
	}
	return false
}

var truthWords = map[bool][]string{true: {"true", "yes", "1"}, false: {"false", "no", "0"}}

func fold(s string) string {
	return strings.Join(strings.Fields(cases.Fold().String(norm.NFC.String(s))), "")
}

// listIn reads a list as a batch's table writes one: as JSON, or with a line for each item.
func listIn(cell string) []any {
	items, isList := decode([]byte(cell)).([]any)
	if !isList {
		for line := range strings.Lines(strings.TrimSpace(cell)) {
			if number, isNumber := decode([]byte(line)).(json.Number); isNumber {
				items = append(items, number)
			} else {
				items = append(items, line)
			}
		}
	}
	return items
}

// sameItems reports whether two lists match, in any order.
func sameItems(want, got []any) bool {
	left := slices.Clone(got)
	for _, item := range want {
		i := slices.IndexFunc(left, func(other any) bool { return matches(item, other) })
		if i < 0 {
			return false
		}
		left = slices.Delete(left, i, i+1)
	}
	return len(left) == 0
}
