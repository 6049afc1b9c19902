package registry

import (
	"errors"
	"fmt"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/store"
)

const maxApplyAgents = 1000

// Apply upserts agents by name. Each configuration is taken whole, so a field
// that it leaves out goes back to its default.
func (reg Registry) Apply(tx *store.Tx, req api.Apply) (api.ApplyResult, error) {
	result := api.ApplyResult{DryRun: req.DryRun, Agents: make([]api.AppliedAgent, len(req.Agents))}
	if count := len(req.Agents); count == 0 || count > maxApplyAgents {
		return result, fault.Invalid("agents", "has %d entries; give 1 to %d", count, maxApplyAgents)
	}
	applyAll := func() error {
		seen, trial, save := map[[2]string]bool{}, &trial{Registry: reg}, reg.save
		if req.Trial {
			save = trial.save
		}
		// Members go first, so that a roster pins the versions saved beside it.
		for _, coordinators := range []bool{false, true} {
			for i, spec := range req.Agents {
				if agent.IsCoordinator(spec) != coordinators {
					continue
				}
				param := fmt.Sprintf("agents[%d]", i)
				key := [2]string{spec.Project, spec.Name}
				if seen[key] {
					return fault.Invalid(param+".name", "%q is defined twice; keep one", spec.Name)
				}
				seen[key] = true
				var err error
				if result.Agents[i], err = upsert(tx, save, spec, req.DryRun); err != nil {
					return fault.Under(param, err)
				}
			}
		}
		return trial.end(tx)
	}
	if req.DryRun {
		return result, tx.Rehearse(applyAll)
	}
	return result, applyAll()
}

type saveFunc = func(*store.Tx, *store.Agent, api.AgentSpec, agent.FindMember) ([]api.FieldChange, error)

func upsert(tx *store.Tx, save saveFunc, spec api.AgentSpec, dryRun bool) (api.AppliedAgent, error) {
	a, err := tx.ProjectAgent(spec.Project, spec.Name)
	isNew := errors.Is(err, store.ErrNotFound)
	if err != nil && !isNew {
		return api.AppliedAgent{}, err
	}
	changes, err := save(tx, &a, spec, memberByName(tx.Reader))
	applied := api.AppliedAgent{ID: a.ID, Name: spec.Name, Version: a.Version, Action: "unchanged", Changes: changes}
	switch {
	case isNew && dryRun:
		applied.ID, applied.Action = "", "created"
	case isNew:
		applied.Action = "created"
	case len(changes) > 0:
		applied.Action = "updated"
	}
	return applied, err
}
