package managed

import (
	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/core/supervision"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// admit refuses a team that can reach more than the environment allows. A
// run's hosts only add to each agent's own, so they are no limit by themselves.
func (env environment) admit(db *store.Reader, lead api.AgentVersion) error {
	allowed, err := machine.ParseAllow(env.network())
	if err != nil {
		return fault.Invalid("environment_id", "%v", err)
	}
	members, err := teamOf(db, lead)
	if err != nil {
		return err
	}
	for _, v := range members {
		if len(v.MCPServers) > 0 && !env.MCP {
			return fault.Invalid("environment_id", "%s uses the MCP server %s, and the environment does not set allow_mcp_servers; create one that does", v.Name, v.MCPServers[0].Name)
		}
		for _, entry := range v.Network.Allow {
			if !allowed.Covers(entry) {
				return fault.Invalid("environment_id", "%s has %s in its network.allow, and the environment does not allow that; create one that has it in allowed_hosts", v.Name, entry)
			}
		}
	}
	return nil
}

// teamOf returns an agent with those that can work in its tree, each version once.
func teamOf(db *store.Reader, lead api.AgentVersion) ([]api.AgentVersion, error) {
	type pin struct {
		agentID string
		version int
	}
	members, depths := []api.AgentVersion{lead}, map[pin]int{{lead.AgentID, lead.Version}: 0}
	for i := 0; i < len(members); i++ { // it grows, by level
		v := members[i]
		depth := depths[pin{v.AgentID, v.Version}]
		seats, err := seatsOf(db, v, depth)
		if err != nil {
			return nil, err
		}
		for _, seat := range seats {
			if _, seen := depths[pin{seat.AgentID, seat.Version}]; seen {
				continue
			}
			member, err := db.AgentVersion(seat.AgentID, seat.Version)
			if err != nil {
				return nil, err
			}
			members, depths[pin{seat.AgentID, seat.Version}] = append(members, member), depth+1
		}
	}
	return members, nil
}

// seatsOf returns the agents that one supervises at a depth, or else its roster.
func seatsOf(db *store.Reader, v api.AgentVersion, depth int) (seats []team.Seat, err error) {
	if team.Supervises(v.Agents, depth, depth > 0) {
		return supervision.Definitions(db, "", v.AgentID, v.AgentSpec)
	}
	for _, entry := range v.Multiagent.Agents {
		if entry.Type == api.EntryAgent {
			seats = append(seats, team.Seat{AgentID: entry.ID, Version: entry.Version})
		}
	}
	return seats, nil
}
