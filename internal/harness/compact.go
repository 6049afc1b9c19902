package harness

import (
	"context"
	"fmt"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/board"
	"github.com/cadre/cadre/internal/budget"
	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/internal/gate"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/session"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/team"
	"github.com/cadre/cadre/internal/text"
)

const summaryPrompt = `You summarise the transcript of an agent's session, so that the agent can carry on from your summary alone.
Keep the task and every instruction that still holds, decisions, results and figures, names and ids, and what remains to be done.
Do not carry on the work yourself. Answer with the summary only.`

const maxSummaryTokens = 4096

// compact replaces the context with one message: a summary of the old turns,
// the state that the store knows, and the latest turn as text. Unlike a kept
// tail of messages, text is valid history on every protocol, whatever reasoning
// was signed against the old prefix.
func (w *worker) compact(ctx context.Context, call gate.Call, size contextSize) error {
	limit := min(w.outputLimit(call.Model), maxSummaryTokens, size.window/4)
	old := model.Transcript(w.context[:size.latestStart])
	call.Request = model.Request{
		System: summaryPrompt, MaxOutputTokens: limit,
		Messages: []model.Message{{Role: model.User, Text: text.CutMiddle(old, roomInBytes(call.Model, limit, size.bytesPerKiloToken))}},
	}
	latest := model.Transcript(w.context[size.latestStart:])
	return w.call(ctx, call, w.own(func(attempt *gate.Attempt) session.Change {
		summary := attempt.Reply.Message.Text
		if strings.TrimSpace(summary) == "" {
			return w.failed(&model.Error{Kind: model.ServerFault, Message: call.Model.ID + " wrote no summary when the context was compacted."}, "")
		}
		return func(t *session.Tree, s *store.Session) error {
			state, err := w.restate(t, s)
			if err != nil {
				return err
			}
			opening := "The earlier part of this conversation was summarised to make room:\n\n" + summary + state +
				"\n\nThe latest turn, from which you carry on:\n\n" + latest
			s.ContextStart, s.Prefix = s.Messages, budget.Prefix{}
			s.Turn.Overflowed, s.Turn.Attempts = false, 0
			if err := t.Tx.AppendMessage(s, model.Message{Role: model.User, Text: opening}); err != nil {
				return err
			}
			return t.Emit(s, api.EventSessionCompacted, session.Data{
				"tokens_before": size.total, "tokens_after": size.fixed + budget.EstimateTokens(int64(len(opening))),
			})
		}
	}))
}

// restate words what a summary must not be trusted with.
func (w *worker) restate(t *session.Tree, s *store.Session) (string, error) {
	sender := w.setup.Tools.Sender
	cards, err := board.Restate(t.Tx.Reader, s)
	if err != nil {
		return "", err
	}
	threads, err := t.Threads(s)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	out.WriteString(cards)
	hasRoster := sender.Coordinator && len(sender.Roster) > 0
	if hasRoster {
		out.WriteString("\n\n" + roster(sender, s.BoardID != ""))
	}
	if len(threads) > 0 {
		out.WriteString("\n\nThreads whose results you have yet to collect:")
	}
	for _, thread := range threads {
		fmt.Fprintf(&out, "\n- %s (%s)", thread.Member, thread.SessionID)
		if thread.Question != team.NoNotice {
			out.WriteString(", which waits for your answer; agent_transcript shows its question")
		}
	}
	if !hasRoster {
		return out.String(), nil
	}
	names, err := t.Tx.RunFileNames(s.DocumentScope())
	if err != nil {
		return "", err
	}
	listing, err := document.Listing(t.Tx.Reader, s.DocumentScope(), names, false)
	return out.String() + listing, err
}

func (w *worker) exhausted(m model.Model) session.Change {
	return func(t *session.Tree, s *store.Session) error {
		return endUnlessInput(t, s, session.Stop{Reason: api.StopContextExhausted, Code: string(model.ContextOverflow), Message: fmt.Sprintf(
			"The latest turn does not fit the %d-token window of %s, even with all else summarised. Give it less at a time, or use a model with a larger window.",
			m.ContextWindow, m.ID)})
	}
}
