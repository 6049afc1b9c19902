// Package harness has the workers that advance sessions, by the built-in loop or
// through an agent CLI. Package session decides; a worker does the Work that it asks for.
//
// A model call stands between two transactions. The first holds its money. The
// second settles that, saves the reply, runs the tools that work on the store and,
// where it can, holds the money for the next call. A worker keeps nothing that it cannot load again.
package harness

import (
	"context"
	"errors"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/runtime/engine"
	"github.com/cadre/cadre/internal/runtime/gate"
	"github.com/cadre/cadre/internal/runtime/tool"
	"github.com/cadre/cadre/internal/store"
)

// Loop runs sessions.
type Loop struct {
	DB       *store.DB
	Gate     *gate.Gate
	Models   agent.Models
	Tools    tool.Runner
	Outside  tool.Outside
	Retries  config.Retries
	MaxSteps int
	Parked   Parked
	// OnDelta receives a reply's text as it arrives. It must not block.
	OnDelta func(store.Delta)
}

// worker is one lease on one session.
type worker struct {
	*Loop
	lease sessions.Lease
	claim engine.Claim
	setup setup
	spec  api.AgentSpec // until the setup is frozen
	drain <-chan struct{}
	reuse store.Reuse // its run's

	// session and context are as the last transaction left them.
	session store.Session
	context []model.Message
	// work is what that transaction asked for. held is set if that is a model call whose money it has held.
	work session.Work
	held *modelCall
	// cliRunning is set while an agent CLI drives the session.
	cliRunning                 bool
	skillsPlaced, machineReady bool
}

// Advance works on a session until it stops or parks. It returns early, with the
// session still to be advanced, between steps once the job's Drain is closed, and at once
// when ctx ends. It must not run twice at a time for one session.
func (l *Loop) Advance(ctx context.Context, job engine.Job) error {
	w := &worker{Loop: l, drain: job.Drain, claim: job.Claim}
	defer w.leaveServers()
	err := w.resume(ctx, job.SessionID)
	if fault.Is(err, api.CodeNotFound) {
		return nil // it has ended, and been pruned, since it was dispatched
	}
	for err == nil && w.lease.Holds(&w.session) {
		switch {
		case w.held != nil:
			err = w.send(ctx, *w.held)
		case w.draining():
			return nil
		default:
			err = w.doOutside(ctx)
		}
	}
	if err == nil {
		l.Parked.leave(&w.session, w.context)
	}
	if errors.Is(err, sessions.ErrStale) || errors.Is(err, gate.ErrTurnedAway) || ctx.Err() != nil && errors.Is(err, ctx.Err()) {
		return nil
	}
	return err
}

// leaveServers lets go of a session's connections to MCP servers, as soon as it
// has no use for the state that they keep.
func (w *worker) leaveServers() {
	switch s := &w.session; {
	case len(w.setup.Tools.Servers) == 0:
	case s.Ended() && (s.IsThread() || s.Options.BatchID != ""):
		w.Outside.MCP.Drop(s.ID)
	case s.Ended() || s.AtWork(): // a message may follow, or another worker
		w.Outside.MCP.Rest(s.ID)
	}
}

func (w *worker) draining() bool {
	select {
	case <-w.drain:
		return true
	default:
		return false
	}
}

// rules returns the session's setup as its rules see it.
func (w *worker) rules() session.Setup {
	return session.Setup{
		Models: w.setup.Models, MaxSteps: w.stepLimit(), Supervises: w.setup.Tools.Supervises, Tool: w.setup.Tools.Describe,
		Attempts: w.Retries.Attempts, FirstDelay: w.Retries.FirstDelay, OutageTimeout: w.Retries.OutageTimeout,
	}
}

func (w *worker) update(ctx context.Context, change sessions.Change) error {
	return w.lease.Update(ctx, w.DB, w.commit(change))
}

// commit wraps a change with what ends a worker's transaction: the choice of
// its next work, and a look at what was written.
func (w *worker) commit(change sessions.Change) sessions.Change {
	known, seen := w.session, w.context
	return func(t *sessions.Tree, s *store.Session) error {
		w.session, w.context, w.work, w.held = known, seen, nil, nil // forget what an attempt that was undone has done
		if change != nil {
			if err := change(t, s); err != nil {
				return err
			}
		}
		if w.lease.Holds(s) {
			if err := assignForCheck(t, s); err != nil {
				return err
			}
		}
		if err := w.followMachine(t, s); err != nil {
			return err
		}
		for w.work == nil && w.lease.Holds(s) {
			if err := w.apply(t, s, session.Next{CLIRunning: w.cliRunning}); err != nil {
				return err
			}
		}
		defer func() { w.session = *s }()
		if !w.lease.Holds(s) && !w.Parked.wants(s) { // for the next worker, if not for this one
			return nil
		}
		if err := w.catchUp(t, s); err != nil || !w.lease.Holds(s) {
			return err
		}
		w.session = *s
		return w.holdAhead(t, s)
	}
}

// releasing wraps a change, made while no tool runs, with the end of the worker's claim if it leaves nothing to do.
// A worker that has yet to end an agent CLI, or to leave MCP servers, must be done with that before its successor begins.
func (w *worker) releasing(change sessions.Change) sessions.Change {
	return func(t *sessions.Tree, s *store.Session) error {
		if err := change(t, s); err != nil || w.lease.Holds(s) || w.cliRunning || len(w.setup.Tools.Servers) > 0 {
			return err
		}
		return w.claim.Release(t.Tx)
	}
}

// followMachine passes a session on to the node that has its machine, if that is another.
func (w *worker) followMachine(t *sessions.Tree, s *store.Session) error {
	if !w.lease.Holds(s) || s.MachineID == w.session.MachineID {
		return nil
	}
	if here, err := t.Tx.Keep(s.MachineID); here || err != nil {
		return err
	}
	return t.Tell(s, session.Requeue{})
}

// catchUp reads the messages that the worker has not seen. Requests are built
// only from what the store returns, so a restart cannot change their bytes.
func (w *worker) catchUp(t *sessions.Tree, s *store.Session) error {
	if s.ContextStart != w.session.ContextStart {
		w.context, w.session.ContextStart = nil, s.ContextStart
	}
	from := s.ContextStart + len(w.context)
	if from == s.Messages {
		return nil
	}
	messages, err := t.Tx.Conversation(s, from)
	w.context = append(w.context, messages...)
	return err
}
