package harness

import (
	"cmp"
	"context"
	"errors"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/core/board"
	"github.com/cadre/cadre/internal/core/computer"
	"github.com/cadre/cadre/internal/core/delegation"
	"github.com/cadre/cadre/internal/core/memory"
	"github.com/cadre/cadre/internal/core/rerun"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/core/skill"
	"github.com/cadre/cadre/internal/core/supervision"
	"github.com/cadre/cadre/internal/reach/mcpclient"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/outcome"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/stop"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/runtime/tool"
	"github.com/cadre/cadre/internal/store"
)

// setup is all that shapes a session's requests, its conversation aside. It is
// frozen at the first step and stored as JSON, so that neither a renamed member
// nor a newer Cadre changes the bytes on which prompt caches and signed
// reasoning depend.
type setup struct {
	Models          []string `json:"models"` // the agent's, then its fallbacks
	System          string   `json:"system,omitempty"`
	Thinking        string   `json:"thinking,omitempty"`
	MaxOutputTokens int64    `json:"max_output_tokens,omitempty"`
	MaxSteps        int      `json:"max_steps,omitempty"`
	Tools           tool.Set `json:"tools"`
	Harness         string   `json:"harness,omitempty"` // set for an agent CLI
	// Instructions are the paths of the project's files that System has.
	// InstructionBytes bounds those given at one time, and is 0 if none are to be.
	Instructions     []string `json:"instructions,omitempty"`
	InstructionBytes int      `json:"instruction_bytes,omitempty"`
}

// stepLimit is the most model calls in a turn.
func (w *worker) stepLimit() int { return min(cmp.Or(w.setup.MaxSteps, w.MaxSteps), w.MaxSteps) }

// begin sets a new session up, unless its MCP servers must be asked or its project read first.
func (w *worker) begin(t *sessions.Tree, s *store.Session) (err error) {
	if w.spec, err = specOf(t, s); err != nil {
		return err
	}
	run, err := t.Tx.Run(s.RunID)
	if err != nil || len(w.spec.MCPServers) > 0 || mayBeInProject(run, w.spec) {
		return err
	}
	return w.freeze(t, s, tool.Found{}, projectFacts{})
}

// specOf returns the configuration that a session runs.
func specOf(t *sessions.Tree, s *store.Session) (api.AgentSpec, error) {
	if s.Options.Grader {
		owner, err := t.Peek(s.ParentID)
		if err != nil {
			return api.AgentSpec{}, err
		}
		return outcome.Grader(s.Model, owner.MachineID != ""), nil
	}
	version, err := t.Tx.PinnedVersion(s.AgentID, s.AgentVersion)
	return agent.Override(version.AgentSpec, s.Options.Overrides), err
}

// discover asks the agent's MCP servers for their tools, reads its project, and sets the session up.
func (w *worker) discover(ctx context.Context) error {
	project, err := w.readProject(ctx)
	if failure, ok := errors.AsType[scratchError](err); ok {
		return w.tell(ctx, session.Failed{Stop: w.because(stop.NoScratchCopy, failure)})
	} else if err != nil {
		return err
	}
	servers := w.spec.MCPServers
	found, failures := tool.Found{MCP: make([][]mcpclient.Tool, len(servers))}, make([]error, len(servers))
	var group sync.WaitGroup
	for i, server := range servers {
		group.Go(func() { found.MCP[i], failures[i] = w.Outside.MCP.Tools(ctx, server) })
	}
	group.Wait()
	return w.update(ctx, func(t *sessions.Tree, s *store.Session) error {
		for i, failure := range failures {
			if failure == nil {
				continue
			}
			if err := degraded(t, s, stop.ServerDown.Code, failure); err != nil {
				return err
			}
			if servers[i].Required {
				return t.Tell(s, session.Pause{Stop: w.because(stop.ServerDown, failure)})
			}
		}
		return w.freeze(t, s, found, project)
	})
}

func degraded(t *sessions.Tree, s *store.Session, reason string, cause error) error {
	return t.Emit(s, api.SessionDegraded{Reason: reason, Detail: cause.Error()})
}

// freeze builds and stores a session's setup, or fails the session if it cannot start.
func (w *worker) freeze(t *sessions.Tree, s *store.Session, found tool.Found, project projectFacts) (err error) {
	spec := w.spec
	frozen := setup{Models: append([]string{spec.Model}, spec.FallbackModels...), Thinking: spec.Thinking, MaxOutputTokens: spec.MaxOutputTokens}
	frozen.MaxSteps = spec.MaxSteps
	if agent.OnCLI(spec.Harness) {
		frozen.Harness = spec.Harness
	}
	call, unusable := w.route(frozen, s)
	if unusable != nil && len(spec.FallbackModels) == 0 {
		return t.Tell(s, session.StartFailed{Cause: unusable.Error()})
	}
	if found.Sender, err = delegation.SenderOf(t.Tx.Reader, s, spec); err != nil {
		return err
	}
	if team.Supervises(spec.Agents, s.Depth(), s.Supervised()) {
		if found.Delegates, err = supervision.Definitions(t.Tx.Reader, s.RunID, s.AgentID, spec); err != nil {
			return err
		}
	}
	if found.Skills, err = pinSkills(t, s, spec.Skills); err != nil {
		return err
	}
	found.Sight = w.Outside.Pictures.SightOf(call.Model, frozen.Harness != "")
	if found.ReadsDocuments, err = found.Sight.MayAskFor(t.Tx.Reader, s.DocumentScope()); err != nil {
		return err
	}
	if err := seat(t, s); err != nil {
		return err
	}
	if found.Repository, err = computer.Repository(t, s, spec.Workspace); err != nil {
		return err
	}
	if frozen.Tools, err = tool.NewSet(s, spec, found); err != nil {
		return t.Tell(s, session.StartFailed{Cause: err.Error()})
	}
	if frozen.Harness != "" || frozen.Tools.NeedsMachine() && (call.Model.Tools || unusable != nil) {
		if err := computer.Assign(t, s, found.Repository); err != nil {
			return err
		}
	}
	if s.Options.Branch != "" || frozen.Harness != "" {
		if err := rerun.NoteUnrecorded(t.Tx, s, w.reuse); err != nil {
			return err
		}
	}
	frozen.System = systemPrompt(spec.System, frozen.Tools, s)
	run, err := t.Tx.Run(s.RunID)
	if err != nil {
		return err
	}
	situate(&frozen, s, run, spec, project, call.Model)
	notes, err := memory.Briefing(t.Tx, s, spec)
	if err != nil {
		return err
	}
	frozen.System += notes
	if s.SetupID, err = t.Tx.PutSetup(frozen); err != nil {
		return err
	}
	return w.loadSetup(t.Tx.Reader, s.SetupID) // as any later worker will read it
}

// setups has the recent ones, decoded, which workers share and never change. An id
// is a hash of the content, so none can be out of date.
var setups, _ = lru.New[string, setup](64) // fails only for a size below 1

func (w *worker) loadSetup(r *store.Reader, id string) error {
	frozen, known := setups.Get(id)
	if !known {
		if err := r.Setup(id, &frozen); err != nil {
			return err
		}
		setups.Add(id, frozen)
	}
	w.setup = frozen
	return nil
}

// pinSkills leaves out, and reports, a skill that has been deleted since the agent was saved.
func pinSkills(t *sessions.Tree, s *store.Session, refs []string) (skills []skill.Pinned, err error) {
	for _, ref := range refs {
		pinned, err := skill.Resolve(t.Tx.Reader, ref)
		if _, gone := errors.AsType[*api.Error](err); gone {
			err = degraded(t, s, "skill_missing", err)
		} else {
			skills = append(skills, pinned)
		}
		if err != nil {
			return nil, err
		}
	}
	return skills, nil
}

func seat(t *sessions.Tree, s *store.Session) error {
	if s.Supervised() || s.Options.Grader {
		return nil
	}
	ownerBoardID := ""
	if s.IsThread() {
		owner, err := t.Peek(s.ParentID)
		if err != nil {
			return err
		}
		ownerBoardID = owner.BoardID
	}
	return board.Seat(t.Tx.Reader, s, ownerBoardID)
}
