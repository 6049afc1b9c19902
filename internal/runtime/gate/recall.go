package gate

import (
	"context"

	"github.com/cadre/cadre/internal/core/ledger"
	"github.com/cadre/cadre/internal/core/rerun"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/budget"
	"github.com/cadre/cadre/internal/rules/reuse"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// recall answers a call from the record, or refuses one that its run may not send. It returns nil for a call that must be made.
func (a *Ticket) recall(ctx context.Context) (*Attempt, error) {
	call, attempt := a.call, &Attempt{db: a.gate.db, call: a.call, input: a.input, unsent: true}
	if call.Relay != nil && call.Reuse.Replay == "" && !call.Reuse.DryRun {
		return nil, nil //nolint:nilnil // A CLI writes its own requests, which are never reused.
	}
	request, whyNot := reuse.Of(call.Model, call.Request), "The calls of an agent CLI are not recorded."
	err := a.gate.db.Read(ctx, func(r *store.Reader) error {
		s, err := r.Session(call.Lease.SessionID)
		if err == nil && call.Relay == nil {
			attempt.recalled, whyNot, err = a.gate.library.Recall(r, s, call.Reuse, request, call.Request.MaxOutputTokens)
		}
		return err
	})
	if err != nil || attempt.recalled == nil && whyNot == "" {
		return nil, err
	}
	allowed := false // a paused run takes no step, even a free one
	err = call.Lease.Update(ctx, a.gate.db, func(t *sessions.Tree, s *store.Session) (err error) {
		allowed, err = t.Allows(s, session.StartWork{})
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case !allowed:
		return nil, ErrTurnedAway
	case attempt.recalled == nil:
		attempt.Failure = &model.Error{Kind: model.NotRecorded, Message: whyNot}
	default:
		attempt.Reply, attempt.request = attempt.recalled.To(request), &request
	}
	return attempt, nil
}

// settleUnsent is settle for a call that held no money.
func (a *Attempt) settleUnsent(t *sessions.Tree, s *store.Session) error {
	if a.recalled == nil || !a.call.Lease.Holds(s) {
		return nil
	}
	s.Expected = a.recalled.Results
	return ledger.Reused(t, s, a.call.Model.ID, a.recalled.Cost)
}

// keep records the call for a later rerun, if it has a reply. ordinal is where a step's reply stands in the conversation.
func (a *Attempt) keep(t *sessions.Tree, s *store.Session, ordinal int) error {
	if a.request == nil {
		return nil
	}
	reply := a.answer
	if reply.Cost = a.charged; a.recalled != nil {
		reply.Cost = a.recalled.Cost
	}
	if a.Reply.UsageFinal {
		reply.Input, reply.Output = budget.InputTokens(a.Reply.Usage), min(a.Reply.Usage.Output, a.call.Request.MaxOutputTokens)
	}
	if a.Reply.Truncated {
		reply.CutAt = a.call.Request.MaxOutputTokens
	}
	if !a.IsStep {
		ordinal = 0
	}
	return rerun.Keep(t.Tx, s, a.call.Reuse, rerun.Exchange{Request: *a.request, Reply: reply, Ordinal: ordinal, Verbatim: a.Verbatim})
}
