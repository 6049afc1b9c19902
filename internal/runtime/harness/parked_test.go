package harness

import (
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/sqlite"
)

func TestOnlyAShortConversationThatWaitsForThreadsIsKeptAndOnlyOnce(t *testing.T) {
	t.Parallel()
	db, err := sqlite.Open(t.Context(), t.TempDir(), clock.System{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	parked, long := NewParked(db), strings.Repeat("x", maxParkedBytes+1)
	for name, c := range map[string]struct {
		stop    api.StopReason
		message model.Message
		kept    int
	}{
		"short":          {api.StopAwaitingDelegation, model.Message{Text: "Go."}, 1},
		"for a person":   {api.StopAwaitingAnswer, model.Message{Text: "Go."}, 0},
		"long text":      {api.StopAwaitingDelegation, model.Message{Text: long}, 0},
		"long call":      {api.StopAwaitingDelegation, model.Message{Calls: []model.ToolCall{{Args: long}}}, 0},
		"long reasoning": {api.StopAwaitingDelegation, model.Message{Native: &model.Native{Data: []byte(long)}}, 0},
	} {
		parked.leave(&store.Session{ID: name, StopReason: c.stop}, []model.Message{c.message})
		if first, second := len(parked.take(name).messages), len(parked.take(name).messages); first != c.kept || second != 0 {
			t.Errorf("%s: took %d messages, and then %d", name, first, second)
		}
	}
}
