package memo

import (
	"reflect"
	"testing"
)

type (
	inner struct{ Words []string }
	outer struct {
		inner
		Lists   [][]int
		ByName  map[string]*inner
		Pointer *inner
		Untyped any
		None    []int
	}
)

func TestACopySharesNothing(t *testing.T) {
	t.Parallel()
	sample := func() *outer {
		return &outer{
			inner: inner{[]string{"a"}}, Lists: [][]int{{1}, {}}, ByName: map[string]*inner{"k": {[]string{"b"}}, "nil": nil},
			Pointer: &inner{[]string{"c"}}, Untyped: map[string]any{"list": []any{"d", nil}},
		}
	}
	original := sample()

	copied := copyOf(original)
	if !reflect.DeepEqual(&copied, original) {
		t.Fatalf("the copy is %+v", copied)
	}
	copied.Words[0], copied.Lists[0][0], copied.ByName["k"].Words[0], copied.Pointer.Words[0] = "", 0, "", ""
	copied.Untyped.(map[string]any)["list"].([]any)[0] = ""
	delete(copied.ByName, "nil")

	if !reflect.DeepEqual(original, sample()) {
		t.Errorf("the original has become %+v", original)
	}
}
