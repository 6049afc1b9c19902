package session

import (
	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/store"
)

// Summary returns a session as a list shows it.
func Summary(r *store.Reader, s *store.Session) (api.Session, error) {
	totals, err := r.Totals(store.Account{Owner: s.ID})
	view := api.Session{
		ID: s.ID, Object: "session", AgentID: s.AgentID, AgentName: s.AgentName, AgentVersion: s.AgentVersion,
		ParentSessionID: orNull(s.ParentID), RootSessionID: s.RootID, RunID: s.RunID, ThreadRole: s.Role,
		Status: s.Status, StopReason: s.StopReason, StopCode: orNull(s.StopCode), StopParam: s.StopParam, Error: s.Error,
		Model: s.Model, Window: s.Window, BudgetMicroUSD: s.Budget, MaxTaskTokens: s.TokenBudget,
		ConsumedMicroUSD: s.Consumed, TeamConsumedMicroUSD: totals.Spent, TokenUsage: s.Usage, ModelCalls: s.ModelCalls,
		PendingActions: []api.PendingAction{}, OutputSchema: s.Options.OutputSchema, StructuredOutput: s.StructuredOutput,
		LastSeq: s.LastSeq, Metadata: s.Options.Metadata,
		CreatedAt: s.CreatedAt, StartedAt: orNull(s.StartedAt), EndedAt: orNull(s.EndedAt),
	}
	if view.Metadata == nil {
		view.Metadata = map[string]any{}
	}
	return view, err
}

// View is Summary with the session's last message.
func View(r *store.Reader, s *store.Session) (api.Session, error) {
	view, err := Summary(r, s)
	if err == nil {
		view.Result, err = r.LastReply(s)
	}
	return view, err
}

// ViewRun returns a run with the progress of each of its sessions.
func ViewRun(r *store.Reader, run store.Run) (api.Run, error) {
	view := api.Run{ID: run.ID, Object: "run", SessionID: run.SessionID, Status: run.Status, BudgetMicroUSD: run.Budget, CreatedAt: run.CreatedAt}
	totals, err := r.Totals(store.Account{Owner: run.ID})
	if err != nil {
		return view, err
	}
	view.ConsumedMicroUSD, view.HeldMicroUSD = totals.Spent, totals.Held
	busy, err := r.Busy(run.ID)
	if err != nil {
		return view, err
	}
	sessions, err := r.RunSessions(run.ID)
	for _, s := range sessions {
		view.Sessions = append(view.Sessions, api.RunSession{
			ID: s.ID, AgentName: s.AgentName, ParentSessionID: s.ParentID, HandoffFrom: s.HandoffFrom, Title: s.Title, Model: s.Model,
			Status: s.Status, StopReason: s.StopReason, Error: s.Error,
			ModelCalls: s.ModelCalls, TokenUsage: s.Usage, ConsumedMicroUSD: s.Consumed,
		})
	}
	// A call that was aborted is still being settled while its hold is open.
	if view.Quiet = !busy && totals.Held == 0 && totals.HeldTokens == 0; view.Quiet {
		view.StopReason, view.Error = outcome(sessions)
		if run.Status == api.RunRunning {
			view.Status = api.RunIdle
		}
	}
	return view, err
}

// outcome is the stop of the first top-level session that waits for something,
// or else of the first that fell short of its end.
func outcome(sessions []store.Session) (api.StopReason, string) {
	reason, cause := api.StopEndTurn, ""
	for _, s := range sessions {
		switch {
		case s.IsThread():
		case !s.Ended():
			return s.StopReason, s.Error
		case reason == api.StopEndTurn && s.StopReason != api.StopEndTurn:
			reason, cause = s.StopReason, s.Error
		}
	}
	return reason, cause
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
