package sessions

import (
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/reach/webfetch"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// Approved reports whether a person has approved a call in advance.
func Approved(s *store.Session, run store.Run, call model.ToolCall) bool {
	return rulesOf(run).Approves(s, call)
}

// Confirm allows or denies a held call of s or of a thread below it. by names the person's key.
func (t *Tree) Confirm(s *store.Session, req api.ToolConfirmation, by string) error {
	switch {
	case req.Decision != api.DecisionAllow && req.Decision != api.DecisionDeny:
		return fault.Invalid("decision", "must be allow or deny")
	case !slices.Contains([]api.ApprovalScope{"", api.ApproveOnce, api.ApproveSession, api.ApproveRun}, req.Scope):
		return fault.Invalid("scope", "must be once, session or run")
	case req.Decision == api.DecisionDeny && req.Scope != "" && req.Scope != api.ApproveOnce:
		return fault.Invalid("scope", "goes with allow; to take a tool away, set its permission to deny")
	}
	caller, call, err := t.findHeld(s, session.StageAsking, req.ToolCallID, req.ThreadID)
	if err != nil {
		return err
	}
	held, _ := caller.PendingCall(call.ID)
	run, err := t.Tx.Run(s.RunID)
	if err != nil {
		return err
	}
	switch {
	case len(held.Hosts) > 0:
		req.Scope = api.ApproveRun
		noteDecisionOnHosts(&run, held, req.Decision)
		err = SaveRun(t.Tx, run) // whose review reaches the other calls that wait for these hosts
	case req.Scope == api.ApproveRun:
		run.Approved = session.Union(run.Approved, call.Name)
		err = t.Tx.UpdateRun(run)
	}
	if err != nil {
		return err
	}
	return t.Tell(caller, session.Decided{ToolCallID: call.ID, Decision: req.Decision, Reason: req.Reason, Scope: req.Scope, By: by})
}

// noteDecisionOnHosts has a person's decision stand for the rest of the run. A host
// that pages may be read from stays closed to commands, which can also send.
func noteDecisionOnHosts(run *store.Run, call session.PendingCall, decision api.Decision) {
	switch {
	case decision == api.DecisionDeny:
		run.DeniedHosts = session.Union(run.DeniedHosts, call.Hosts...)
	case call.Name == agent.ToolWebFetch:
		run.FetchHosts = session.Union(run.FetchHosts, call.Hosts...)
	default:
		run.AllowNetwork = session.Union(run.AllowNetwork, call.Hosts...)
	}
}

// noteNamedHosts lets a run fetch from the hosts in a person's own words.
func (t *Tree) noteNamedHosts(s *store.Session, words string) error {
	hosts := webfetch.HostsIn(words)
	if len(hosts) == 0 {
		return nil
	}
	run, err := t.Tx.Run(s.RunID)
	if err != nil {
		return err
	}
	run.FetchHosts = session.Union(run.FetchHosts, hosts...)
	return t.Tx.UpdateRun(run)
}

// Reply answers a question of s or of a thread below it.
func (t *Tree) Reply(s *store.Session, req api.Answers, by string) error {
	if slices.Contains([]string{"", "null", `""`, "{}"}, strings.TrimSpace(string(req.Answers))) {
		return fault.Invalid("answers", "is empty; give text, or an object with a value for each field")
	}
	caller, call, err := t.findHeld(s, session.StageQuestion, req.ToolCallID, req.ThreadID)
	if err != nil {
		return err
	}
	if err := t.noteNamedHosts(caller, string(req.Answers)); err != nil {
		return err
	}
	return t.Tell(caller, session.Answered{ToolCallID: call.ID, Answers: req.Answers, By: by})
}

// findHeld returns a call that waits at a stage, in s or below it, with the session that made it.
func (t *Tree) findHeld(s *store.Session, stage session.Stage, callID, threadID string) (caller *store.Session, call model.ToolCall, err error) {
	if callID == "" {
		return nil, call, fault.Invalid("tool_call_id", "is required; the session's pending_actions have it")
	}
	if err := t.CheckOpen(s); err != nil {
		return nil, call, err
	}
	var search func(*store.Session) error
	search = func(candidate *store.Session) error {
		for _, held := range candidate.PendingAt(stage) {
			if held.ID != callID || threadID != "" && threadID != candidate.ID {
				continue
			}
			if caller != nil {
				return fault.Invalid("thread_id", "is needed, since %s and %s both hold a call with this id", caller.ID, candidate.ID)
			}
			caller, call = candidate, held
		}
		return t.eachOpenThread(candidate, search)
	}
	if err = search(s); err == nil && caller == nil {
		err = fault.New(api.CodeStateConflict, "session %s has no pending %s with the id %q; it may have been answered, and `cadre session inbox` shows those that wait",
			s.ID, stage.PendingKind(), text.Clip(callID, 100))
	}
	return caller, call, err
}

// pendingActions adds to a session's own those of the threads below it, which it reads with load.
func pendingActions(r *store.Reader, load func(string) (*store.Session, error), s *store.Session) ([]api.PendingAction, error) {
	actions := s.Actions()
	if s.Assignments == 0 {
		return actions, nil
	}
	open, err := r.OpenThreads(s)
	if err != nil {
		return nil, err
	}
	for _, childID := range open {
		child, err := load(childID)
		if err != nil {
			return nil, err
		}
		below, err := pendingActions(r, load, child)
		if err != nil {
			return nil, err
		}
		actions = append(actions, below...)
	}
	return actions, nil
}
