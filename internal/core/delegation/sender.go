// Package delegation carries out the rules of package team: it starts threads
// and handoffs, and says whom a session can reach.
package delegation

import (
	"errors"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// Router sends work to the agents that a session names.
type Router struct {
	Models agent.Models
	// Concurrency bounds the unresolved assignments of one tree.
	Concurrency int
}

// SenderOf returns what a session of that configuration may do with other agents.
func SenderOf(r *store.Reader, s *store.Session, spec api.AgentSpec) (team.Sender, error) {
	sender := team.Sender{AgentID: s.AgentID, Name: spec.Name, Handoffs: spec.Handoffs, Coordinator: s.Role == api.RoleCoordinator}
	if s.Supervised() || team.Supervises(spec.Agents, s.Depth(), false) {
		sender.Handoffs = api.Handoffs{Mode: api.HandoffNone} // a supervised tree has tools of its own
	}
	for _, entry := range spec.Multiagent.Agents {
		switch entry.Type {
		case api.EntrySelf:
			sender.Roster = append(sender.Roster, team.Seat{Name: team.Self, AgentID: s.AgentID, Version: s.AgentVersion, Description: spec.Description})
		case api.EntryAgent:
			member, err := r.Agent(entry.ID)
			if err != nil {
				return sender, err
			}
			if !member.DeletedAt.IsZero() {
				continue // an older version of the coordinator still names it
			}
			pinned, err := r.PinnedVersion(entry.ID, entry.Version)
			if err != nil {
				return sender, err
			}
			sender.Roster = append(sender.Roster, team.Seat{Name: member.Spec.Name, AgentID: entry.ID, Version: entry.Version, Description: pinned.Description})
		}
	}
	return sender, nil
}

// target is the agent version that a name stands for, as a session would run it.
type target struct {
	api.AgentVersion
	overrides api.Overrides
	seated    bool
}

// find resolves a name: a thread runs a roster's pinned version, and anything
// else the one that is current in the run. It returns nil if there is no such agent.
func find(r *store.Reader, s *store.Session, sender team.Sender, name string, thread bool) (*target, error) {
	seat, seated := sender.Seat(name)
	if seated && thread {
		version, err := r.PinnedVersion(seat.AgentID, seat.Version)
		found := &target{AgentVersion: version, seated: true}
		if seat.Name == team.Self {
			found.overrides, found.Outcome = s.Options.Overrides, api.Outcome{} // a copy does only a part of the task
		}
		return found, err
	}
	a, err := r.AgentNamed(name)
	if seated {
		a, err = r.Agent(seat.AgentID) // it may have been renamed since
	}
	if errors.Is(err, store.ErrNotFound) || !a.DeletedAt.IsZero() {
		return nil, nil
	} else if err == nil {
		a, err = r.AsIn(s.RunID, a)
	}
	return &target{AgentVersion: api.AgentVersion{AgentID: a.ID, Version: a.Version, AgentSpec: a.Spec}, seated: seated}, err
}

// typed reports whether a target can honour an output schema. One whose model
// has left the catalogue passes, so that its failure to start names that cause.
func (d Router) typed(t *target) bool {
	m, err := d.Models.Model(agent.Override(t.AgentSpec, t.overrides).Model)
	return err != nil || m.Tools
}
