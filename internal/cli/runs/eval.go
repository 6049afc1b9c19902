package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/base/money"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/follow"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/stop"
)

// defaultEvalTask goes with each case if no task is given.
const defaultEvalTask = "Do your task for this case."

type evalFlags struct {
	// run has what every variant shares.
	run                                  runFlags
	teams, agents, models, expect, input []string
	repeat                               int
	minPass                              share
}

// share is a flag from 0 to 1, which may be written in percent.
type share float64

func (s *share) Type() string { return "rate" }

func (s *share) String() string { return strconv.FormatFloat(float64(*s), 'f', -1, 64) }

func (s *share) Set(text string) error {
	digits, inPercent := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(digits, 64)
	if inPercent {
		value /= 100
	}
	if inRange := value >= 0 && value <= 1; err != nil || !inRange {
		return errors.New("give a rate from 0 to 1, such as 0.9 or 90%")
	}
	*s = share(value)
	return nil
}

// EvalCommand returns `cadre eval`.
func EvalCommand(env *command.Env) *cobra.Command {
	var flags evalFlags
	cmd := &cobra.Command{
		Use:   `eval CASES -f A [-f B]... --budget-usd N ["TASK"]`,
		Short: "Compare agents, teams or models on the same cases",
		Long: "Give the same cases to each variant, and compare their pass rates, costs and times.\n\n" +
			"CASES is a list with columns such as expected.total, or a folder in which a.pdf has a.expected.json beside it.\n" +
			"With --check or --rubric, a case needs no expected fields. Each -f is a variant, once for each --model.\n" +
			"In place of CASES, the id of an earlier eval shows it again, and with --budget-usd finishes it.\n\n" +
			"The exit code is 13 if a variant is below --min-pass, 5 if the cap stopped one, and 7 if a trial got no reply.",
		Example: "  cadre eval orders.csv -f one/ -f team/ --budget-usd 2 \"Price this order.\"\n" +
			"  cadre eval cases/ -f team/ --repeat 3 --min-pass 90% --budget-usd 5",
		Args: command.TakesUpTo(2, "CASES"),
		RunE: func(cmd *cobra.Command, args []string) error { return runEval(cmd, env, flags, args) },
	}
	set, each := cmd.Flags(), &flags.run.each
	set.SortFlags = false
	set.StringArrayVarP(&flags.teams, "team", "f", nil, "a variant: the agent file or folder at this `path` (repeatable)")
	set.StringArrayVar(&flags.agents, "agent", nil, "a variant: this saved `agent` (repeatable); with -f, the one that gets the task")
	set.StringArrayVar(&flags.models, "model", nil, "try each variant on the model with this `id`; its members keep their own (repeatable)")
	set.Var(&flags.run.cap, "budget-usd", "the cap on all variants together")
	set.IntVar(&flags.repeat, "repeat", 1, "try each case `N` times")
	set.Var(&flags.minPass, "min-pass", "exit with 13 if a variant's pass rate is below this, such as 0.9 or 90%")
	set.StringVar(&each.out, "out", "", "write the table to this `file`: .csv, .xlsx or .jsonl, or .json for the failed cases too")
	set.StringSliceVar(&flags.expect, "expect", nil, "these `columns` of the list are expected fields too, and hidden from the agents")
	set.StringArrayVar(&flags.input, "input", nil, "give the agents this `column`, although its name has the word expected (repeatable)")
	set.StringVar(&flags.run.schema, "output-schema", "", "the answer's JSON Schema is in this `file` (default: the agent's, or one made from the expected fields)")
	set.StringArrayVar(&flags.run.files, "file", nil, "give every case the documents at this `path`, folder or glob (repeatable)")
	flags.run.outcome.Register(set)
	set.Lookup("max-rounds").Usage = "let each model answer `N` times (default 1)"
	flags.run.access.RegisterRules(set)
	flags.run.recorder.register(set)
	each.registerItems(set)
	return cmd
}

func runEval(cmd *cobra.Command, env *command.Env, flags evalFlags, args []string) error {
	ctx, out := cmd.Context(), flags.run.each.out
	if err := cmp.Or(checkEvalOut(out), flags.run.recorder.check()); err != nil {
		return err
	}
	c, e, err := openEval(cmd, env, flags, args)
	if err != nil {
		return err
	}
	var stopped api.Run
	if limit := flags.run.cap.Micro; limit != nil {
		if stopped, err = runVariants(ctx, c, env.Terminal, e.ID, *limit); err != nil {
			return err
		}
	}
	ctx, release := command.Outlast(ctx)
	defer release()
	if e, err = c.Eval(ctx, e.ID); err != nil {
		return err
	}
	env.Answer(e, func() { describeEval(env.Out, e) })
	var runIDs []string
	for _, v := range e.Variants {
		runIDs = append(runIDs, v.RunID)
	}
	if err := cmp.Or(writeEval(e, out), flags.run.recorder.finish(ctx, c, env, runIDs...)); err != nil {
		return err
	}
	return cmp.Or(warnUnanswered(ctx, c, env.Terminal, e), concludeEval(env.Terminal, e, stopped, flags))
}

// openEval finds the eval that args name, or makes one of their cases. It spends nothing.
func openEval(cmd *cobra.Command, env *command.Env, flags evalFlags, args []string) (c *client.Client, e api.Eval, err error) {
	if _, err := os.Stat(args[0]); err != nil && id.Eval.Names(args[0]) {
		return reopenEval(cmd, env, flags, args)
	}
	if err := command.Require(cmd, "budget-usd"); err != nil {
		return nil, e, err
	}
	variants, err := planVariants(env, flags, append(args, defaultEvalTask)[1])
	if err != nil {
		return nil, e, err
	}
	cases, err := readCases(env.Terminal, flags, args[0])
	if err != nil {
		return nil, e, err
	}
	if err := checkFiles(flags, cases.files, variants[0].plan.Documents); err != nil {
		return nil, e, err
	}
	ctx := cmd.Context()
	if c, err = flags.run.recorder.connect(ctx, env); err != nil {
		return nil, e, err
	}
	e, err = createEval(ctx, c, env.Terminal, flags, variants, cases)
	return c, e, err
}

// flagsWithID are those that an earlier eval takes.
var flagsWithID = []string{"budget-usd", "min-pass", "out", "record"}

func reopenEval(cmd *cobra.Command, env *command.Env, flags evalFlags, args []string) (c *client.Client, e api.Eval, err error) {
	var extra []string
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(flagsWithID, flag.Name) {
			extra = append(extra, "--"+flag.Name)
		}
	})
	if len(args) > 1 {
		extra = append(extra, "TASK")
	}
	if len(extra) > 0 {
		return nil, e, command.Usagef("an earlier eval cannot be changed: leave out %s, or give CASES in place of the id to start a new one", strings.Join(extra, " and "))
	}
	if c, err = env.Connect(cmd.Context()); err != nil {
		return nil, e, err
	}
	if e, err = c.Eval(cmd.Context(), args[0]); err != nil || len(flags.written()) == 0 {
		return c, e, err
	}
	if i := slices.IndexFunc(e.Variants, func(v api.EvalVariant) bool { return v.RunID != "" }); i >= 0 {
		if err := flags.run.recorder.checkRecords(cmd.Context(), c, e.Variants[i].RunID); err != nil {
			return nil, e, err
		}
	}
	return c, e, checkFiles(flags, pathsAt(e.Source), nil)
}

// warnUnanswered fails an eval in which a session got no reply or no verdict, since its rates then say nothing of the variants.
func warnUnanswered(ctx context.Context, c *client.Client, t *command.Terminal, e api.Eval) (code error) {
	for _, v := range e.Variants {
		if v.RunID == "" {
			continue
		}
		for _, lack := range []struct {
			reason api.StopReason
			what   string
		}{{api.StopError, "reply"}, {api.StopOutcomeUnmet, "verdict"}} {
			failed, err := command.Collect(ctx, c.Sessions(client.SessionFilter{RunID: v.RunID, StopReason: lack.reason}))
			if err != nil {
				return err
			}
			if failed = slices.DeleteFunc(failed, isOwnFault); len(failed) > 0 {
				t.Notes.Prose(display.Red, fmt.Sprintf("%s of %s got no %s, so its figures do not show how good it is. Mend the cause, and start a new eval. The last: %s",
					display.Count(len(failed), "session"), v.Name, lack.what, failed[0].Error))
				code = command.StopCode(api.StopError)
			}
		}
	}
	return code
}

// ownFaults are the stop codes for what a variant's model or prompt made of a case. Any other is a
// fault of a provider, a recording, a grader or the machine, and would strike a good variant too.
var ownFaults = []string{
	string(model.ContextOverflow), string(model.Filtered), stop.DocumentsUnread.Code, stop.OutputMissing.Code,
	stop.AnswerCut.Code, stop.CallMalformed.Code, stop.AnswerMissing.Code, stop.RoundsUsed.Code,
}

func isOwnFault(s api.Session) bool {
	return s.StopCode != nil && slices.Contains(ownFaults, *s.StopCode)
}

func concludeEval(t *command.Terminal, e api.Eval, stopped api.Run, flags evalFlags) (code error) {
	var spent int64
	for _, v := range e.Variants {
		spent += v.ConsumedMicroUSD
		if all := v.Trials + v.Unreadable; v.Unfinished == 0 && share(v.Passed)/share(all) < flags.minPass {
			t.Notes.Prose(display.Red, fmt.Sprintf("%s passed %d of %d, which is below --min-pass %g%%.", v.Name, v.Passed, all, 100*float32(flags.minPass)))
			code = command.StopCode(api.StopOutcomeUnmet)
		}
	}
	if !slices.ContainsFunc(e.Variants, func(v api.EvalVariant) bool { return v.Unfinished > 0 }) {
		return code
	}
	switch code = command.StopCode(api.StopBudgetPaused); {
	case follow.AwaitsPerson(stopped):
		code = follow.ExplainHeld(t, stopped)
	case stopped.ID != "" && stopped.Remedy != nil && stopped.Remedy.Setting == "run_budget_micro_usd":
		t.Notes.Prose(display.Yellow, "The cap stopped the eval, with "+money.Format(spent)+" spent.")
	case stopped.ID != "":
		code = cmp.Or(follow.ExplainStop(t, stopped), code)
	}
	t.Notes.Line(display.Plain, "To finish it, with a cap on all that it spends:")
	words := []string{"eval", e.ID, "--budget-usd", "N"}
	if flags.minPass > 0 {
		words = append(words, "--min-pass", flags.minPass.String())
	}
	for _, file := range flags.written() {
		words = append(words, file.flag, file.path)
	}
	t.Suggest(t.CommandLine(words...))
	return code
}
