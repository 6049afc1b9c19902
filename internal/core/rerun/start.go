// Package rerun lets a run take from an earlier one what has not changed.
//
// Every run notes a hash of each model call and command, and where the answer is.
// A rerun looks its own up there, a replay in a file, and a fork copies a conversation.
package rerun

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/spelling"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/computer"
	"github.com/cadre/cadre/internal/core/intake"
	"github.com/cadre/cadre/internal/core/journal"
	"github.com/cadre/cadre/internal/core/registry"
	"github.com/cadre/cadre/internal/machine/host"
	"github.com/cadre/cadre/internal/store"
)

// Start starts a rerun of first, and returns its first session.
func Start(tx *store.Tx, in intake.Intake, first store.Run, req api.Rerun, caller intake.Caller) (*store.Session, error) {
	all, err := tx.RunSessions(first.ID)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkRepeatable(tx.Reader, first), checkFresh(req.Fresh, all)); err != nil {
		return nil, err
	}
	root := &all[slices.IndexFunc(all, func(s store.Session) bool { return s.ID == first.SessionID })]
	create, err := requestOf(tx.Reader, first, root, req.RunBudgetMicroUSD)
	if err != nil {
		return nil, err
	}
	task, err := taskOf(tx.Reader, root)
	if err != nil {
		return nil, err
	}
	if create.Files, err = documentsOf(tx.Reader, root, task.Files, req); err != nil {
		return nil, err
	}
	if req.AgentID != "" && req.AgentID != root.AgentID {
		create.AgentID, create.BudgetMicroUSD = req.AgentID, nil
	}
	pins, pinsErr := registry.Pins(tx.Reader, req.Agents)
	lead, err := registry.Find(tx.Reader, create.AgentID)
	if err := cmp.Or(pinsErr, err); err != nil {
		return nil, err
	}
	create.AgentVersion = pins[lead.ID]
	if req.RunBudgetMicroUSD == nil {
		if err := lowerUsualCaps(tx.Reader, &create, root, lead); err != nil {
			return nil, err
		}
	}
	create.Message, create.Overrides.Model = task.Content, cmp.Or(req.Model, create.Overrides.Model)
	create.Outcome.Rubric = cmp.Or(req.Rubric, create.Outcome.Rubric)
	if req.OutputSchema != nil {
		create.OutputSchema = req.OutputSchema
	}
	create.Allow, create.Sources = req.Allow, cmp.Or(req.Sources, first.Sources)
	caller.Untrusted = first.Untrusted
	launch, grants, err := in.Prepare(tx, create, caller)
	if err != nil {
		return nil, err
	}
	grants.Pins, grants.Reuse = pins, store.Reuse{From: first.ID, DryRun: req.DryRun, Fresh: req.Fresh}
	if !req.Now {
		grants.Reuse.Date = dateOf(first)
	}
	if err := inherit(tx, in.Fleet, &grants, first, all, caller); err != nil {
		return nil, err
	}
	for _, path := range req.Renew {
		if name, inside := intake.Inside(grants.Reuse.Copy.Of, path); inside {
			grants.Reuse.Copy.Renew = append(grants.Reuse.Copy.Renew, name)
		}
	}
	s, err := in.Begin(tx, launch, store.Run{Budget: create.RunBudgetMicroUSD, Request: create.Message, Grants: grants}, create.Files)
	if err != nil {
		return nil, err
	}
	return s, noteOtherDocuments(tx, s, create.Files, root, task.Files)
}

func checkRepeatable(r *store.Reader, first store.Run) error {
	switch batchID, err := r.BatchOfRun(first.ID); {
	case err != nil:
		return err
	case batchID != "":
		return fault.New(api.CodeStateConflict, "run %s is a batch; its own command with --resume does only the items that are new, changed or failed", first.ID)
	case first.Reuse.ForkOf != "":
		return fault.New(api.CodeStateConflict, "run %s is a fork, and has no task of its own; rerun %s, or fork it again", first.ID, first.Reuse.ForkOf)
	}
	return nil
}

func checkFresh(fresh []string, all []store.Session) error {
	var names []string
	for _, s := range all {
		names = append(names, s.AgentName, cmp.Or(s.Options.Label, s.AgentName))
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range fresh {
		if !slices.Contains(names, name) {
			return fault.Invalid("fresh", "the run had no agent %q; %s", text.Clip(name, 80), spelling.Hint(name, names))
		}
	}
	return nil
}

// requestOf recovers how a session was asked for, but for its task. What it
// had from its agent is left out, so that the agent's current version gives it.
func requestOf(r *store.Reader, run store.Run, s *store.Session, limit *int64) (api.SessionCreate, error) {
	version, err := r.AgentVersion(s.AgentID, s.AgentVersion)
	if err != nil {
		return api.SessionCreate{}, err
	}
	payer, err := r.PeriodCap(s.AgentID)
	create := api.SessionCreate{
		AgentID: s.AgentID, Overrides: s.Options.Overrides, Metadata: s.Options.Metadata, Outcome: ownPart(s.Options.Goal.Stated, version.Outcome),
		RunBudgetMicroUSD: cmp.Or(limit, run.Budget), BudgetMicroUSD: new(min(*cmp.Or(limit, &s.Budget), payer.Limit)),
		AllowNetwork: run.AllowNetwork, Timezone: run.Timezone,
	}
	if !bytes.Equal(s.Options.OutputSchema, version.OutputSchema) {
		create.OutputSchema = s.Options.OutputSchema
	}
	if s.Options.OutputSchema != nil && s.Options.OutputRequired != version.StructuredOutputRequired {
		create.StructuredOutputRequired = &s.Options.OutputRequired
	}
	return create, err
}

// lowerUsualCaps has a cap that was the agent's own for a task follow that down. It never follows
// it up, since a person may have chosen the same amount.
func lowerUsualCaps(r *store.Reader, create *api.SessionCreate, root *store.Session, lead store.Agent) error {
	was, wasErr := r.AgentVersion(root.AgentID, root.AgentVersion)
	now, err := registry.Version(r, lead, create.AgentVersion)
	if err := cmp.Or(wasErr, err); err != nil {
		return err
	}
	for _, limit := range []**int64{&create.RunBudgetMicroUSD, &create.BudgetMicroUSD} {
		if *limit != nil && **limit == *was.Budget.MaxTaskMicroUSD {
			*limit = new(min(**limit, *now.Budget.MaxTaskMicroUSD))
		}
	}
	return nil
}

// ownPart returns the fields of a session's outcome that are not its agent's.
func ownPart(o, agents api.Outcome) api.Outcome {
	o.Check, o.Rubric, o.Grader, o.MaxRounds = unless(o.Check, agents.Check), unless(o.Rubric, agents.Rubric), unless(o.Grader, agents.Grader), unless(o.MaxRounds, agents.MaxRounds)
	if slices.Equal(o.Protect, agents.Protect) {
		o.Protect = nil
	}
	if slices.Equal(o.Escalate, agents.Escalate) {
		o.Escalate = nil
	}
	return o
}

func unless[T comparable](value, usual T) (own T) {
	if value != usual {
		own = value
	}
	return own
}

// taskOf returns the first message that a session was given.
func taskOf(r *store.Reader, s *store.Session) (api.MessageCompleted, error) {
	for after := int64(0); after < s.LastSeq; after += 20 {
		events, err := r.Events(s.ID, after, 20)
		if err != nil {
			return api.MessageCompleted{}, err
		}
		for _, event := range events {
			if message, ok := api.DataOf[api.MessageCompleted](event); ok {
				return message, nil
			}
		}
	}
	return api.MessageCompleted{}, fault.New(api.CodeStateConflict, "run %s has not begun its task, so there is nothing to reuse; resume it, or start a new run", s.RunID)
}

// dateOf returns the day that a run's agents were told.
func dateOf(run store.Run) string {
	return cmp.Or(run.Reuse.Date, intake.DayIn(run.Timezone, run.CreatedAt))
}

// inherit gives a new run what a person granted the first, and a scratch copy of its folder.
func inherit(tx *store.Tx, fleet computer.Fleet, grants *store.Grants, first store.Run, all []store.Session, caller intake.Caller) error {
	grants.Reuse.Inherited = slices.Compact(slices.Sorted(slices.Values(slices.Concat(first.Reuse.Inherited, first.Allow, first.Approved))))
	if grants.FetchHosts = first.FetchHosts; first.MachineID == "" {
		return nil
	}
	m, err := tx.Machine(first.MachineID)
	if err != nil {
		return err
	}
	folder := cmp.Or(first.Reuse.Copy.Of, m.Mounted)
	switch usedIt := slices.ContainsFunc(all, func(s store.Session) bool { return s.MachineID == m.ID }); {
	case !caller.Admin:
		return fault.New(api.CodeForbidden, "run %s mounted a folder, which only an admin key may copy; use one", first.ID)
	case usedIt && fleet.Driver.Name() == host.Name:
		return fault.New(api.CodeStateConflict, "without a sandbox, the recorded commands would work on %s itself and not on a copy; set machine.driver to bubblewrap, or start a new run", folder)
	}
	if _, err := fleet.CheckMount(folder, caller.Local); err != nil {
		return err
	}
	if grants.Reuse.Branch, err = branchOf(tx.Reader, first); err != nil {
		return err
	}
	grants.Reuse.Copy.Of, grants.Reuse.Copy.RunID, grants.Reuse.File = folder, first.ID, first.Reuse.File
	grants.Folder, grants.Reveal = first.Folder, first.Reveal
	grants.MachineID, err = fleet.MountScratch(tx)
	return err
}

// branchOf returns the branch that a run's agents were told.
func branchOf(r *store.Reader, run store.Run) (string, error) {
	if run.Reuse.Recalls() || run.Reuse.Repeats() {
		return run.Reuse.Branch, nil
	}
	return journal.StartingBranch(r, run.ID)
}
