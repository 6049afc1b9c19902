package registry

import (
	"fmt"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/core/board"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/store"
)

// trial saves versions that are current only inside its transaction, so that rosters pin them. They
// leave an agent's schedules, triggers and cap alone, and no run meets them unless it pins them.
type trial struct {
	Registry
	// replaced has each agent with its own definition, at the version that was tried.
	replaced []store.Agent
}

func (t *trial) save(tx *store.Tx, a *store.Agent, spec api.AgentSpec, find agent.FindMember) ([]api.FieldChange, error) {
	spec.Schedules, spec.Triggers = nil, nil
	if a.Version == 0 {
		return nil, t.create(tx, a, spec, find)
	}
	spec, err := t.check(tx.Reader, *a, spec, find)
	if err != nil {
		return nil, err
	}
	spec.Schedules, spec.Triggers = a.Spec.Schedules, a.Spec.Triggers // which a rollback to this version then keeps
	changes, err := agent.Diff(a.Spec, spec)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	a.Version, a.UpdatedAt = a.Version+1, tx.Now
	t.replaced = append(t.replaced, *a)
	a.Spec = spec
	if err := tx.AddAgentVersion(a); err != nil || !spec.Multiagent.Board {
		return changes, err
	}
	return changes, board.Open(tx, a.ID)
}

// create adds an agent, which stays without its board, since that would seat its members in every run.
func (t *trial) create(tx *store.Tx, a *store.Agent, spec api.AgentSpec, find agent.FindMember) error {
	_, err := t.Registry.save(tx, a, spec, find)
	if stays := *a; stays.Spec.Multiagent.Board {
		stays.Spec.Multiagent.Board = false
		t.replaced = append(t.replaced, stays)
	}
	return err
}

// end gives each agent its own definition again.
func (t *trial) end(tx *store.Tx) (err error) {
	for i := 0; i < len(t.replaced) && err == nil; i++ {
		t.replaced[i].Version++
		err = tx.AddAgentVersion(&t.replaced[i])
	}
	return err
}

// Pins checks the field agents of a request, and returns it as store.Grants has it.
func Pins(r *store.Reader, agents []api.AgentPin) (map[string]int, error) {
	if len(agents) > maxApplyAgents {
		return nil, fault.Invalid("agents", "has %d; give at most %d", len(agents), maxApplyAgents)
	}
	pins := map[string]int{}
	for i, given := range agents {
		a, err := Find(r, given.ID)
		if err == nil && (given.Version < 1 || given.Version > a.Version) {
			err = fault.Invalid("version", "is %d; give 1 to %d", given.Version, a.Version)
		}
		if err != nil {
			return nil, fault.Under(fmt.Sprintf("agents[%d]", i), err)
		}
		pins[a.ID] = given.Version
	}
	return pins, nil
}
