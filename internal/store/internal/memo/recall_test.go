package memo

import (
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
