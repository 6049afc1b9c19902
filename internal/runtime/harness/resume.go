package harness

import (
	"cmp"
	"context"

	"github.com/cadre/cadre/internal/core/ledger"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// longConversation counts the messages that are too many to read in a
// transaction, which holds up every other session.
const longConversation = 64

// resume takes a session. A long conversation is first read from a snapshot;
// messages are never changed, so the transaction reads only those added since.
func (w *worker) resume(ctx context.Context, sessionID string) error {
	known, start := w.Parked.take(sessionID), -1
	take := w.releasing(func(t *sessions.Tree, s *store.Session) error {
		*w = worker{Loop: w.Loop, drain: w.drain, claim: w.claim, context: known.messages} // forget what an attempt that was undone has done
		w.session.ContextStart = known.start
		return w.take(t, s)
	})
	err := sessions.Update(ctx, w.DB, sessionID, func(t *sessions.Tree, s *store.Session) error {
		if ours, err := w.claim.Take(t.Tx); !ours || err != nil {
			return cmp.Or(err, sessions.ErrStale)
		}
		if start = -1; s.AtWork() && known.lacks(s) > longConversation {
			start = s.ContextStart
			return nil
		}
		return take(t, s)
	})
	if start < 0 || err != nil {
		return err
	}
	known.start = start
	known.messages, err = store.Get(ctx, w.DB, func(r *store.Reader) ([]model.Message, error) { return r.Messages(sessionID, start) })
	if err != nil {
		return err
	}
	return sessions.Update(ctx, w.DB, sessionID, take)
}

// Recover closes what a worker has left open when its process or its node was lost.
// Nobody knows what became of its calls, so their holds are charged in full.
func Recover(t *sessions.Tree, s *store.Session) error {
	if err := ledger.ChargeOrphans(t, s); err != nil {
		return err
	}
	return t.Tell(s, session.WorkerLost{})
}

func (w *worker) take(t *sessions.Tree, s *store.Session) (err error) {
	if s.Epoch > 0 { // it has had a worker, which may have given up with a hold open
		if err := ledger.ChargeOrphans(t, s); err != nil {
			return err
		}
	}
	if s.SetupID != "" && s.AtWork() {
		if err := w.loadSetup(t.Tx.Reader, s.SetupID); err != nil {
			return err
		}
	}
	if w.lease, err = t.Take(s, w.rules()); err != nil || !w.lease.Holds(s) {
		return err
	}
	run, err := t.Tx.Run(s.RunID)
	if err != nil {
		return err
	}
	if w.reuse = run.Reuse; s.SetupID == "" {
		return w.commit(w.begin)(t, s)
	}
	return w.commit(nil)(t, s)
}
