// Package supervision is what an owner does with the agents that it starts: the agent_* tools. Like
// delegation, it works on a session's assignments.
//
// Its functions return a *refusal.Refusal only before they have written anything.
package supervision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/base/spelling"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/outcome"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// Definitions returns the agents that a session of that configuration may start in a run, by name.
func Definitions(r *store.Reader, runID, agentID string, spec api.AgentSpec) ([]team.Seat, error) {
	agents, err := r.ProjectAgents(spec.Project, store.Cursor{Limit: math.MaxInt32})
	var seats []team.Seat
	for _, a := range agents {
		if offered := slices.Contains(spec.Agents.Names, a.Spec.Name) || spec.Agents.All && a.ID != agentID; !offered {
			continue
		}
		a, err := r.AsIn(runID, a)
		if err != nil {
			return nil, err
		}
		if !agent.IsCoordinator(a.Spec) {
			seats = append(seats, team.Seat{Name: a.Spec.Name, AgentID: a.ID, Version: a.Version, Description: a.Spec.Description})
		}
	}
	slices.SortFunc(seats, func(a, b team.Seat) int { return strings.Compare(a.Name, b.Name) })
	return seats, err
}

// Owner is a session that supervises, inside a transaction.
type Owner struct {
	Tree    *sessions.Tree
	Session *store.Session
	// Definitions are the agents that it may start.
	Definitions []team.Seat
	// Concurrency bounds the unresolved assignments of its tree.
	Concurrency int
	// Unconfined is set if there is no sandbox, so that commands need approval.
	Unconfined bool
}

// Started acknowledges a new assignment.
type Started struct {
	Agent     string `json:"agent"`
	SessionID string `json:"session_id"`
	Branch    string `json:"branch,omitempty"`
}

// Delegate starts a fresh session of a definition.
func (o Owner) Delegate(definition, label string, task session.Message, schema json.RawMessage, asked *outcome.Asked, toolCallID string) (Started, error) {
	t, s := o.Tree, o.Session
	i := slices.IndexFunc(o.Definitions, func(seat team.Seat) bool { return seat.Name == definition })
	if i < 0 {
		var names []string
		for _, seat := range o.Definitions {
			names = append(names, seat.Name)
		}
		return Started{}, refusal.New(team.InvalidRequest, "You may not start that definition; %s", spelling.Hint(definition, names))
	}
	assignment, err := o.admit(label, definition, task, toolCallID)
	if err != nil {
		return Started{}, err
	}
	launch := sessions.Launch{Input: task, Options: session.Options{Label: assignment.Member, Goal: outcome.Goal{Asked: asked}}}
	if launch.Options.OutputSchema, err = agent.NormalizeSchema(schema); err != nil {
		return Started{}, refusal.New(team.InvalidRequest, "%v. Correct it and call again.", err)
	}
	launch.Options.OutputRequired = launch.Options.OutputSchema != nil
	if launch.Agent, err = t.Tx.AgentVersion(o.Definitions[i].AgentID, o.Definitions[i].Version); err != nil {
		return Started{}, err
	}
	switch run, err := t.Tx.Run(s.RunID); {
	case err != nil:
		return Started{}, err
	case run.Sessions >= team.MaxRunSessions:
		return Started{}, refusal.New(team.AtCapacity, "This run has started its limit of %d sessions. Continue an agent, or finish with what you have.", team.MaxRunSessions)
	case launch.Agent.Isolation != api.IsolationWorktree:
	case s.MachineID == "" || o.Unconfined:
		return Started{}, refusal.New(team.InvalidRequest, "%s works in a worktree of your repository, which needs you to have a machine, and a sandbox to run git in. Choose another definition.", definition)
	default:
		launch.Options.Branch = fmt.Sprintf("cadre/%s-%s-%d", assignment.Member, strings.ToLower(s.ID[len(s.ID)-6:]), s.Assignments+1)
	}
	child, err := t.Delegate(s, launch, assignment)
	if err != nil {
		return Started{}, err
	}
	return Started{Agent: assignment.Member, SessionID: child.ID, Branch: child.Options.Branch}, nil
}

// Continue gives a finished agent a new assignment, with its conversation so far. A new outcome replaces the
// one that its owner set before. Without a new one, the old one holds until it has been met.
func (o Owner) Continue(name string, task session.Message, asked *outcome.Asked, toolCallID string) (Started, error) {
	thread, child, err := o.anyAgent(name)
	switch {
	case err != nil:
		return Started{}, err
	case !thread.Delivered:
		return Started{}, refusal.New(team.AgentBusy, "%s is %s. Steer it, or end your turn to get its result first.", thread.Member, thread.State())
	case child.Terminal():
		return Started{}, refusal.New(team.InvalidRequest, "%s is %s, and cannot go on. Delegate to a fresh agent.", thread.Member, child.Status)
	}
	assignment, err := o.admit("", thread.Member, task, toolCallID)
	if err != nil {
		return Started{}, err
	}
	if goal := child.Options.Goal; asked != nil || goal.Asked != nil && child.StopReason == api.StopEndTurn {
		goal.Asked = asked
		if err := o.Tree.SetGoal(child, goal); err != nil {
			return Started{}, err
		}
	}
	return Started{Agent: assignment.Member, SessionID: child.ID, Branch: child.Options.Branch}, o.Tree.Reassign(o.Session, child, &task, assignment)
}

// admit returns the assignment for a task, if the owner may open it now.
func (o Owner) admit(label, defaultLabel string, task session.Message, toolCallID string) (store.Assignment, error) {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", strings.TrimSpace(task.Text), task.Files, task.Paths))
	assignment := store.Assignment{ToolCallID: toolCallID, Task: hex.EncodeToString(sum[:16])}
	threads, err := o.Tree.Threads(o.Session)
	if err != nil {
		return assignment, err
	}
	if assignment.Member, err = team.Label(label, defaultLabel, threads); err != nil {
		return assignment, err
	}
	if i := slices.IndexFunc(threads, func(t team.Thread) bool { return t.Task == assignment.Task }); i >= 0 {
		return assignment, refusal.New(team.AgentBusy, "%s already has this very task. End your turn, and its result will wake you.", threads[i].Member)
	}
	open, err := o.Tree.Tx.CountOpenAssignments(o.Session.RootID)
	if err == nil && open >= o.Concurrency {
		advice := "End your turn, and delegate when one of yours has finished."
		if len(threads) == 0 {
			advice = "Do this yourself: with no agents out, to end your turn is to give your result."
		}
		refused := refusal.New(team.AtCapacity, "%d agents are at work in this tree, which is the limit. %s", open, advice)
		refused.Running, refused.Limit = open, o.Concurrency
		err = refused
	}
	return assignment, err
}
