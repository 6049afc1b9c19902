package behaviour

import (
	"context"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	. "github.com/cadre/cadre/internal/apptest"
	"github.com/cadre/cadre/internal/model/scripted"
)

// summarising answers a request for a summary, and leaves the rest to script.
func summarising(script scripted.Script) scripted.Script {
	return func(ctx context.Context, req scripted.Request) scripted.Reply {
		if strings.HasPrefix(req.System, "You summarise") {
			return Say("THE-SUMMARY")
		}
		return script(ctx, req)
	}
}

func TestNearTheWindowOldTurnsAreSummarisedAndTheTeamIsRestated(t *testing.T) {
	onEveryProtocol(t, func(t *testing.T, options Options) {
		door := NewDoor()
		first := Do(Send("member", "Go."))
		first.Reasoning = "Signed thought."
		w := New(t, summarising(Cast{
			"lead":   Attempts(first, Do(Wait()), Say("Merged.")),
			"member": door.Before(Cast{}.Script),
		}.Script), options)
		w.Agent("lead", OnModel("small"), Leading(w.Agent("member")))
		task := strings.Repeat("OLD-WORDS ", 2000)
		id := w.Start(api.SessionCreate{AgentID: "lead", Message: task})
		w.Await(id, api.EventSessionIdle, 1)
		w.Restart()
		door.Open()

		lead := w.Rest(id)

		stopped(t, lead, api.StopEndTurn, "")
		requests := w.Requests("lead")
		after := requests[1]
		Equal(t, "messages after compaction", len(after.Messages), 1)
		Contains(t, after.Last().Text, "THE-SUMMARY", "- member\n", "member ("+w.Threads(id)[0].ID+")", `"status":"queued"`)
		Equal(t, "old words left", strings.Count(string(requests[2].Body), "OLD-WORDS"), 0)
		Equal(t, "prompt and tools", []any{after.System, after.Tools}, []any{requests[0].System, requests[0].Tools})
		Equal(t, "result", delivered(t, requests[2]).Results[0].Text, "member is done.")
		Equal(t, "compactions, and calls paid for", []int{len(w.Events(id, api.EventSessionCompacted)), int(lead.ModelCalls)}, []int{1, 4})
		Equal(t, "the log keeps everything", w.Events(id, api.EventMessageCompleted)[0]["content"], any(task))
	})
}

var overflow = scripted.Reply{Status: 400, Error: "This model's maximum context length is 8000 tokens."}

func TestAProvidersOverflowForcesACompaction(t *testing.T) {
	t.Parallel()
	w := New(t, summarising(Attempts(Do(scripted.Call("list_agents", nil)), overflow, Say("Done."))), Options{})
	w.Agent("solo")
	s := w.Run("solo")
	stopped(t, s, api.StopEndTurn, "")
	Contains(t, last(w.Model.Requests()).Last().Text, "THE-SUMMARY")
}

func TestWhatCannotBeMadeToFitExhaustsTheContext(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script  scripted.Script
		message string
		calls   int
	}{
		"plainly too long":        {Steps(), strings.Repeat("word", 20_000), 0},
		"refused by the provider": {Attempts(overflow), "Begin.", 1},
		"even after a summary":    {summarising(Attempts(Do(scripted.Call("list_agents", nil)), overflow)), "Begin.", 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := New(t, c.script, Options{})
			w.Agent("solo", OnModel("small"))
			s := w.Rest(w.Start(api.SessionCreate{AgentID: "solo", Message: c.message}))
			stopped(t, s, api.StopContextExhausted, "context_overflow")
			Equal(t, "calls", len(w.Model.Requests()), c.calls)
		})
	}
}
