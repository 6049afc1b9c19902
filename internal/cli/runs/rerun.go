package runs

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/base/money"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/follow"
	"github.com/cadre/cadre/internal/model"
)

type rerunFlags struct {
	team, files []string
	cap         command.Dollars
	request     api.Rerun
}

// RerunCommand returns `cadre rerun`.
func RerunCommand(env *command.Env) *cobra.Command {
	var flags rerunFlags
	cmd := &cobra.Command{
		Use:   "rerun RUN",
		Short: "Do a run's task again, and pay only for what has changed",
		Long: "Start a new run with the same task, on the agents and documents as they are now. The files that the run was given are read again.\n" +
			"A model call with the same content as one of that run's takes its reply, at no cost.\n\n" +
			"Agents work on a scratch copy of the folder as that run found it, and never in yours. `cadre diff` shows the result.",
		Example: "  cadre rerun run_01K7…\n  cadre rerun run_01K7… --model anthropic/claude-haiku-4-5 --dry-run\n  cadre rerun run_01K7… --fresh reviewer",
		Args:    command.Takes("RUN"),
		RunE: env.Connected(func(ctx context.Context, c *client.Client, args []string) error {
			return rerun(ctx, c, env, flags, args[0])
		}),
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringArrayVarP(&flags.team, "team", "f", nil, "apply the agent file or folder at this `path` too (repeatable)")
	set.StringArrayVar(&flags.files, "file", nil, "the documents at this `path`, folder or glob replace those of the same names, or are added (repeatable)")
	set.StringVar(&flags.request.Model, "model", "", "run the agent that gets the task on the model with this `id`")
	set.StringArrayVar(&flags.request.Fresh, "fresh", nil, "reuse nothing for the `member` with this name or label (repeatable)")
	set.BoolVar(&flags.request.DryRun, "dry-run", false, "say which calls would be paid for, and send none")
	set.BoolVar(&flags.request.Now, "now", false, "tell agents today's date, and not the first run's")
	set.Var(&flags.cap, "budget-usd", "the new run's cap (default: the first run's)")
	set.StringArrayVar(&flags.request.Allow, "allow", nil, "approve the calls that match this `rule`, even those with effects elsewhere (repeatable)")
	return cmd
}

func rerun(ctx context.Context, c *client.Client, env *command.Env, flags rerunFlags, runID string) error {
	first, err := c.Run(ctx, runID)
	if err != nil {
		return err
	}
	var sources api.Sources
	if env.BaseURL() == "" { // another machine's paths mean nothing here, and must not make this one send its files
		if sources, err = c.RunSources(ctx, first.ID); err != nil {
			return err
		}
	}
	req, earlier := flags.request, sources.Documents
	req.RunBudgetMicroUSD, req.OnlyFiles, req.Sources = flags.cap.Micro, len(sources.Files) > 0 && len(sources.Files[0]) > 0, &sources
	var written map[string]bool
	if req.OnlyFiles || sources.OutputSchema != "" || sources.Rubric != "" {
		if written, err = writtenBy(ctx, c, first); err != nil {
			return err
		}
	}
	if err := readDemands(env.Terminal, &sources, written, &req); err != nil {
		return err
	}
	documents, err := currentDocuments(env.Terminal, &sources, written, flags.files)
	if err != nil {
		return err
	}
	team, err := currentTeam(ctx, c, env, first, &sources, flags.team)
	if err != nil {
		return err
	}
	req.AgentID = team.lead
	if req.Agents, err = team.apply(ctx, c, env.Terminal, first, req.DryRun); err != nil {
		return err
	}
	if err := documents.addTo(ctx, c, env.Terminal, &req, earlier); err != nil {
		return err
	}
	if env.BaseURL() != "" {
		req.Renew = nil
	}
	lasting, release := command.Outlast(ctx)
	defer release()
	session, err := c.Rerun(lasting, first.ID, req)
	if err != nil {
		return command.BlameFlag(err, map[string]string{"fresh": "--fresh", "overrides.model": "--model", "allow": "--allow", "run_budget_micro_usd": "--budget-usd"})
	}
	follower := follow.New(c, env.Terminal, follow.Mount{Scratch: true})
	if req.DryRun {
		return reportDryRun(ctx, c, env.Terminal, follower, first, session.RunID)
	}
	env.Notef("Started %s, a rerun of %s. Ctrl-C pauses it.", session.RunID, first.ID)
	if sources.Project != "" {
		return follower.ReportLead(ctx, follower.JoinLead(session))
	}
	return follower.Report(ctx, session.RunID)
}

// dryRun is what a rerun would come to.
type dryRun struct {
	api.RunReuse
	// Differing has the sessions that came to a call which is not on record.
	Differing []api.Session `json:"differing"`
	// RestMicroUSD is what the first run's other calls cost.
	RestMicroUSD int64 `json:"rest_micro_usd"`
}

func reportDryRun(ctx context.Context, c *client.Client, t *command.Terminal, follower *follow.Follower, first api.Run, runID string) error {
	result, err := follower.Run(ctx, runID, follow.UntilQuiet)
	if err != nil {
		return err
	}
	ctx, release := command.Outlast(ctx)
	defer release()
	all, err := command.Collect(ctx, c.Sessions(client.SessionFilter{RunID: runID}))
	if _, cancelErr := c.CancelRun(ctx, runID); cmp.Or(err, cancelErr) != nil {
		return cmp.Or(err, cancelErr)
	}
	slices.Reverse(all)
	dry := dryRun{RunReuse: *result.Run.Reuse, Differing: slices.DeleteFunc(all, func(s api.Session) bool { return s.StopCode == nil || *s.StopCode != string(model.NotRecorded) })}
	dry.RestMicroUSD = max(first.ConsumedMicroUSD+cmp.Or(first.Reuse, &api.RunReuse{}).SavedMicroUSD-dry.SavedMicroUSD, 0)
	t.Answer(dry, func() {
		t.Out.Linef(display.Plain, "\nA rerun would reuse %s, and save %s.", display.Count(dry.ReusedCalls, "call"), money.Format(dry.SavedMicroUSD))
		if len(dry.Differing) == 0 {
			t.Out.Line(display.Plain, "No call differs.")
			return
		}
		t.Out.Prose(display.Plain, "It would pay for these from the call named on, unless a member gives the same answer as before. The rest of the first run cost "+money.Format(dry.RestMicroUSD)+".")
		table := display.Table{Columns: []display.Column{{Title: "AGENT"}, {Title: "WORK", Shrinks: true}, {Title: "CALL", Right: true}}}
		for _, s := range result.Run.Sessions {
			if slices.ContainsFunc(dry.Differing, func(other api.Session) bool { return other.ID == s.ID }) {
				table.Add(display.Plain, cmp.Or(s.Label, s.AgentName), s.Title, display.Number(s.ReusedCalls+1))
			}
		}
		t.Out.Table(table)
	})
	if reason := result.Run.StopReason; len(dry.Differing) == 0 && reason != api.StopEndTurn {
		t.Warnf("the dry run stopped (%s), so what follows is not counted. %s", reason, result.Run.Error)
	}
	return nil
}
