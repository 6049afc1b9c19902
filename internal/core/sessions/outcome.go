package sessions

import (
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/outcome"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// Grade starts the grader of a round, as a thread that only the runtime waits for.
func (t *Tree) Grade(s *store.Session, launch Launch) error {
	launch.Options.Grader, launch.Budget = true, &s.Budget
	_, err := t.Delegate(s, launch, store.Assignment{Member: outcome.GraderName, Task: store.GradingTask})
	return err
}

func (t *Tree) closeRound(s *store.Session, round session.CloseRound) error {
	if round.GraderID == "" {
		return t.Emit(s, round.End)
	}
	grader, err := t.Get(round.GraderID)
	if err != nil {
		return err
	}
	if err := t.Tell(grader, session.Cancel{Quietly: true}); err != nil {
		return err
	}
	if _, err := t.Tx.DeliverAssignments(s.ID, round.Assignment); err != nil {
		return err
	}
	round.End.TokenUsage = grader.Usage
	return t.Emit(s, round.End)
}

// SetGoal replaces the goal of a session that is between tasks. It stays on the model that it has reached.
func (t *Tree) SetGoal(s *store.Session, goal outcome.Goal) error {
	was := s.Outcome
	s.Options.Goal = goal
	s.Outcome = outcome.Progress{HasStart: was.HasStart, TaskFrom: s.Messages, Escalations: was.Escalations, Model: was.Model}
	return t.Tx.RelabelSession(s)
}

// noteVerdict gives a quiet run the verdict on its answer. That is its first
// session's, unless a board's digest has been held to the outcome since.
func noteVerdict(view *api.Run, sessions []store.Session) {
	first := slices.IndexFunc(sessions, func(s store.Session) bool { return s.ID == view.SessionID })
	if first < 0 || view.StopReason != api.StopEndTurn && view.StopReason != api.StopOutcomeUnmet {
		return
	}
	speaker := &sessions[first]
	for i, s := range sessions {
		if s.Options.Digest && s.Options.Goal.IsSet() && !s.EndedAt.Before(speaker.EndedAt) {
			speaker = &sessions[i]
		}
	}
	if speaker.StopReason == api.StopOutcomeUnmet {
		view.StopReason, view.Error = speaker.StopReason, speaker.Error
	} else if view.StopReason == api.StopEndTurn && speaker.Options.Goal.IsSet() && speaker.Options.CardID == "" && speaker.Outcome.Verdict == nil {
		view.StopReason, view.Error = api.StopOutcomeUnmet, "The work was never judged: its owner stopped while cards were out, and no digest followed. A message continues it."
	}
	if view.Verdict = speaker.Verdict(); view.StopReason == api.StopOutcomeUnmet && speaker.StopReason != view.StopReason {
		view.Verdict = &api.Verdict{Status: api.VerdictUnmet, Summary: view.Error} // as a handoff's is
	}
}
