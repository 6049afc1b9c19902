package memo

import (
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/store/internal/stmt"
)

func TestNothingLargeIsRemembered(t *testing.T) {
	t.Parallel()
	const query = "SELECT note FROM things WHERE id = ?"
	c, long := New(nil), strings.Repeat("x", maxAnswerBytes+1)

	c.Know(Read{query, []any{long}})
	c.Know(Read{query, []any{"large"}}, stmt.Values{long})
	c.Know(Read{query, []any{"small"}}, stmt.Values{"x"})

	if kept := c.byQuery[query].byKey; len(kept) != 1 || kept["small"] == nil {
		t.Errorf("%d answers are remembered", len(kept))
	}
}
