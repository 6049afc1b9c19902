package runs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/base/money"
	"github.com/cadre/cadre/internal/cli/agents"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/follow"
	"github.com/cadre/cadre/internal/cli/launch"
	"github.com/cadre/cadre/internal/cli/progress"
)

type variant struct {
	name string
	plan launch.Plan
}

func planVariants(env *command.Env, flags evalFlags, task string) (variants []variant, err error) {
	names := flags.teams
	switch {
	case len(flags.teams) == 0 && len(flags.agents) == 0:
		return nil, command.Usagef("there is nothing to compare: name each variant with -f or --agent")
	case len(flags.teams) == 0:
		names = flags.agents
	case len(flags.agents) > 1:
		return nil, command.Usagef("with -f, --agent names who gets the task in each variant: give it once")
	}
	for _, name := range names {
		for _, modelID := range orBlank(flags.models) {
			own := flags.run
			own.agent, own.model, own.noWorkspace = name, modelID, true
			if len(flags.teams) > 0 {
				own.team, own.agent = []string{name}, orBlank(flags.agents)[0]
			}
			v := variant{name: strings.TrimSuffix(filepath.Clean(name)+" on "+modelID, " on ")}
			if slices.ContainsFunc(variants, func(other variant) bool { return other.name == v.name }) {
				return nil, command.Usagef("the variant %s is given twice: name it once, and use --repeat to try each case more often", v.name)
			}
			if v.plan, err = planRun(env, own, []string{task}); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			if stated := &v.plan.Create.Outcome; stated.Check != "" || stated.Rubric != "" { // a second round would be told what the first got wrong
				stated.MaxRounds = cmp.Or(stated.MaxRounds, 1)
			}
			variants = append(variants, v)
		}
	}
	return variants, nil
}

func orBlank(values []string) []string {
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

func createEval(ctx context.Context, c *client.Client, t *command.Terminal, flags evalFlags, variants []variant, cases caseSet) (e api.Eval, err error) {
	create := api.EvalCreate{Repeat: flags.repeat}
	defer func() {
		for _, v := range create.Variants {
			if err != nil {
				_, _ = c.DeleteBatch(ctx, v.BatchID) // the server drops a draft that this cannot
			}
		}
	}()
	declared := make([]json.RawMessage, len(variants))
	for i, v := range variants {
		if declared[i], err = declaredSchema(ctx, c, v.plan); err != nil {
			return e, fmt.Errorf("%s: %w", v.name, err)
		}
	}
	if err := cases.settle(declared); err != nil {
		return e, err
	}
	if err := cases.upload(ctx, c, t); err != nil {
		return e, err
	}
	for i, v := range variants {
		if declared[i] == nil {
			v.plan.Create.OutputSchema = cases.schema()
		}
		draft, err := draftVariant(ctx, c, t, flags.run, v, cases.source)
		if draft.BatchID != "" {
			create.Variants = append(create.Variants, draft)
		}
		if err == nil {
			err = cases.addTo(ctx, c, draft.BatchID)
		}
		if err != nil {
			return e, fmt.Errorf("%s: %w", v.name, err)
		}
	}
	e, err = c.CreateEval(ctx, create)
	return e, command.BlameFlag(err, map[string]string{"repeat": "--repeat", "variants": "a variant"})
}

// declaredSchema returns the schema that a flag or the agent gives the answer, or nil.
func declaredSchema(ctx context.Context, c *client.Client, plan launch.Plan) (json.RawMessage, error) {
	if plan.Create.OutputSchema != nil {
		return plan.Create.OutputSchema, nil
	}
	for _, d := range plan.Definitions {
		if d.Spec.Name == plan.Create.AgentID {
			return d.Spec.OutputSchema, nil
		}
	}
	agent, err := c.Agent(ctx, plan.Create.AgentID)
	return agent.OutputSchema, err
}

// draftVariant saves a variant's agents as versions that only its own run uses.
func draftVariant(ctx context.Context, c *client.Client, t *command.Terminal, flags runFlags, v variant, source string) (draft api.EvalVariantCreate, err error) {
	applied, err := agents.Try(ctx, c, v.plan.Definitions)
	if err != nil {
		return draft, err
	}
	lead, err := agents.AsApplied(ctx, c, v.plan.Create.AgentID, applied)
	if err != nil {
		return draft, err
	}
	if err := agents.CheckPins(ctx, c, lead, applied, func(string) string { return "put the files of both in one folder, and name that with -f" }); err != nil {
		return draft, err
	}
	v.plan.Definitions, v.plan.Create.AgentVersion = nil, lead.Version
	b, err := draftBatch(ctx, c, t, flags, v.plan, source)
	return api.EvalVariantCreate{Name: v.name, BatchID: b.ID, Agents: agents.PinsOf(applied)}, err
}

// runVariants runs one variant at a time, so that none slows another. Each may spend an equal share of
// what is left, and those that this stops then share the rest. It returns the last run that stopped short.
func runVariants(ctx context.Context, c *client.Client, t *command.Terminal, evalID string, limit int64) (stopped api.Run, err error) {
	for range 2 {
		e, err := c.Eval(ctx, evalID)
		if err != nil {
			return stopped, err
		}
		left := limit
		for _, v := range e.Variants {
			left -= v.ConsumedMicroUSD
		}
		open := slices.DeleteFunc(e.Variants, func(v api.EvalVariant) bool { return v.Unfinished == 0 })
		for i, v := range open {
			run, err := runVariant(ctx, c, t, v, v.ConsumedMicroUSD+max(left, 0)/int64(len(open)-i))
			if err != nil {
				return stopped, fmt.Errorf("%s: %w", v.Name, err)
			}
			left -= run.ConsumedMicroUSD - v.ConsumedMicroUSD
			if counts := run.Batch.Counts; counts.Pending+counts.Running > 0 {
				stopped = run
			}
			if ctx.Err() != nil {
				return run, nil //nolint:nilerr // It is paused, and reported as it stands.
			}
		}
	}
	return stopped, nil
}

// runVariant leaves a run with no money to spend, so that what it has not used can go to another.
func runVariant(ctx context.Context, c *client.Client, t *command.Terminal, v api.EvalVariant, limit int64) (api.Run, error) {
	lasting, release := command.Outlast(ctx)
	defer release()
	b, err := c.StartBatch(lasting, v.BatchID, api.BatchStart{RunBudgetMicroUSD: &limit})
	if err != nil {
		return api.Run{}, command.BlameFlag(err, batchFlagByParam)
	}
	t.Notef("%s: %s in %s, under %s of the cap.", v.Name, display.Count(v.Unfinished, "trial"), b.RunID, money.Format(limit))
	followed, err := follow.New(c, t, follow.Mount{}).RunIn(ctx, b.RunID, progress.NewBatch(t.Notes), follow.UntilQuiet)
	if run := followed.Run; err == nil && run.Status != api.RunCancelled && run.Batch.Counts.Pending+run.Batch.Counts.Running > 0 {
		_, err = c.UpdateRunBudget(lasting, run.ID, api.BudgetUpdate{CapMicroUSD: &run.ConsumedMicroUSD})
	}
	return followed.Run, err
}
