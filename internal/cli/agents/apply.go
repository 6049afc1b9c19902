package agents

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/config/definition"
)

// ApplyCommand returns `cadre apply`.
func ApplyCommand(env *command.Env) *cobra.Command {
	var (
		paths  []string
		dryRun bool
	)
	cmd := &cobra.Command{
		Use:     "apply -f FILE|DIR",
		Short:   "Create or update the agents that files define, all or nothing",
		Example: "  cadre apply -f team/ --dry-run",
		// Arguments are paths too, since that is what a shell makes of -f *.yaml.
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				if err := command.Require(cmd, "file"); err != nil {
					return err
				}
			}
			definitions, err := LoadDefinitions(env, append(paths, args...)...)
			if err != nil {
				return err
			}
			c, err := env.Connect(cmd.Context())
			if err != nil {
				return err
			}
			result, err := Apply(cmd.Context(), c, definitions, dryRun)
			if err != nil {
				return err
			}
			env.Answer(result, func() { describeApply(env.Terminal, result) })
			noteSchedules(env, definitions)
			noteTriggers(cmd.Context(), env, c, definitions)
			return nil
		},
	}
	cmd.Flags().StringArrayVarP(&paths, "file", "f", nil, "the `path` of an agent file, or of a folder of *.agent.yaml (repeatable)")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the difference and change nothing")
	return cmd
}

var appliedParam = regexp.MustCompile(`^agents\[(\d+)\]\.?(.*)$`)

// Apply sends definitions, and traces a refusal back to its file and line.
func Apply(ctx context.Context, c *client.Client, definitions []definition.Definition, dryRun bool) (api.ApplyResult, error) {
	return send(ctx, c, api.Apply{DryRun: dryRun}, definitions)
}

func send(ctx context.Context, c *client.Client, req api.Apply, definitions []definition.Definition) (api.ApplyResult, error) {
	req.Agents = SpecsOf(definitions)
	result, err := c.Apply(ctx, req)
	if i, refusal := RefusedDefinition(err, definitions); refusal != nil {
		return result, definitions[i].Locate(refusal)
	}
	return result, err
}

// SpecsOf returns the agents that definitions define.
func SpecsOf(definitions []definition.Definition) (specs []api.AgentSpec) {
	for _, d := range definitions {
		specs = append(specs, d.Spec)
	}
	return specs
}

// RefusedDefinition returns the index of the definition that err blames, and the
// refusal in terms of that one's fields. The refusal is nil if err blames none.
func RefusedDefinition(err error, definitions []definition.Definition) (int, *api.Error) {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		if parts := appliedParam.FindStringSubmatch(refusal.Param); parts != nil {
			if i, err := strconv.Atoi(parts[1]); err == nil && i < len(definitions) {
				return i, fault.Field(refusal.Code, parts[2], "%s", fault.Reason(refusal))
			}
		}
	}
	return 0, nil
}

func describeApply(t *command.Terminal, result api.ApplyResult) {
	for _, agent := range result.Agents {
		style := map[string]display.Style{"created": display.Green, "updated": display.Yellow, "unchanged": display.Faint}[agent.Action]
		t.Out.Linef(style, "%-9s  %s@%d", agent.Action, agent.Name, agent.Version)
		if agent.Action != "updated" {
			continue
		}
		for _, change := range agent.Changes {
			from, to := whereTheyDiffer(string(change.From), string(change.To))
			t.Out.Linef(display.Red, "  - %s: %s", change.Field, cmp.Or(from, "(not set)"))
			t.Out.Linef(display.Green, "  + %s: %s", change.Field, cmp.Or(to, "(not set)"))
		}
	}
	if result.DryRun {
		t.Out.Line(display.Faint, "This was a dry run: nothing has changed.")
	}
}

// whereTheyDiffer shortens two values to a line each, keeping the place where
// they part in sight.
func whereTheyDiffer(a, b string) (string, string) {
	const width, lead = 120, 30
	runesA, runesB := []rune(a), []rune(b)
	same := 0
	for same < min(len(runesA), len(runesB)) && runesA[same] == runesB[same] {
		same++
	}
	if same > width-lead {
		a, b = "…"+string(runesA[same-lead:]), "…"+string(runesB[same-lead:])
	}
	return text.Clip(a, width), text.Clip(b, width)
}

// LoadDefinitions reads agent files, and says what it has left out of any.
func LoadDefinitions(env *command.Env, paths ...string) ([]definition.Definition, error) {
	definitions, err := definition.Setting{Installed: env.Installed}.Load(paths...)
	for _, d := range definitions {
		for _, warning := range d.Warnings {
			env.Warnf("%s", warning)
		}
	}
	return definitions, err
}
