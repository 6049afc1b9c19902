package supervision

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// closeGrace is how long the calls of a closed agent's children have to end.
const closeGrace = 10 * time.Second

// Close cancels an agent's own agents, waits for them to stop, and returns the function that then closes the
// agent itself, in its owner's transaction.
//
// A child's model call or command keeps a hold open until it has really ended,
// so a closed hold is the proof that it has stopped. Without that proof the
// agent is kept. Close can be repeated at any point.
func Close(ctx context.Context, db *store.DB, lease sessions.Lease, name string) (func(Owner) (Ack, error), error) {
	var children []team.Thread
	var deadline time.Time
	err := lease.Update(ctx, db, func(t *sessions.Tree, s *store.Session) error {
		_, target, err := Owner{Tree: t, Session: s}.liveAgent(name)
		if err != nil {
			return err
		}
		deadline = t.Tx.Now.Add(closeGrace)
		if children, err = t.Tx.AllThreads(target.ID); err != nil {
			return err
		}
		return t.Tell(target, session.CloseThreads{WakeAt: deadline})
	})
	if refused, ok := errors.AsType[*refusal.Refusal](err); ok {
		return func(Owner) (Ack, error) { return Ack{}, refused }, nil
	}
	if err != nil {
		return nil, err
	}
	err = db.Await(ctx, deadline, func(r *store.Reader) (stopped bool, err error) {
		children = slices.DeleteFunc(children, func(child team.Thread) bool {
			holds, readErr := r.OpenHolds(child.SessionID)
			err = errors.Join(err, readErr)
			return len(holds) == 0
		})
		return len(children) == 0, err
	})
	return func(o Owner) (Ack, error) { return o.finishClose(name, children) }, err
}

func (o Owner) finishClose(name string, unstopped []team.Thread) (Ack, error) {
	thread, target, err := o.liveAgent(name)
	if err != nil {
		return Ack{}, err
	}
	if len(unstopped) > 0 {
		var labels []string
		for _, child := range unstopped {
			labels = append(labels, child.Member)
		}
		return Ack{}, refusal.New(team.CloseFailed, "%s was kept, because its agent %s was cancelled but cannot be shown to have stopped within %s. Close it again later.",
			thread.Member, strings.Join(labels, ", "), closeGrace)
	}
	if err := o.Tree.Cancel(target); err != nil {
		return Ack{}, err
	}
	// The owner gets this answer in place of the agent's result.
	_, err = o.Tree.Tx.DeliverAssignments(o.Session.ID, thread.Ordinal)
	return Ack{thread.Member, target.ID, "closed"}, err
}
