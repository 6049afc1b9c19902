package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/attach"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/definition"
	"github.com/cadre/cadre/internal/demo"
	"github.com/cadre/cadre/internal/host"
	"github.com/cadre/cadre/internal/money"
)

type demoFlags struct {
	model string // empty: the scripted one
	files []string
	cap   dollars
}

func (p *program) demoCommand() *cobra.Command {
	flags := demoFlags{cap: dollars{new(int64(demo.DefaultCap))}}
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a team review eight contracts, with no key and no network",
		Long: "Watch a coordinator hand eight contracts to isolated reviewers and merge their typed results.\n\n" +
			"Everything is real but the model: a script stands in for it, unless you name one with\n" +
			"--model. Nothing is kept, unless you name a folder with --data.",
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return p.runDemo(cmd.Context(), flags) },
	}
	cmd.Flags().StringVar(&flags.model, "model", "", "run the same team on the real model with this `id`")
	cmd.Flags().StringArrayVar(&flags.files, "file", nil, "review the documents at this `path`, folder or glob instead (repeatable)")
	cmd.Flags().Var(&flags.cap, "budget-usd", "the run's cap")
	return cmd
}

func (p *program) runDemo(ctx context.Context, flags demoFlags) (err error) {
	if p.globals.baseURL != "" {
		return usagef("the demo runs in this process: leave out --api-base-url")
	}
	documents, err := demoDocuments(flags.files)
	if err != nil {
		return err
	}
	dir := p.globals.data
	if dir == "" {
		if dir, err = os.MkdirTemp("", "cadre-demo-"); err != nil {
			return fmt.Errorf("%w: name a writable folder with --data", err)
		}
		defer os.RemoveAll(dir)
	}
	var folder host.Folder
	if flags.model == "" {
		// On a terminal the stand-in takes its time, or there would be nothing to see.
		standIn, err := demo.StartStandIn(ctx, p.notes.CanRedraw())
		if err != nil {
			return err
		}
		defer standIn.Close()
		folder = p.folder(dir, standIn.Config)
	} else if folder, err = p.configuredFolder(dir); err != nil {
		return err
	}
	c, err := p.connectFolder(ctx, folder)
	// The folder must be let go before it is removed and the stand-in stops.
	defer func() {
		if leaveErr := p.disconnect(ctx); err == nil {
			err = leaveErr
		}
	}()
	if err != nil {
		return err
	}
	if holder, self := p.link.Holder(); !self && flags.model == "" {
		return errors.New(describeHolder(holder) + " holds that data folder, and does not know the scripted model: leave out --data")
	}
	return p.showDemo(ctx, c, flags, documents)
}

func demoDocuments(patterns []string) ([]attach.Document, error) {
	if len(patterns) == 0 {
		return attach.FromFS(demo.Contracts())
	}
	documents, err := attach.Collect(patterns)
	if len(documents) > demo.MaxDocuments {
		err = fmt.Errorf("--file names %d files, and the demo takes %d: narrow it", len(documents), demo.MaxDocuments)
	}
	return documents, err
}

func (p *program) showDemo(ctx context.Context, c *client.Client, flags demoFlags, documents []attach.Document) error {
	model, err := c.Model(ctx, cmp.Or(flags.model, demo.ScriptedModel))
	if err != nil {
		return fmt.Errorf("--model: %w", err)
	}
	plan := runPlan{
		documents: documents,
		create:    api.SessionCreate{AgentID: demo.Lead, Message: demo.Task, RunBudgetMicroUSD: flags.cap.micro},
	}
	for _, spec := range demo.Team(model, *flags.cap.micro) {
		plan.definitions = append(plan.definitions, definition.Definition{Spec: spec, File: "the demo's team", Line: 1})
	}
	p.introduceDemo(flags, model, len(documents))
	session, err := p.launch(ctx, c, plan)
	if err != nil {
		return err
	}
	p.notes.Raw("\n")
	result, err := p.follow(ctx, c, session.RunID, untilQuiet)
	if err != nil {
		return err
	}
	p.answer(result, func() { result.describe(p.out) })
	if !p.human() && !p.globals.json {
		result.describe(p.notes) // a demo is for a person, even one who reads it in a log
	}
	if flags.model != "" && p.globals.data != "" {
		return p.conclude(ctx, c, result.Run)
	}
	if result.Run.Status == api.RunPaused {
		return stopCode(api.StopInterrupted)
	}
	if code := p.explainStop(result.Run); code != nil {
		p.notef("This demo cannot be continued: run it again, with a higher --budget-usd if a cap stopped it.")
		return code
	}
	p.suggestAfterDemo(flags)
	return nil
}

func (p *program) introduceDemo(flags demoFlags, model api.Model, documents int) {
	subject := display.Count(documents, "document")
	if len(flags.files) == 0 {
		subject = display.Count(documents, "fictional contract")
	}
	p.notes.Prose(display.Bold, "A coordinator hands "+subject+" to isolated reviewers, and merges their typed results.")
	prices := model.Windows[api.WindowImmediate]
	rates := fmt.Sprintf("%s in, %s out per million tokens", money.Format(prices.Input), money.Format(prices.Output))
	if flags.model == "" {
		p.notef("The model, %s, is a script and not an LLM. Its prices are make-believe (%s). All else is real.", model.ID, rates)
	} else {
		p.notef("The model is %s, at %s.", model.ID, rates)
	}
}

func (p *program) suggestAfterDemo(flags demoFlags) {
	p.notes.Raw("\n")
	next := display.Table{Columns: []display.Column{{}, {Shrinks: true}}}
	offer := func(command, purpose string) {
		next.Rows = append(next.Rows, []display.Cell{{Text: command, Style: display.Cyan}, {Text: purpose, Style: display.Faint}})
	}
	if flags.model == "" {
		offer("cadre demo --model MODEL", "the same team on a real model; see cadre model list")
	}
	if len(flags.files) == 0 {
		offer("cadre demo --file PATH", "the same team on your own documents")
	}
	offer("cadre init", "a starter team of your own")
	p.notes.Table(next)
}
