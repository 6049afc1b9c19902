package sessions

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/stop"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// Summary returns a session as a list shows it.
func Summary(r *store.Reader, s *store.Session) (api.Session, error) {
	totals, err := r.Totals(store.Account{Owner: s.ID})
	view := api.Session{
		ID: s.ID, Object: "session", AgentID: s.AgentID, AgentName: s.AgentName, AgentVersion: s.AgentVersion,
		ParentSessionID: orNull(s.ParentID), RootSessionID: s.RootID, RunID: s.RunID, ThreadRole: s.Role,
		Status: s.Status, StopReason: s.StopReason, StopCode: orNull(s.StopCode), StopParam: s.StopParam, Error: s.Error, Remedy: s.Stop().Remedy(s.ID),
		Model: s.Model, Window: s.Window, BudgetMicroUSD: s.Budget, MaxTaskTokens: s.TokenBudget,
		ConsumedMicroUSD: s.Consumed, TeamConsumedMicroUSD: totals.Spent, TokenUsage: s.Usage, ModelCalls: s.ModelCalls,
		ComputerID: orNull(s.MachineID), OutputSchema: s.Options.OutputSchema, StructuredOutput: s.StructuredOutput,
		Verdict: s.Verdict().Brief(), EscalatedTo: s.Outcome.Model, LastSeq: s.LastSeq, Metadata: s.Options.Metadata,
		CreatedAt: s.CreatedAt, StartedAt: orNull(s.StartedAt), EndedAt: orNull(s.EndedAt),
	}
	if err == nil {
		view.PendingActions, err = pendingActions(r, r.Session, s)
	}
	if view.Metadata == nil {
		view.Metadata = map[string]any{}
	}
	return view, err
}

// View is Summary with the session's last message, and its whole verdict.
func View(r *store.Reader, s *store.Session) (api.Session, error) {
	view, err := Summary(r, s)
	if view.Verdict = s.Verdict(); err == nil {
		view.Result, err = r.LastReply(s)
	}
	return view, err
}

// ViewRun returns a run with the progress of each of its sessions.
func ViewRun(r *store.Reader, run store.Run) (api.Run, error) {
	view := api.Run{ID: run.ID, Object: "run", SessionID: run.SessionID, Status: run.Status, BudgetMicroUSD: run.Budget, Untrusted: run.Untrusted, CreatedAt: run.CreatedAt}
	totals, err := r.Totals(store.Account{Owner: run.ID})
	if err != nil {
		return view, err
	}
	view.ConsumedMicroUSD, view.HeldMicroUSD = totals.Spent, totals.Held
	view.ForkOf = run.Reuse.ForkOf
	if view.Reuse, err = r.ReuseOf(run); err != nil {
		return view, err
	}
	busy, err := r.Busy(run.ID)
	if err != nil {
		return view, err
	}
	boards, err := r.BoardsOfRun(run.ID)
	if err != nil {
		return view, err
	}
	if len(boards) > 0 {
		view.BoardID = boards[0].ID
	}
	sessions, err := shownSessions(r, &view)
	view.PendingActions = []api.PendingAction{}
	view.Sessions = slices.Grow(view.Sessions, len(sessions))
	for i := range sessions {
		s := &sessions[i]
		view.PendingActions = append(view.PendingActions, s.Actions()...)
		view.Sessions = append(view.Sessions, api.RunSession{
			ID: s.ID, AgentName: s.AgentName, ParentSessionID: s.ParentID, HandoffFrom: s.HandoffFrom,
			Label: s.Options.Label, Branch: s.Options.Branch, CardID: s.Options.CardID, Digest: s.Options.Digest, Title: s.Title, Model: s.Model,
			Status: s.Status, StopReason: s.StopReason, Error: s.Error,
			OutageSince: outageSince(s), Tool: runningTool(s), ModelCalls: s.ModelCalls, ReusedCalls: s.ReusedCalls, TokenUsage: s.Usage, ConsumedMicroUSD: s.Consumed,
			Grader: s.Options.Grader, Checking: s.Outcome.Round != nil, Rounds: s.Outcome.Rounds, EscalatedTo: s.Outcome.Model, Verdict: s.Verdict().Brief(),
		})
	}
	// A call that was aborted is still being settled while its hold is open.
	if view.Quiet = !busy && totals.Held == 0 && totals.HeldTokens == 0; view.Quiet {
		view.StopReason, view.Error = stopOfRun(sessions, boards)
		if view.StopReason == api.StopEndTurn && len(boards) > 0 && run.Status != api.RunCancelled && err == nil {
			view.StopReason, view.Error, err = stuckCard(r, run)
		}
		if view.Batch != nil && err == nil {
			err = concludeBatch(r, &view)
		} else if err == nil {
			noteVerdict(&view, sessions)
			err = noteShortfalls(r, &view, sessions)
		}
		if run.Status == api.RunRunning {
			view.Status = api.RunIdle
		} else if run.Status == api.RunCancelled && slices.ContainsFunc(sessions, func(s store.Session) bool { return s.Terminal() }) {
			view.StopReason, view.Error, view.Verdict = stop.Cancelled.Reason, stop.Cancelled.Words, nil
		}
	}
	view.Remedy = remedyOfRun(view, sessions)
	return view, err
}

// remedyOfRun is that of the top-level session whose stop is the run's.
func remedyOfRun(run api.Run, sessions []store.Session) *api.Remedy {
	if run.Status == api.RunPaused {
		return stop.RunPaused.In(run.ID).Remedy(run.SessionID)
	}
	for _, s := range sessions {
		lostCard := s.Options.CardID != "" && s.Ended()
		if run.Status == api.RunIdle && !s.IsThread() && s.Status == api.StatusIdle && s.StopReason == run.StopReason && !lostCard {
			return s.Stop().Remedy(s.ID)
		}
	}
	return nil
}

// stuckCard says why a quiet run that has a card in line is not finished.
func stuckCard(r *store.Reader, run store.Run) (api.StopReason, string, error) {
	switch c, err := r.CardInLine(run.ID); {
	case errors.Is(err, store.ErrNotFound):
		return api.StopEndTurn, "", nil
	case err != nil:
		return "", "", err
	case c.Unreported:
		return api.StopAwaitingInput, fmt.Sprintf("Card %s is %s, and no digest can tell its owner: the run has used its %d sessions, or the board is off. `cadre board show` has the results.",
			c.ID, c.Status, team.MaxRunSessions), nil
	default:
		return api.StopAwaitingInput, fmt.Sprintf("Card %s cannot start until a blocker, or another card of %s, is finished, and nothing is at work on that. `cadre board show` has it: resume its run, or move it.",
			c.ID, c.Assignee.Name), nil
	}
}

func outageSince(s *store.Session) *time.Time {
	if !s.AtWork() {
		return nil
	}
	return orNull(s.Turn.Outage.Since)
}

func runningTool(s *store.Session) string {
	if calls := slices.Concat(s.PendingAt(session.StageStarted), s.PendingAt(session.StageReady)); len(calls) > 0 && s.AtWork() {
		return calls[0].Name
	}
	return ""
}

// stopOfRun is what a quiet run most needs: a person, for a top-level session or
// a board, and else to know of a session that fell short of its end. Crew and
// digests that fell short are the board's to follow up.
func stopOfRun(sessions []store.Session, boards []card.Board) (api.StopReason, string) {
	first := func(matches func(*store.Session) bool) int {
		return slices.IndexFunc(sessions, func(s store.Session) bool { return !s.IsThread() && matches(&s) })
	}
	found := first(func(s *store.Session) bool { return !s.Ended() && s.StopReason != api.StopAwaitingDelegation })
	if i := slices.IndexFunc(boards, func(b card.Board) bool { return b.Attention != "" }); found < 0 && i >= 0 {
		return api.StopAwaitingInput, boards[i].Attention
	}
	if found < 0 {
		found = first(func(s *store.Session) bool {
			return s.StopReason != api.StopEndTurn && (!s.Ended() || s.Options.CardID == "" && !s.Options.Digest)
		})
	}
	if found < 0 {
		return api.StopEndTurn, ""
	}
	return sessions[found].StopReason, sessions[found].Error
}

func orNull[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
