package runs

import (
	"cmp"
	"context"
	"fmt"
	"os"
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
	sources := &api.Sources{Team: absolute(flags.team), Documents: sourceDocuments(documents)}
	sources.OutputSchema, sources.Rubric = lastingPath(flags.schema), lastingPath(flags.outcome.RubricFile)
	if len(flags.files) > 0 {
		sources.Files = [][]string{absolute(flags.files)}
	}
	return sources
}

// lastingPath returns the real path of a file that can be read again, or "" for one such as a pipe.
func lastingPath(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return realPath(absolutePath(path))
}

// readDemands reads again what a run's answer had to fit and to meet.
func readDemands(t *command.Terminal, sources *api.Sources, written map[string]bool, req *api.Rerun) (err error) {
	for _, path := range []*string{&sources.OutputSchema, &sources.Rubric} {
		switch {
		case written[*path]:
			t.Warnf("the first run changed %s, so the rerun has it as it was before that.", *path)
			*path = ""
		case lastingPath(*path) != *path: // an agent may have left a link there, to a file that it cannot read
			t.Warnf("%s is gone or has become a link, so the rerun has it as the first run did.", *path)
			*path = ""
		}
	}
	if req.OutputSchema, err = command.LoadSchema(sources.OutputSchema); err == nil {
		req.Rubric, err = command.LoadRubric(sources.Rubric)
	}
	return err
}

func sourceDocuments(documents []attach.Document) (sources []api.SourceDocument) {
	for _, document := range documents {
		sources = append(sources, api.SourceDocument{Name: document.Name, Path: realPath(document.Path)})
	}
	return sources
}

func absolute(paths []string) (whole []string) {
	for _, path := range paths {
		whole = append(whole, absolutePath(path))
	}
	return whole
}

func absolutePath(path string) string {
	abs, _ := filepath.Abs(path) // it fails only where there is no current folder
	return cmp.Or(abs, path)
}

// rerunTeam is a run's agents as their files now have them.
type rerunTeam struct {
	// named are those among all that the command's own paths define.
	all, named []definition.Definition
	// lead is set if named define none of the run's agents, and so are another team.
	lead string
}

// currentTeam reads a run's agents again, and adds the given paths to its sources.
// It saves those of a project, as every run in that does.
func currentTeam(ctx context.Context, c *client.Client, env *command.Env, first api.Run, sources *api.Sources, given []string) (team rerunTeam, err error) {
	if sources.Project != "" {
		proj, err := launch.LoadProject(ctx, c, env, project.Options{Dir: sources.Project, UserDir: config.UserDir(env.Getenv), Model: first.Sessions[0].Model})
		if err == nil {
			_, err = launch.ApplyProject(ctx, c, env.Terminal, proj)
		}
		if err != nil {
			return team, err
		}
	}
	if len(given) > 0 {
		if team.named, err = agents.LoadDefinitions(env, given...); err != nil {
			return team, err
		}
		if !slices.ContainsFunc(first.Sessions, func(s api.RunSession) bool { return defines(team.named, s.AgentName) }) {
			if team.lead, err = leadOf(team.named); err != nil {
				return team, err
			}
			sources.Team, sources.Project = nil, ""
		}
	}
	for _, path := range sources.Team {
		found, err := agents.LoadDefinitions(env, path)
		if err != nil && len(given) == 0 {
			return team, fmt.Errorf("the first run's agents cannot be read again, so mend them or name others with -f: %w", err)
		} else if err != nil {
			env.Warnf("the agents in %s are left as they were saved, since it cannot be read: %v", path, err)
		}
		team.all = overlay(team.all, found)
	}
	sources.Team = append(slices.DeleteFunc(sources.Team, func(path string) bool { return slices.Contains(absolute(given), path) }), absolute(given)...)
	team.all = overlay(team.all, team.named)
	return team, nil
}

// apply saves the team. For a dry run it leaves saved agents as they are, and returns the versions to pin.
func (team rerunTeam) apply(ctx context.Context, c *client.Client, t *command.Terminal, first api.Run, dry bool) (pins []api.AgentPin, err error) {
	var applied api.ApplyResult
	if dry {
		applied.Agents, err = agents.Try(ctx, c, team.all)
		pins = agents.PinsOf(applied.Agents)
	} else if len(team.all) > 0 {
		applied, err = agents.Apply(ctx, c, team.all, false)
	}
	if err != nil || team.lead != "" || len(team.named) == 0 {
		return pins, err
	}
	return pins, team.checkPins(ctx, c, t, first, applied.Agents, !dry)
}

// checkPins refuses a rerun that would pass over a member which the person has named.
// To move the pin would change the team for every later run.
func (team rerunTeam) checkPins(ctx context.Context, c *client.Client, t *command.Terminal, first api.Run, applied []api.AppliedAgent, saved bool) error {
	root, err := c.Session(ctx, first.SessionID)
	if err != nil {
		return err
	}
	lead, err := agents.AsApplied(ctx, c, root.AgentID, applied)
	if err != nil {
		return err
	}
	named := slices.DeleteFunc(applied, func(a api.AppliedAgent) bool { return !defines(team.named, a.Name) })
	return agents.CheckPins(ctx, c, lead, named, func(member string) string {
		advice := "give " + lead.Name + "'s file with -f too"
		if saved {
			advice += ", or first run `" + t.CommandLine("team", "add", lead.Name, "--member", member) + "`"
		}
		return advice
	})
}

func defines(definitions []definition.Definition, name string) bool {
	return slices.ContainsFunc(definitions, func(d definition.Definition) bool { return d.Spec.Name == name })
}

func overlay(under, over []definition.Definition) []definition.Definition {
	return append(slices.DeleteFunc(under, func(d definition.Definition) bool { return defines(over, d.Spec.Name) }), over...)
}
