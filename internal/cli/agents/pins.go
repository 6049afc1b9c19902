package agents

import (
	"cmp"
	"context"
	"fmt"
	"reflect"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
)

// CheckPins refuses a lead whose roster pins another definition of an agent that has just been applied,
// since a run would pass over that file. advice says what to do about the member with a name.
func CheckPins(ctx context.Context, c *client.Client, lead api.Agent, applied []api.AppliedAgent, advice func(member string) string) error {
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
