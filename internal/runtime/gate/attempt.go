package gate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cadre/cadre/internal/core/ledger"
	"github.com/cadre/cadre/internal/core/rerun"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/budget"
	"github.com/cadre/cadre/internal/rules/reuse"
	"github.com/cadre/cadre/internal/store"
)

// Attempt is a call that has been made, and whose hold is still open.
type Attempt struct {
	// Reply is partial if Failure is set.
	Reply   model.Reply
	Failure *model.Error
	// The caller sets IsStep if the reply will be the conversation's next message, and Verbatim if that has it as it came.
	IsStep, Verbatim bool

	db      *store.DB
	call    Call
	input   budget.Input
	quote   budget.Quote
	entryID string
	elapsed time.Duration
	charged int64

	// request is set if the reply is to be recorded. unsent is set if no model was called, and recalled if the record answered.
	request  *reuse.Request
	answer   reuse.Reply
	unsent   bool
	recalled *rerun.Recalled

	queue queue
	cuts  int  // of the queue, when the call was admitted
	probe bool // it was sent during a cooldown
	slow  bool // its first byte was
}

// send posts body, or the request encoded afresh if the hold lowered its limit.
func (a *Attempt) send(ctx context.Context, protocol model.Protocol, body []byte) {
	var err error
	if request := a.call.Request; a.quote.Output < request.MaxOutputTokens {
		request.MaxOutputTokens = a.quote.Output
		body, err = protocol.Encode(request)
	}
	if err == nil {
		start := time.Now()
		a.Reply, err = protocol.Send(ctx, body, a.call.OnText)
		a.elapsed = time.Since(start)
	}
	if err != nil && !errors.As(err, &a.Failure) {
		a.Failure = &model.Error{Kind: model.BadRequest, Message: fmt.Sprintf("encode a request for %s: %v", a.call.Model.ID, err)}
	}
	if a.Failure != nil {
		noteRetirement(a.Failure, a.call.Model)
		a.Failure.RetryAfter = min(a.Failure.RetryAfter, maxCooldown)
	}
}

// Prefix is the request's measured size, for the quote of the next one.
func (a *Attempt) Prefix() budget.Prefix {
	if !a.Reply.UsageFinal {
		return a.call.Prefix
	}
	return budget.Prefix{Model: a.input.Model, Bytes: a.input.Bytes, Images: a.input.Images, Tokens: budget.InputTokens(a.Reply.Usage)}
}

// Settle closes the hold and, in the same transaction, applies what the caller
// makes of the reply. The hold is closed come what may: when ctx has ended, when
// then fails, and when the lease is lost, which returns sessions.ErrStale.
// On a full disk it waits for room as store.DB.WriteUntilSaved does, so then may run more than once.
func (a *Attempt) Settle(ctx context.Context, then sessions.Change) error {
	if a.request != nil {
		a.answer = a.request.Answered(a.Reply.Message)
	}
	lease, held := a.call.Lease, false
	err := sessions.UpdateUntilSaved(ctx, a.db, lease.SessionID, func(t *sessions.Tree, s *store.Session) error {
		if err := a.settle(t, s); err != nil {
			return err
		}
		if held = lease.Holds(s); !held || then == nil {
			return nil
		}
		ordinal := s.Messages
		if err := then(t, s); err != nil {
			return err
		}
		return a.keep(t, s, ordinal)
	})
	switch {
	case err != nil && a.unsent:
		return err
	case err != nil:
		return errors.Join(err, sessions.UpdateUntilSaved(ctx, a.db, lease.SessionID, a.settle))
	case !held:
		return sessions.ErrStale
	}
	return nil
}

func (a *Attempt) settle(t *sessions.Tree, s *store.Session) error {
	if a.unsent {
		return a.settleUnsent(t, s)
	}
	outcome := ledger.Outcome{ProviderMS: a.elapsed.Milliseconds()}
	switch {
	case a.Reply.UsageFinal:
		outcome.Usage = a.Reply.Usage
	case a.Failure == nil || a.Failure.Billable:
		outcome.Usage, outcome.Estimated = a.quote.EstimateUsage(a.Reply.Usage, a.input, a.Reply.OutputBytes), true
	}
	outcome.Amount = budget.Cost(outcome.Usage, a.quote.Prices)
	if a.Reply.Cost != nil {
		outcome.Amount = *a.Reply.Cost
	}
	if a.Failure != nil {
		outcome.Failure = string(a.Failure.Kind)
	}
	a.charged, s.Expected = outcome.Amount, nil
	if err := ledger.Settle(t, s, a.entryID, outcome); err != nil {
		return err
	}
	return a.noteProvider(t, s)
}
