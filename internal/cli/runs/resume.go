package runs

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/base/money"
	"github.com/cadre/cadre/internal/cli/chat"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/follow"
	"github.com/cadre/cadre/internal/cli/launch"
	"github.com/cadre/cadre/internal/config/definition"
)

// resumeLast is the value of a --resume with no =ID. An id may still follow it as an argument.
const resumeLast = "last"

// onlyWhenNew names the flags that a run which is resumed by its id already has.
var onlyWhenNew = slices.Concat(command.OutcomeFlagNames, []string{"team", "agent", "model", "file", "output-schema", "workspace", "no-workspace", "allow", "allow-network", "replay"})

// chooseRun does the kind of run that the flags ask for.
func chooseRun(env *command.Env, cmd *cobra.Command, flags runFlags, args []string) error {
	given := func(names ...string) string {
		if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
			return names[i]
		}
		return ""
	}
	if flags.resume == resumeLast && len(args) > 0 && (flags.each.source == "" || id.Run.Names(args[0])) {
		flags.resume, args = args[0], args[1:]
	}
	switch err := flags.recorder.check(); {
	case err != nil:
		return err
	case given("replay") != "" && (len(args) == 0 || flags.resume != ""):
		return command.Usagef("--replay goes only with a new run that has a TASK")
	case given("record") != "" && (flags.resume == "" && len(args) == 0 || flags.resume == resumeLast || flags.again):
		return command.Usagef("--record goes only with a new run that has a TASK, or with --resume and the id of one")
	case flags.again && given(append(onlyWhenNew, "each", "resume")...) != "":
		return command.Usagef("--continue cannot go with --%s: drop one", given(append(onlyWhenNew, "each", "resume")...))
	case flags.again:
		return resumeRun(cmd.Context(), env, flags, args)
	case flags.each.source != "" && flags.resume != "" && flags.resume != resumeLast:
		return command.Usagef("with --each, --resume takes no id: it finds the last run of the same command. Drop the id, or else all but --out")
	case flags.each.source != "":
		return runEach(cmd.Context(), env, flags, args)
	case given("each") != "":
		return command.Usagef("--each is empty: name a folder, a glob or a list")
	case given(onlyWithEach...) != "":
		return command.Usagef("--%s goes only with --each", given(onlyWithEach...))
	case flags.resume == "" && flags.each.out != "":
		return command.Usagef("--out goes only with --each, or with --resume of such a run")
	case flags.resume == "":
		return runTask(env, cmd, flags, args)
	case given(onlyWhenNew...) != "":
		return command.Usagef("--resume cannot go with --%s: drop one", given(onlyWhenNew...))
	case flags.resume == resumeLast:
		return command.Usagef("--resume needs the id of a run, unless it goes with --each")
	}
	return resumeRun(cmd.Context(), env, flags, args)
}

// resumeRun takes a run further, after giving it the follow-up in args, if there is one.
func resumeRun(ctx context.Context, env *command.Env, flags runFlags, args []string) (err error) {
	newCap, out, followUp := flags.cap.Micro, flags.each.out, ""
	if err := checkOut(out); err != nil {
		return err
	}
	if len(args) > 1 {
		return command.Usagef("there are %d arguments, and a follow-up is one: put quotes around it", len(args))
	} else if len(args) > 0 {
		if followUp, err = env.ReadMessage("TASK", args[0]); err != nil {
			return err
		}
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return err
	}
	run, err := findRun(ctx, c, flags)
	if err == nil {
		err = flags.recorder.checkRecords(ctx, c, run.ID)
	}
	if err == nil && len(flags.access.Reveal) > 0 {
		err = reveal(ctx, c, env, run.ID, flags.access)
	}
	switch {
	case err != nil:
		return err
	case run.Batch != nil && followUp != "":
		return command.Usagef("%s was started with --each, and takes no follow-up: to add to one item, use `cadre session send`", run.ID)
	case run.Batch != nil:
		b, err := startBatch(ctx, c, env.Terminal, run.Batch.ID, newCap)
		if err != nil {
			return err
		}
		return flags.recorder.after(ctx, c, env, run.ID, reportBatch(ctx, c, env.Terminal, b, out))
	case out != "":
		return command.Usagef("%s was not started with --each, and has no table: drop --out", run.ID)
	}
	follower := follow.New(c, env.Terminal, follow.Mount{})
	lead, isLead, err := follower.RejoinLead(ctx, run.SessionID)
	if err != nil {
		return err
	}
	finished := run.Quiet && run.StopReason == api.StopEndTurn
	lasting, release := command.Outlast(ctx)
	defer release()
	// The follow-up goes first, so that it is read before the work that a higher cap restarts.
	if followUp != "" {
		if _, err := c.SendMessage(lasting, run.SessionID, api.MessageCreate{Message: followUp, Queue: true}); err != nil {
			return err
		}
	}
	if newCap != nil {
		if err := launch.RaiseCaps(ctx, c, env.Terminal, run, *newCap); err != nil {
			return command.BlameFlag(err, map[string]string{"cap_micro_usd": "--budget-usd"})
		}
	}
	if run, err = c.ResumeRun(lasting, run.ID); err != nil {
		return err
	}
	if run.BudgetMicroUSD != nil {
		env.Notef("Resumed %s, with %s spent of its cap of %s.", run.ID, money.Format(run.ConsumedMicroUSD), money.Format(*run.BudgetMicroUSD))
	}
	switch {
	case isLead && followUp == "" && (lead.Session.Metadata[conversationKey] == true || flags.again && finished):
		return chat.Resume(ctx, c, env, follower, lead, run)
	case isLead:
		return flags.recorder.after(ctx, c, env, run.ID, follower.ReportLead(ctx, lead))
	default:
		return flags.recorder.after(ctx, c, env, run.ID, follower.Report(ctx, run.ID))
	}
}

// reveal shows a run that has started the files that --reveal names.
func reveal(ctx context.Context, c *client.Client, env *command.Env, runID string, flags launch.AccessFlags) error {
	var granted api.SessionCreate
	if err := launch.Grant(env, &granted, flags); err != nil {
		return err
	}
	if _, err := c.Reveal(ctx, runID, api.Reveal{Paths: granted.Reveal}); err != nil {
		return command.BlameFlag(err, map[string]string{"paths": "--reveal"})
	}
	return nil
}

// findRun returns the run that --resume names, or for --continue the last one in this folder.
func findRun(ctx context.Context, c *client.Client, flags runFlags) (api.Run, error) {
	if !flags.again {
		return c.Run(ctx, flags.resume)
	}
	dir, err := definition.RealPath(".")
	if err != nil {
		return api.Run{}, err
	}
	run, err := c.LatestRun(ctx, dir)
	if err != nil {
		return run, fmt.Errorf("--continue: %w", err)
	}
	return run, nil
}

// conversationKey, in a lead's session metadata, has --resume take input again.
const conversationKey = "conversation"
