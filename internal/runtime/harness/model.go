package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/written"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/stop"
	"github.com/cadre/cadre/internal/runtime/gate"
	"github.com/cadre/cadre/internal/store"
)

// route returns an empty call to the model that a session is on, or why that
// model cannot be used.
func (l *Loop) route(frozen setup, s *store.Session) (gate.Call, error) {
	m, err := l.Models.Model(frozen.Models[s.Turn.Fallback])
	if err != nil {
		return gate.Call{}, err
	}
	if err := agent.CheckPairing(frozen.Harness, m); err != nil {
		return gate.Call{}, err
	}
	tier, ok := m.Windows[s.Window]
	if !ok {
		return gate.Call{}, fmt.Errorf("%s no longer has a %s window; add it to cadre.yaml, or change the agent's window", m.ID, s.Window)
	}
	return gate.Call{Model: m, Tier: tier}, nil
}

// modelCall is a call to the session's model for its next reply.
type modelCall struct {
	gate.Call
	size contextSize
	// view is that in which the request shows the conversation.
	view session.View
	// ticket is set once its money is held.
	ticket *gate.Ticket
}

// callModel makes the session's next model call, or the summary that makes room for it.
func (w *worker) callModel(ctx context.Context) error {
	route, err := w.route(w.setup, &w.session)
	if err == nil && w.reuse.Replay == "" {
		route.Model, err = w.Gate.Serving(ctx, route.Model, w.setup.Harness != "")
	}
	if err != nil {
		return w.tell(ctx, session.CallFailed{Failure: &model.Error{Kind: model.UnknownModel, Message: err.Error()}})
	}
	if w.setup.Harness != "" {
		return w.converse(ctx, route)
	}
	size := w.measure(route.Model, w.history())
	switch call, advice := w.prepare(route, size); advice {
	case giveUp:
		return w.tell(ctx, session.Failed{Stop: w.because(stop.PromptTooLong, size.fixed, route.Model.ID, size.window)})
	case summarise:
		return w.compact(ctx, route, size)
	default:
		if shown, err := w.show(ctx, &call.Call); !shown {
			return err
		}
		return w.send(ctx, call)
	}
}

// maxTokensAhead bounds the conversations whose request is encoded inside a transaction.
// For a short one that costs the writer less than a transaction more would.
const maxTokensAhead = 8000

// holdAhead holds the money for the next model call in the transaction that has asked
// for it, if the request is short and needs nothing from outside the store.
func (w *worker) holdAhead(t *sessions.Tree, s *store.Session) error {
	_, calls := w.work.(session.CallModel)
	if !calls || w.reuse.Recalls() || w.setup.Harness != "" || s.MachineID != "" && !w.machineReady || w.draining() || model.CountImages(w.context) > 0 {
		return nil
	}
	route, unusable := w.route(w.setup, s)
	known := unusable == nil
	if known {
		route.Model, known = w.Gate.ServingNow(route.Model)
	}
	size := w.measure(route.Model, w.history())
	if !known || size.older+size.latest > maxTokensAhead {
		return nil
	}
	call, advice := w.prepare(route, size)
	if advice != send {
		return nil
	}
	if call.ticket, _ = w.Gate.Quote(call.Call); call.ticket == nil { // callModel meets the error again
		return nil
	}
	held, err := call.ticket.Hold(t, s)
	if held {
		w.held = &call
	}
	return err
}

// prepare writes the next request, if the conversation can be sent.
func (w *worker) prepare(route gate.Call, size contextSize) (modelCall, advice) {
	if w.session.Turn.Summarising != nil {
		return modelCall{}, summarise
	}
	h := w.history()
	advice, view := size.fit(h, w.session.Turn.Overflowed)
	if advice != send {
		return modelCall{}, advice
	}
	if h.view = view; view.NeedsReadMore() {
		size = w.measure(route.Model, h)
		h.view.PageBytes = size.pageBytes()
	}
	route.Lease, route.Drain, route.Request, route.Prefix = w.lease, w.drain, w.request(route.Model, h, size), w.session.Prefix
	route.Reuse = w.reuse
	route.OnText = written.Stream(w.speaking(&w.session))
	return modelCall{Call: route, size: size, view: h.view}, send
}

// speaking returns the receiver of a session's reply as it arrives.
func (l *Loop) speaking(s *store.Session) func(string) {
	rootID, sessionID := s.RootID, s.ID
	return func(text string) { l.OnDelta(store.Delta{RootID: rootID, SessionID: sessionID, Content: text}) }
}

func (w *worker) send(ctx context.Context, call modelCall) error {
	w.held = nil
	on := outcomes{
		replied: func(attempt *gate.Attempt) sessions.Change { return w.replied(attempt, call) },
		failed: func(in session.CallFailed) sessions.Change {
			in.Size = call.size.after(call.Model, call.size.total()+call.Request.MaxOutputTokens)
			return w.telling(in)
		},
	}
	if call.ticket == nil {
		return w.call(ctx, call.Call, on)
	}
	attempt, err := call.ticket.Send(ctx)
	return w.settle(ctx, attempt, err, on)
}

func (w *worker) request(m model.Model, h history, size contextSize) model.Request {
	request := model.Request{System: w.setup.System, Messages: h.shown(), Thinking: w.setup.Thinking, MaxOutputTokens: size.replyLimit()}
	if m.Tools {
		request.Tools = w.toolsFor(h.view).Definitions
		offered := slices.ContainsFunc(request.Tools, func(t model.Tool) bool { return t.Name == agent.ToolSubmitOutput })
		if turn := w.session.Turn; offered && w.session.Options.OutputRequired && w.session.StructuredOutput == nil {
			request.AnswerTool = agent.ToolSubmitOutput
			if turn.Reminders > 0 || turn.Constrained {
				request.ForceTool, request.ForceIgnored = agent.ToolSubmitOutput, turn.Reminders > 1 || turn.Constrained
			}
		}
	}
	return request
}

func (w *worker) outputLimit(m model.Model) int64 {
	return min(cmp.Or(w.setup.MaxOutputTokens, m.DefaultOutputTokens), m.MaxOutputTokens)
}

// outcomes say what to commit for each way in which a model call can end.
type outcomes struct {
	purpose session.Purpose
	replied func(*gate.Attempt) sessions.Change
	failed  func(session.CallFailed) sessions.Change
	// cooling, if set, is told of a call that was not made.
	cooling func()
}

// call goes through the gate, and commits its outcome.
func (w *worker) call(ctx context.Context, call gate.Call, on outcomes) error {
	call.Lease, call.Drain, call.Reuse = w.lease, w.drain, w.reuse
	attempt, err := w.Gate.Call(ctx, call)
	return w.settle(ctx, attempt, err, on)
}

// settle commits what the gate has returned.
func (w *worker) settle(ctx context.Context, attempt *gate.Attempt, err error, on outcomes) error {
	if cooldown, ok := errors.AsType[*gate.CooldownError](err); ok {
		if on.cooling != nil {
			on.cooling()
		}
		return w.tell(ctx, session.CoolingDown{Until: cooldown.Until, Cause: cooldown.Error(), Purpose: on.purpose})
	}
	switch {
	case err != nil:
		return err
	case attempt.Failure == nil:
		err := attempt.Settle(ctx, w.releasing(w.commit(on.replied(attempt))))
		if err != nil && !errors.Is(err, sessions.ErrStale) && !store.IsFull(err) && !store.IsOutage(err) {
			// The reply is paid for and lost, so to buy another spends an attempt.
			err = errors.Join(err, w.lease.Update(context.WithoutCancel(ctx), w.DB, w.telling(session.AttemptFailed{Stop: w.because(stop.ReplyUnsaved)})))
		}
		return err
	case ctx.Err() != nil:
		// An interrupt, a pause or a shutdown is no failure, and spends no attempt.
		return cmp.Or(attempt.Settle(ctx, nil), ctx.Err())
	default:
		return attempt.Settle(ctx, w.commit(on.failed(session.CallFailed{Failure: attempt.Failure, Purpose: on.purpose, Partial: attempt.Reply.Message.Text})))
	}
}

// replied saves the reply to a call, and admits its tool calls.
func (w *worker) replied(attempt *gate.Attempt, call modelCall) sessions.Change {
	offered := call.Request.Tools
	if w.session.Turn.Continuations > 0 && !w.session.Turn.Detour {
		offered = nil // the rest of an answer may look like anything
	}
	reply, flaw := understand(attempt.Reply, offered)
	if tool := call.Request.AnswerTool; flaw == session.MalformedCall && tool != "" && strings.Contains(reply.Message.Text, tool) {
		flaw = session.MalformedAnswer
	}
	attempt.IsStep, attempt.Verbatim = true, reply.Message.Text == attempt.Reply.Message.Text && w.session.Turn.Continuations == 0
	w.mintIDs(reply.Message.Calls)
	calls := w.toolsFor(call.view).Check(reply)
	replied := session.Replied{Message: reply.Message, Truncated: reply.Truncated, Flaw: flaw}.Parsed()
	return func(t *sessions.Tree, s *store.Session) error {
		s.Prefix, s.View = attempt.Prefix(), call.view
		err := w.addReply(t, s, replied)
		for i := 0; i < len(calls) && err == nil; i++ {
			err = w.Tools.Admit(t, s, w.setup.Tools, calls[i])
		}
		return err
	}
}

func (w *worker) addReply(t *sessions.Tree, s *store.Session, in session.Replied) (err error) {
	if s.Turn.Continuations > 0 {
		if in.SoFar, err = t.Tx.LastReply(s); err != nil {
			return err
		}
	}
	return w.apply(t, s, in)
}

// mintIDs replaces the call ids that a provider left empty or used before. A
// call to a custom tool always gets a new one, by which its client can tell it
// from that of any other session, or of a step that has been summarised.
func (w *worker) mintIDs(calls []model.ToolCall) {
	if len(calls) == 0 {
		return
	}
	taken := map[string]bool{"": true}
	for _, message := range w.context {
		taken[message.CallID] = true
	}
	for i := range calls {
		if taken[calls[i].ID] || w.setup.Tools.IsCustom(calls[i].Name) {
			calls[i].ID = id.Call.New()
		}
		taken[calls[i].ID] = true
	}
}
