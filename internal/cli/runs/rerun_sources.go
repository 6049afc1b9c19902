package runs

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/agents"
	"github.com/cadre/cadre/internal/cli/attach"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/launch"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/config/definition"
	"github.com/cadre/cadre/internal/config/project"
)

// sourcesOf returns where a new run's agents and documents are read from.
func sourcesOf(flags runFlags, documents []attach.Document) *api.Sources {
	sources := &api.Sources{Team: absolute(flags.team)}
	if len(flags.files) > 0 {
		sources.Files = [][]string{absolute(flags.files)}
	}
	for _, document := range documents {
		sources.Documents = append(sources.Documents, api.SourceDocument{Name: document.Name, Path: realPath(document.Path)})
	}
	return sources
}

func absolute(paths []string) (whole []string) {
	for _, path := range paths {
		abs, _ := filepath.Abs(path) // it fails only where there is no current folder
		whole = append(whole, cmp.Or(abs, path))
	}
	return whole
}

// applyCurrent saves a run's agents as their files now have them, and adds the given paths to its sources.
// If those define none of the run's agents, they are another team, and it returns the one that leads that.
func applyCurrent(ctx context.Context, c *client.Client, env *command.Env, first api.Run, sources *api.Sources, given []string) (agentID string, err error) {
	if sources.Project != "" {
		proj, err := launch.LoadProject(ctx, c, env, project.Options{Dir: sources.Project, UserDir: config.UserDir(env.Getenv), Model: first.Sessions[0].Model})
		if err == nil {
			_, err = launch.ApplyProject(ctx, c, env.Terminal, proj)
		}
		if err != nil {
			return "", err
		}
	}
	var definitions, added []definition.Definition
	if len(given) > 0 {
		if added, err = agents.LoadDefinitions(env, given...); err != nil {
			return "", err
		}
		if !slices.ContainsFunc(first.Sessions, func(s api.RunSession) bool { return defines(added, s.AgentName) }) {
			if agentID, err = leadOf(added); err != nil {
				return "", err
			}
			sources.Team, sources.Project = nil, ""
		}
	}
	for _, path := range sources.Team {
		found, err := agents.LoadDefinitions(env, path)
		if err != nil && len(given) == 0 {
			return "", fmt.Errorf("the first run's agents cannot be read again, so mend them or name others with -f: %w", err)
		} else if err != nil {
			env.Warnf("the agents in %s are left as they were saved, since it cannot be read: %v", path, err)
		}
		definitions = overlay(definitions, found)
	}
	sources.Team = append(slices.DeleteFunc(sources.Team, func(path string) bool { return slices.Contains(absolute(given), path) }), absolute(given)...)
	if definitions = overlay(definitions, added); len(definitions) == 0 {
		return agentID, nil
	}
	applied, err := agents.Apply(ctx, c, definitions, false)
	if err != nil || agentID != "" {
		return agentID, err
	}
	named := slices.DeleteFunc(slices.Clone(applied.Agents), func(a api.AppliedAgent) bool { return !defines(added, a.Name) })
	return "", checkPins(ctx, c, env.Terminal, first, named)
}

// checkPins refuses a rerun that would pass over a member which the person has named, because a saved roster pins
// an earlier version. To move the pin would change the team for every later run.
func checkPins(ctx context.Context, c *client.Client, t *command.Terminal, first api.Run, members []api.AppliedAgent) error {
	if len(members) == 0 {
		return nil
	}
	root, err := c.Session(ctx, first.SessionID)
	if err != nil {
		return err
	}
	lead, err := c.Agent(ctx, root.AgentID)
	for _, entry := range lead.Multiagent.Agents {
		for _, member := range members {
			if entry.ID == member.ID && entry.Version < member.Version {
				return fmt.Errorf("%s's roster pins %s@%d, so the rerun would not use your file; give %s's file with -f too, or first run `%s`",
					lead.Name, member.Name, entry.Version, lead.Name, t.CommandLine("team", "add", lead.Name, "--member", member.Name))
			}
		}
	}
	return err
}

func defines(definitions []definition.Definition, name string) bool {
	return slices.ContainsFunc(definitions, func(d definition.Definition) bool { return d.Spec.Name == name })
}

func overlay(under, over []definition.Definition) []definition.Definition {
	return append(slices.DeleteFunc(under, func(d definition.Definition) bool { return defines(over, d.Spec.Name) }), over...)
}
