package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/config/definition"
)

// Try is Apply for definitions that hold only until Restore. If it fails, it has changed nothing.
// Schedules and triggers stay as they are saved: a new one would start runs, and one that was dropped would lose its address.
func Try(ctx context.Context, c *client.Client, definitions []definition.Definition) ([]api.AppliedAgent, error) {
	if len(definitions) == 0 {
		return nil, nil
	}
	definitions = slices.Clone(definitions)
	for i, d := range definitions {
		saved, err := savedAs(ctx, c, d.Spec)
		if err != nil {
			return nil, err
		}
		if err := checkRestorable(ctx, c, saved); err != nil {
			return nil, err
		}
		definitions[i].Spec.Schedules, definitions[i].Spec.Triggers = saved.Schedules, saved.Triggers
	}
	lasting, release := command.Outlast(ctx) // a change whose answer was lost could not be undone
	defer release()
	result, err := c.Apply(lasting, api.Apply{Agents: SpecsOf(definitions)})
	switch i, refusal := RefusedDefinition(err, definitions); {
	case refusal == nil:
		return result.Agents, err
	case strings.HasPrefix(refusal.Param, "schedules"), strings.HasPrefix(refusal.Param, "triggers"):
		return nil, fmt.Errorf("the saved agent %s has a schedule or a trigger that this definition cannot keep, so give it another name: %w", definitions[i].Spec.Name, refusal)
	default:
		return nil, definitions[i].Locate(refusal)
	}
}

// checkRestorable refuses an agent that could not be saved again, such as one whose model is gone.
func checkRestorable(ctx context.Context, c *client.Client, saved api.Agent) error {
	if saved.ID == "" {
		return nil
	}
	_, err := c.Apply(ctx, api.Apply{Agents: []api.AgentSpec{saved.AgentSpec}, DryRun: true})
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Param != "" {
		return fmt.Errorf("the saved agent %s could not be put back afterwards, so update or delete it first: %s", saved.Name, fault.Reason(refusal))
	}
	return err
}

// savedAs returns the agent that spec would replace, or the zero Agent.
func savedAs(ctx context.Context, c *client.Client, spec api.AgentSpec) (saved api.Agent, err error) {
	if spec.Project == "" {
		if saved, err = c.Agent(ctx, spec.Name); fault.Is(err, api.CodeNotFound) {
			return api.Agent{}, nil
		}
		return saved, err
	}
	all, err := command.Collect(ctx, c.ProjectAgents(spec.Project))
	if i := slices.IndexFunc(all, func(a api.Agent) bool { return a.Name == spec.Name }); i >= 0 {
		saved = all[i]
	}
	return saved, err
}

// TryVersions is Try for the definitions that some agents had earlier.
func TryVersions(ctx context.Context, c *client.Client, versions []api.EvalAgent) ([]api.AppliedAgent, error) {
	var definitions []definition.Definition
	for _, wanted := range versions {
		current, err := c.Agent(ctx, wanted.ID)
		if err != nil {
			return nil, err
		}
		if current.Version == wanted.Version {
			continue
		}
		earlier, err := c.AgentVersion(ctx, wanted.ID, wanted.Version)
		if err != nil {
			return nil, err
		}
		earlier.Name = current.Name // it may have been renamed since
		definitions = append(definitions, definition.Definition{Spec: earlier.AgentSpec, File: fmt.Sprintf("%s@%d", current.Name, wanted.Version)})
	}
	return Try(ctx, c, definitions)
}

// Restore gives each agent that was updated its earlier definition again, even after Ctrl-C. An agent that was created
// stays, as does one that someone has changed since. It returns cause, or else an error if an agent is not restored.
func Restore(ctx context.Context, c *client.Client, t *command.Terminal, applied []api.AppliedAgent, cause error) error {
	ctx, release := command.Outlast(ctx)
	defer release()
	for _, a := range applied {
		if a.Action != "updated" {
			continue
		}
		_, err := c.RollBackAgent(ctx, a.ID, api.Rollback{ToVersion: a.Version - 1, ExpectedVersion: &a.Version})
		switch {
		case fault.Is(err, api.CodeVersionConflict), fault.Is(err, api.CodeNotFound):
			t.Warnf("%s was changed meanwhile, and is left as it is. Version %d is its earlier definition.", a.Name, a.Version-1)
		case err != nil:
			t.Warnf("%s still has the definition that was tried. `%s` puts its own back.", a.Name, t.CommandLine("agent", "rollback", a.ID, "--to-version", strconv.Itoa(a.Version-1)))
			cause = cmp.Or(cause, err)
		}
	}
	return cause
}
