package behaviour

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
	"github.com/cadre/cadre/internal/testkit/need"
)

func TestALongConversationIsResumedWholeWithAndWithoutARestart(t *testing.T) {
	need.Time(t)
	t.Parallel()
	var replies []scripted.Reply
	for i := range 40 {
		replies = append(replies, Do(scripted.Call("list_agents", Args{"query": strconv.Itoa(i)})))
	}
	w := New(t, Steps(append(replies, Say("First."), Say("Second."), Say("Third."))...), Options{})
	w.Agent("solo")
	s := w.Run("solo")

	for _, want := range []string{"Second.", "Third."} {
		before := slices.Clone(last(w.Requests("solo")).Messages)
		Must(w.Client.SendMessage(w.Ctx, s.ID, api.MessageCreate{Message: "Go on."}))(t)
		w.Settle()

		after := last(w.Requests("solo")).Messages
		Equal(t, "result", Must(w.Client.Session(w.Ctx, s.ID))(t).Result, want)
		Equal(t, "messages", len(after), len(before)+2)
		Equal(t, "earlier messages", after[:len(before)], before)
		w.Restart()
	}
}

// A lead's conversation stays in memory while its threads work, unless it is long.
func TestALeadThatGathersResultsSendsAllThatItSentBefore(t *testing.T) {
	t.Parallel()
	for _, size := range []int{10, 70_000} {
		round := Do(Send("member", strings.Repeat("x", size)), Wait())
		w := New(t, Cast{"lead": Steps(round, Do(Send("member", "More."), Wait()), Say("Merged."), Say("Again."))}.Script, Options{})
		w.Agent("lead", Leading(w.Agent("member")))
		s := w.Run("lead")
		w.Restart()
		Must(w.Client.SendMessage(w.Ctx, s.ID, api.MessageCreate{Message: "Go on."}))(t)
		w.Settle()

		requests := w.Requests("lead")
		Equal(t, "requests", len(requests), 4)
		stored := last(requests).Messages
		for i, request := range requests[:3] {
			Equal(t, "a request's messages", request.Messages, stored[:1+3*i])
		}
	}
}
