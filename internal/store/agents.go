package store

import (
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
)

// Agent is an agent with the configuration of its current version.
type Agent struct {
	ID        string
	Version   int
	Spec      api.AgentSpec
	CreatedAt time.Time
	UpdatedAt time.Time
	DeletedAt time.Time
}

const selectAgents = `SELECT id, a.version, spec, a.created_at, updated_at, deleted_at
	FROM agents a JOIN agent_versions v ON v.agent_id = a.id AND v.version = a.version`

func (a *Agent) fields() []any {
	return []any{&a.ID, &a.Version, asJSON{&a.Spec}, asTime{&a.CreatedAt}, asTime{&a.UpdatedAt}, asTime{&a.DeletedAt}}
}

// Agent returns an agent, deleted or not.
func (r *Reader) Agent(id string) (Agent, error) {
	return recallOne(r.conn, (*Agent).fields, selectAgents+" WHERE id = ?", id)
}

// AgentIn is Agent as a run has it: see AsIn.
func (r *Reader) AgentIn(runID, id string) (Agent, error) {
	a, err := r.Agent(id)
	if err != nil {
		return a, err
	}
	return r.AsIn(runID, a)
}

// AsIn returns an agent with the version that a run pins, if it pins one.
func (r *Reader) AsIn(runID string, a Agent) (Agent, error) {
	pins, err := r.PinsOf(runID)
	if version := pins[a.ID]; version != 0 {
		var pinned api.AgentVersion
		pinned, err = r.AgentVersion(a.ID, version)
		a.Version, a.Spec = version, pinned.AgentSpec
	}
	return a, err
}

// AgentNamed returns the live agent of that name that is in no project.
func (r *Reader) AgentNamed(name string) (Agent, error) { return r.ProjectAgent("", name) }

// ProjectAgent returns a project's live agent of that name.
func (r *Reader) ProjectAgent(project, name string) (Agent, error) {
	return recallOne(r.conn, (*Agent).fields, selectAgents+" WHERE name = ? AND project = ? AND deleted_at IS NULL", name, project)
}

// ProjectAgents lists a project's live agents, newest first.
func (r *Reader) ProjectAgents(project string, cursor Cursor) ([]Agent, error) {
	f := filter{conditions: []string{"deleted_at IS NULL", "project = ?"}, args: []any{project}}
	clauses, args := f.page(cursor, false)
	return all(r.conn, (*Agent).fields, selectAgents+clauses, args...)
}

// Agents lists live agents, newest first.
func (r *Reader) Agents(cursor Cursor) ([]Agent, error) {
	f := filter{conditions: []string{"deleted_at IS NULL"}}
	clauses, args := f.page(cursor, false)
	return all(r.conn, (*Agent).fields, selectAgents+clauses, args...)
}

// AgentNames returns the names of the live agents that are in no project, sorted.
func (r *Reader) AgentNames() ([]string, error) {
	return all(r.conn, scalar[string], "SELECT name FROM agents WHERE project = '' AND deleted_at IS NULL ORDER BY name")
}

// CoordinatorsOf returns the live agents whose roster names the member, oldest first.
func (r *Reader) CoordinatorsOf(memberID string) ([]Agent, error) {
	return all(r.conn, (*Agent).fields,
		selectAgents+" WHERE id IN (SELECT coordinator_id FROM seats WHERE member_id = ?) ORDER BY id", memberID)
}

// PeriodCap is the cap on what an agent pays in one period.
type PeriodCap struct {
	AgentName string
	Limit     int64
	Period    api.Period
}

// PeriodCap returns an agent's cap as its current version has it.
func (r *Reader) PeriodCap(agentID string) (PeriodCap, error) {
	fields := func(c *PeriodCap) []any { return []any{&c.AgentName, &c.Limit, &c.Period} }
	return recallOne(r.conn, fields, "SELECT name, cap, period FROM agents WHERE id = ?", agentID)
}

const (
	versionObject  = "agent_version"
	selectVersions = "SELECT agent_id, version, spec, created_at FROM agent_versions WHERE agent_id = ?"
)

func versionFields(v *api.AgentVersion) []any {
	v.Object = versionObject
	return []any{&v.AgentID, &v.Version, asJSON{&v.AgentSpec}, asTime{&v.CreatedAt}}
}

// AgentVersion returns one version of an agent.
func (r *Reader) AgentVersion(agentID string, version int) (api.AgentVersion, error) {
	if version < 1 {
		return api.AgentVersion{}, ErrNotFound
	}
	return recallOne(r.conn, versionFields, selectVersions+" AND version = ?", agentID, version)
}

// specs has recent configurations by their stored text, so none can be out of date.
var specs, _ = lru.New[string, *api.AgentSpec](64) // fails only for a size below 1

// PinnedVersion is AgentVersion for a session, which only reads it: its lists and maps are shared.
func (r *Reader) PinnedVersion(agentID string, version int) (api.AgentVersion, error) {
	type row struct {
		spec      string
		createdAt time.Time
	}
	stored, err := recallOne(r.conn, func(r *row) []any { return []any{&r.spec, asTime{&r.createdAt}} },
		"SELECT spec, created_at FROM agent_versions WHERE agent_id = ? AND version = ?", agentID, version)
	if err != nil {
		return api.AgentVersion{}, err
	}
	spec, known := specs.Get(stored.spec)
	if !known {
		spec = new(api.AgentSpec)
		if err := plainjson.Unmarshal([]byte(stored.spec), spec); err != nil {
			return api.AgentVersion{}, err
		}
		specs.Add(stored.spec, spec)
	}
	return api.AgentVersion{Object: versionObject, AgentID: agentID, Version: version, AgentSpec: *spec, CreatedAt: stored.createdAt}, nil
}

// AgentVersions lists an agent's versions below one, newest first.
func (r *Reader) AgentVersions(agentID string, below, limit int) ([]api.AgentVersion, error) {
	return all(r.conn, versionFields, selectVersions+" AND version < ? ORDER BY version DESC LIMIT ?", agentID, below, limit)
}

// AddAgentVersion stores a's configuration as version a.Version and makes that
// the current one. Version 1 creates the agent.
func (tx *Tx) AddAgentVersion(a *Agent) error {
	err := tx.conn.exec(`INSERT INTO agents (id, name, project, version, cap, period, created_at, updated_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET name = excluded.name,
		version = excluded.version, cap = excluded.cap, period = excluded.period, updated_at = excluded.updated_at`,
		a.ID, a.Spec.Name, a.Spec.Project, a.Version, a.Spec.Budget.CapMicroUSD, a.Spec.Budget.Period, asTime{&a.CreatedAt}, asTime{&a.UpdatedAt})
	if err != nil {
		return err
	}
	err = tx.conn.exec(insert("agent_versions", "agent_id, version, spec, created_at"),
		a.ID, a.Version, asJSON{a.Spec}, asTime{&a.UpdatedAt})
	if err != nil {
		return err
	}
	return tx.setSeats(a.ID, a.Spec.Multiagent.Agents)
}

// DeleteAgent frees an agent's name and its roster's seats, and keeps its history.
func (tx *Tx) DeleteAgent(id string) error {
	if err := tx.conn.exec("UPDATE agents SET deleted_at = ? WHERE id = ?", asTime{&tx.Now}, id); err != nil {
		return err
	}
	return tx.setSeats(id, nil)
}

func (tx *Tx) setSeats(coordinatorID string, roster []api.RosterEntry) error {
	if err := tx.conn.exec("DELETE FROM seats WHERE coordinator_id = ?", coordinatorID); err != nil {
		return err
	}
	for _, entry := range roster {
		if entry.Type != api.EntryAgent {
			continue
		}
		if err := tx.conn.exec(insert("seats", "member_id, coordinator_id"), entry.ID, coordinatorID); err != nil {
			return err
		}
	}
	return nil
}
