package agents

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/config/definition"
)

// Try is Apply for definitions that hold only in the runs that pin them.
func Try(ctx context.Context, c *client.Client, definitions []definition.Definition) ([]api.AppliedAgent, error) {
	if len(definitions) == 0 {
		return nil, nil
	}
	result, err := send(ctx, c, api.Apply{Trial: true}, definitions)
	return result.Agents, err
}

// PinsOf returns the versions that were applied.
func PinsOf(applied []api.AppliedAgent) (pins []api.AgentPin) {
	for _, a := range applied {
		pins = append(pins, api.AgentPin{ID: a.ID, Version: a.Version})
	}
	return pins
}

// AsApplied returns the version of an agent that was applied, or else its current one.
func AsApplied(ctx context.Context, c *client.Client, ref string, applied []api.AppliedAgent) (api.AgentVersion, error) {
	current, err := c.Agent(ctx, ref)
	if err != nil {
		return api.AgentVersion{}, err
	}
	for _, a := range applied {
		if a.ID == current.ID {
			current.Version = a.Version
		}
	}
	return c.AgentVersion(ctx, current.ID, current.Version)
}

// CheckPins refuses a lead whose roster pins another definition of an agent that has just been applied,
// since a run would pass over that file. advice says what to do about the member with a name.
func CheckPins(ctx context.Context, c *client.Client, lead api.AgentVersion, applied []api.AppliedAgent, advice func(member string) string) error {
	for _, entry := range lead.Multiagent.Agents {
		for _, member := range applied {
			if entry.ID != member.ID || entry.Version == member.Version {
				continue
			}
			pinned, pinnedErr := c.AgentVersion(ctx, member.ID, entry.Version)
			given, err := c.AgentVersion(ctx, member.ID, member.Version)
			if err := cmp.Or(pinnedErr, err); err != nil {
				return err
			}
			if !reflect.DeepEqual(pinned.AgentSpec, given.AgentSpec) {
				return fmt.Errorf("%s's roster pins %s@%d, so your file would not be used; %s", lead.Name, member.Name, entry.Version, advice(member.Name))
			}
		}
	}
	return nil
}
