package sessions

import (
	"cmp"
	"fmt"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// Step is the one way in which a session moves: it loads what the input needs,
// asks the rules, and carries out their effects. It returns any work for the caller.
// Only the inputs of a worker, which has the setup at hand, need that.
func (t *Tree) Step(s *store.Session, setup session.Setup, in session.Input) (session.Work, error) {
	effects, err := t.decide(s, setup, in)
	if err != nil {
		return nil, err
	}
	for _, effect := range effects {
		if work, ok := effect.(session.Work); ok {
			return work, nil
		}
		if err := t.carryOut(s, effect); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// Tell is Step for an input that asks for no work.
func (t *Tree) Tell(s *store.Session, in session.Input) error {
	work, err := t.Step(s, session.Setup{}, in)
	if work != nil {
		return fmt.Errorf("nobody is there to do the %T that follows %T", work, in)
	}
	return err
}

// Allows is Step for an input that asks to spend. If it reports false, the session has been stopped or requeued.
func (t *Tree) Allows(s *store.Session, in session.Input) (bool, error) {
	work, err := t.Step(s, session.Setup{}, in)
	return work == session.Spend{}, err
}

func (t *Tree) decide(s *store.Session, setup session.Setup, in session.Input) (effects []session.Effect, err error) {
	state := session.State{Session: *s, Setup: setup}
	needs := session.Needs(s, setup, in, t.Tx.Now)
	if needs.Run {
		var run store.Run
		run, err = t.Tx.Run(s.RunID)
		state.Run = rulesOf(run)
	}
	if needs.Threads && err == nil {
		state.Threads, err = t.threadsFor(s, in)
	}
	if needs.History && err == nil {
		state.History, err = t.history(s, setup.Models[s.Turn.Fallback])
	}
	if err != nil {
		return nil, err
	}
	state, effects = session.Step(state, in, t.Tx.Now)
	*s = state.Session
	return effects, nil
}

func rulesOf(run store.Run) session.Run {
	return session.Run{
		Status: run.Status, Allow: run.Allow, Approved: run.Approved, Repeats: run.Reuse.Repeats(), Inherited: run.Reuse.Inherited,
		FetchHosts: run.FetchHosts, DeniedHosts: run.DeniedHosts,
		Reaches: func(host string) bool {
			allowed, _ := machine.ParseAllow(run.AllowNetwork) // checked when it was granted
			return allowed.Covers(host)
		},
	}
}

// threadsFor spares a wide fan-out from reading every thread at the end of each.
func (t *Tree) threadsFor(owner *store.Session, in session.Input) ([]team.Thread, error) {
	if _, ended := in.(session.ThreadEnded); !ended || !owner.AwaitsAll() {
		return t.Threads(owner)
	}
	open, err := t.Tx.OpenThreads(owner)
	if len(open) == 0 || err != nil {
		return nil, err
	}
	newestID := open[len(open)-1]
	if newest, err := t.Peek(newestID); err != nil || newest.AtWork() {
		return []team.Thread{{SessionID: newestID}}, err
	}
	return t.Threads(owner)
}

func (t *Tree) history(s *store.Session, modelID string) (h session.History, err error) {
	var errs [4]error
	var place int64
	h.ModelRepliedAt, errs[0] = t.Tx.LastReplyAt(s.RunID, store.ReplyFilter{ModelID: modelID})
	h.RepliedAt, errs[1] = t.Tx.LastReplyAt(s.RunID, store.ReplyFilter{})
	h.Abandoned, errs[2] = t.Tx.AbandonedOutage(s.RunID)
	place, errs[3] = t.Tx.LastPlace(session.OutageLine(modelID))
	h.NewestWait = time.UnixMicro(place)
	return h, cmp.Or(errs[:]...)
}

func (t *Tree) carryOut(s *store.Session, effect session.Effect) error {
	tx := t.Tx
	switch e := effect.(type) {
	case session.Emit:
		if idle, ok := e.Data.(api.SessionIdle); ok && idle.PendingActions != nil {
			var err error
			idle.PendingActions, err = pendingActions(tx.Reader, t.Peek, s)
			return cmp.Or(err, t.Emit(s, idle))
		}
		return t.Emit(s, e.Data)
	case session.Record:
		tx.AppendMessage(s, e.Ordinal, e.Message)
		return nil
	case session.Post:
		return tx.AppendInput(s.ID, e.Ordinal, e.Message)
	case session.Dispatch:
		tx.Dispatch(s)
		return nil
	case session.Abort:
		tx.Abort(s)
		return nil
	case session.SetWake:
		return tx.ScheduleWake(store.Wake{Subject: e.Subject, Kind: store.WakeKind(e.Kind), RunID: s.RunID, At: e.At})
	case session.ClearWake:
		return tx.ClearWake(s.ID, store.WakeKind(e.Kind))
	case session.JoinLine:
		return tx.JoinLine(s, e.Line, e.Place)
	case session.CallLine:
		return tx.CallNext(e.Line, e.N)
	case session.Tell:
		return t.tellByID(e.SessionID, e.Input)
	case session.TellThreads:
		return t.eachOpenThread(s, func(thread *store.Session) error { return t.Tell(thread, e.Input) })
	case session.Assign:
		return tx.InsertAssignment(store.Assignment{
			OwnerID: s.ID, Ordinal: e.Ordinal, ChildID: e.ThreadID, RootID: s.RootID, Member: e.Member, ToolCallID: e.ToolCallID, Task: e.Task,
		})
	case session.Resolve:
		return t.resolve(s, e.Quietly)
	case session.ReadThreadStop:
		thread, err := t.Peek(e.ThreadID)
		if err != nil {
			return err
		}
		return t.Tell(s, session.ThreadStalled{Stop: thread.Stop()})
	case session.DropCheckpoint:
		return tx.DeleteCheckpoint(s.ID)
	case session.CloseQuestion:
		return tx.SetQuestion(s, team.NoNotice)
	case session.ReportSilence:
		return tx.SetStale(s, team.Untold)
	case session.CloseRound:
		return t.closeRound(s, e)
	}
	return fmt.Errorf("nothing carries out %T", effect)
}

func (t *Tree) tellByID(sessionID string, in session.Input) error {
	s, err := t.Get(sessionID)
	if err != nil {
		return err
	}
	return t.Tell(s, in)
}
