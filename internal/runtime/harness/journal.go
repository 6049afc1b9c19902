package harness

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/journal"
	"github.com/cadre/cadre/internal/core/rerun"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/host"
	"github.com/cadre/cadre/internal/machine/snapshot"
	machinetools "github.com/cadre/cadre/internal/machine/tools"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/runtime/tool"
)

func (w *worker) author(action, summary string) journal.Author {
	return journal.Author{SessionID: w.session.ID, Agent: cmp.Or(w.session.Options.Label, w.session.AgentName), Action: action, Summary: summary}
}

// recorded runs a change to a workspace as a step of the run's history, if that
// is a mounted folder. change gets the spec with its fence.
func (w *worker) recorded(ctx context.Context, spec machine.Spec, author journal.Author, change func(machine.Spec) error) (notes []string, err error) {
	notes, _, err = w.spanned(ctx, spec, author, change)
	return notes, err
}

// spanned is recorded, and also returns the snapshots around the change.
func (w *worker) spanned(ctx context.Context, spec machine.Spec, author journal.Author, change func(machine.Spec) error) (notes []string, span snapshot.Span, err error) {
	spec, step, err := w.Outside.History.Begin(ctx, w.session.RunID, spec, author)
	if err != nil {
		return nil, span, err
	}
	defer func() {
		notes = step.End(ctx)
		span = step.Span()
	}()
	return nil, span, change(spec)
}

// commandOf returns a call to bash as a rerun sees it, and nil for any other call.
func (w *worker) commandOf(spec machine.Spec, call model.ToolCall) *rerun.Command {
	if call.Name != agent.ToolBash {
		return nil
	}
	return &rerun.Command{DB: w.DB, History: w.Outside.History, Session: &w.session, Plan: w.reuse, Spec: spec, Args: call.Args, Network: w.setup.Tools.Network, Skills: w.setup.Tools.Skills}
}

// do runs a call outside the store. One that can change a mounted folder runs
// between two snapshots, or not at all. It also returns the spec that the call had.
func (w *worker) do(ctx context.Context, spec machine.Spec, call model.ToolCall, command *rerun.Command) (result model.ToolResult, _ machine.Spec) {
	if err := command.Prepare(ctx); err != nil {
		return model.ToolFailed("The call was not run: %v", err), machine.Spec{}
	}
	if !spec.Mounted || !machinetools.Mutates(call.Name) {
		return command.Conclude(ctx, w.Outside.Do(ctx, w.session.ID, w.setup.Tools, spec, call), snapshot.Span{}), spec
	}
	author := w.author(call.Name, w.Outside.Redact(ctx, cmp.Or(gjson.Get(call.Args, "command").Str, gjson.Get(call.Args, "path").Str)))
	outside := w.Outside
	outside.Fleet.Driver = outside.History.Driver(w.session.RunID, author)
	notes, span, err := w.spanned(ctx, spec, author, func(fenced machine.Spec) error {
		if err := w.lease.Check(ctx, w.DB); err != nil { // again, as the snapshot has taken time
			return err
		}
		spec, result = fenced, command.Run(ctx, func() model.ToolResult { return outside.Do(ctx, w.session.ID, w.setup.Tools, fenced, call) })
		return nil
	})
	if err != nil {
		return model.ToolFailed("The call was not run, since it could not have been undone: %v", err), machine.Spec{}
	}
	if result.IsError && call.Name == agent.ToolBash && outside.Fleet.Driver.Name() != host.Name {
		notes = append(notes, fenceNotes(spec.Fence, result.Text)...)
	}
	for _, note := range notes {
		result.Text += "\n[" + w.Outside.Redact(context.WithoutCancel(ctx), note) + "]"
	}
	return command.Conclude(ctx, result, span), spec
}

// fenceNotes tell of what may have made a command fail.
func fenceNotes(fence machine.Fence, output string) (notes []string) {
	if len(fence.Secrets) > 0 {
		notes = append(notes, say("secrets_hidden", "files", text.Line(strings.Join(fence.Secrets, ", "), 300)))
	}
	large := slices.DeleteFunc(slices.Clone(fence.ReadOnly), func(name string) bool { return strings.HasSuffix(name, ".git") || !strings.Contains(output, name) })
	if len(large) > 0 {
		notes = append(notes, "These are read-only, because no snapshot could bring them back: "+text.Line(strings.Join(large, ", "), 300))
	}
	return notes
}

// fenced returns the spec for a call that reads the workspace. It is the one
// given for any other call, and for those that do takes care of.
func (w *worker) fenced(ctx context.Context, spec machine.Spec, call model.ToolCall) (machine.Spec, error) {
	if tool.OnStore(call.Name) || slices.Contains(agent.MachineTools, call.Name) && !machinetools.Mutates(call.Name) {
		return w.Outside.History.Look(ctx, w.session.RunID, spec)
	}
	return spec, nil
}

// resumeStep lets a CLI's own tools change the folder, until it next asks for a model or leaves.
func (p *process) resumeStep(ctx context.Context) (spec machine.Spec, err error) {
	spec, p.folderStep, err = p.Outside.History.Begin(ctx, p.session.RunID, p.workspace, p.author(p.setup.Harness, ""))
	return spec, err
}

func (p *process) endStep(ctx context.Context) {
	p.folderStep.End(ctx) // a CLI cannot be given notes; the person sees them
	p.folderStep = nil
}
