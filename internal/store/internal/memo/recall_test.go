package memo

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

func TestNothingLargeIsRemembered(t *testing.T) {
	t.Parallel()
	const query = "SELECT note FROM things WHERE id = ?"
	c, long := New(nil), strings.Repeat("x", maxRowBytes+1)
	remember := func(key string, rows ...stmt.Values) {
		c.remember(&answer{Read: Read{Query: query, Key: key}, stored: rows})
	}

	remember(long)
	remember("wide", stmt.Values{long})
	remember("long", make([]stmt.Values, maxRows+1)...)
	remember("small", stmt.Values{"x"})

	if kept := c.byQuery[query].byKey; len(kept) != 1 || kept["small"] == nil {
		t.Errorf("%d answers are remembered", len(kept))
	}
}

func TestAnAnswerLastsForAsLongAsItIsUsed(t *testing.T) {
	t.Parallel()
	read := func(key string) Read { return Read{Query: "SELECT note FROM things WHERE id = ?", Key: key} }
	c := New(nil)
	others := 0
	age := func() {
		for range generation {
			others++
			Know(c, read(strconv.Itoa(others)), "")
		}
	}
	known := func(keys ...string) []string {
		return slices.DeleteFunc(keys, func(key string) bool { return c.find(read(key)) == nil })
	}
	for _, key := range []string{"used", "unused", "forgotten", "outgrown"} {
		Know(c, read(key), "")
	}

	age()
	c.forget(read("").Query, "forgotten")
	c.remember(&answer{Read: read("outgrown"), stored: make([]stmt.Values, maxRows+1)})
	if got := known("used", "forgotten", "outgrown"); !slices.Equal(got, []string{"used"}) {
		t.Errorf("after one generation, %v are known", got)
	}
	age()
	if got := known("unused", "used"); !slices.Equal(got, []string{"used"}) {
		t.Errorf("after two, %v are known", got)
	}
	age()
	if c.forgetTable("things", ""); len(known("used")) > 0 {
		t.Error("an older answer has outlived a change to its table")
	}
}
