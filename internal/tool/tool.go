// Package tool is the one implementation of the tools that agents call. Each
// runs inside its caller's transaction, so it happens exactly once.
package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/agent"
	"github.com/cadre/cadre/internal/board"
	"github.com/cadre/cadre/internal/delegation"
	"github.com/cadre/cadre/internal/ledger"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/refusal"
	"github.com/cadre/cadre/internal/schema"
	"github.com/cadre/cadre/internal/session"
	"github.com/cadre/cadre/internal/spelling"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/team"
	"github.com/cadre/cadre/internal/text"
)

// Set is a session's tools, frozen when it begins. It is stored as JSON.
type Set struct {
	Sender      team.Sender  `json:"sender"`
	Advisor     string       `json:"advisor,omitempty"` // its model
	Definitions []model.Tool `json:"definitions,omitempty"`
}

// NewSet returns the tools that come with a session's role.
func NewSet(s *store.Session, spec api.AgentSpec, sender team.Sender) Set {
	set := Set{Sender: sender}
	if sender.Handoffs.Mode != api.HandoffNone {
		if sender.Handoffs.Mode == api.HandoffAny || len(sender.Choices()) > 0 {
			set.Definitions = append(set.Definitions, sendDefinition(sender))
		}
		if sender.Coordinator {
			set.Definitions = append(set.Definitions, waitDefinition)
		}
		set.Definitions = append(set.Definitions, listDefinition)
	}
	if s.BoardID != "" {
		set.Definitions = append(set.Definitions, boardReadDefinition, boardWriteDefinition)
	}
	if advisor := agent.Advisor(spec); advisor != "" && sender.Coordinator {
		set.Advisor, set.Definitions = advisor, append(set.Definitions, advisorDefinition)
	}
	if s.Options.OutputSchema != nil {
		set.Definitions = append(set.Definitions, outputDefinition(s.Options.OutputSchema))
	}
	return set
}

// Call is a tool call whose name and arguments have been checked.
type Call struct {
	model.ToolCall
	// Fault says what is wrong with it, if anything.
	Fault *refusal.Refusal
}

// Check judges a reply's calls against their schemas. Those come from users and
// models and may be slow, so Check runs outside any transaction.
func (set Set) Check(reply model.Reply) []Call {
	calls := make([]Call, len(reply.Message.Calls))
	for i, call := range reply.Message.Calls {
		if call.Name != agent.ToolSubmitOutput { // whose schema may allow null
			call.Args = withoutNulls(call.Args, "assignee")
		}
		calls[i] = Call{ToolCall: call, Fault: set.fault(call, reply.Truncated)}
	}
	return calls
}

func (set Set) fault(call model.ToolCall, truncated bool) *refusal.Refusal {
	i := slices.IndexFunc(set.Definitions, func(tool model.Tool) bool { return tool.Name == call.Name })
	if i < 0 {
		hint := "you have no tools, so answer in text"
		if len(set.Definitions) > 0 {
			var names []string
			for _, tool := range set.Definitions {
				names = append(names, tool.Name)
			}
			hint = spelling.Hint(call.Name, names)
		}
		return refusal.New(refusal.UnknownTool, "There is no tool %q; %s", text.Clip(call.Name, 100), hint)
	}
	parameters, err := schema.Compile(set.Definitions[i].Parameters)
	if err == nil {
		err = parameters.Validate([]byte(call.Args))
	}
	switch {
	case err == nil:
		return nil
	case truncated:
		return refusal.New(refusal.InvalidArguments, "Your reply reached its output limit, and this call was not run: %v. Call it again, shorter.", err)
	default:
		return refusal.New(refusal.InvalidArguments, "The call was not run: %v. Correct the arguments and call it again.", err)
	}
}

// Runner runs tools.
type Runner struct {
	Desk   delegation.Desk
	Boards board.Keeper
	// Price is charged for each call to a tool that exists.
	Price int64
}

// invocation is one call, in its caller's transaction.
type invocation struct {
	Call
	runner  Runner
	tree    *session.Tree
	session *store.Session
	sender  team.Sender
}

// A handler returns the call's output, or a *refusal.Refusal before it has
// written anything. Any other error undoes the whole step.
type handler func(invocation) (any, error)

// A handler that returns a store.Stage leaves its call pending at that stage.
var handlers = map[string]handler{
	agent.ToolSendToAgent:    sendToAgent,
	agent.ToolWaitForAgents:  defers(store.StageWaiting),
	agent.ToolListAgents:     listAgents,
	agent.ToolBoardRead:      boardRead,
	agent.ToolBoardWrite:     boardWrite,
	agent.ToolConsultAdvisor: defers(store.StageReady),
	agent.ToolSubmitOutput:   submitOutput,
}

func defers(stage store.Stage) handler {
	return func(invocation) (any, error) { return stage, nil }
}

// decode reads arguments that have passed their schema, and yet may not fit a Go value.
func (in invocation) decode(args any) error {
	if err := json.Unmarshal([]byte(in.Args), args); err != nil {
		return refusal.New(refusal.InvalidArguments, "A number in the arguments is not a plain whole number. Correct it and call again.")
	}
	return nil
}

// Run answers a pending call, or moves it to the stage at which it will be.
func (r Runner) Run(t *session.Tree, s *store.Session, set Set, call Call) error {
	value, err := r.run(invocation{Call: call, runner: r, tree: t, session: s, sender: set.Sender})
	if refused, ok := errors.AsType[*refusal.Refusal](err); ok {
		return t.Answer(s, call.ToolCall, session.Refused(refused))
	}
	if err != nil {
		return fmt.Errorf("run %s: %w", call.Name, err)
	}
	if stage, ok := value.(store.Stage); ok {
		s.SetStage(call.ID, stage)
		return nil
	}
	return t.Answer(s, call.ToolCall, session.Output{Value: value})
}

func (r Runner) run(in invocation) (any, error) {
	if in.Fault != nil && in.Fault.Code == refusal.UnknownTool {
		return nil, in.Fault
	}
	err := ledger.Charge(in.tree, in.session, api.ComponentTool, in.Name, r.Price)
	if short, ok := errors.AsType[*api.Error](err); ok {
		return nil, refusal.New(refusal.Code(short.Code), "The call was not run. %s", short.Message)
	}
	switch {
	case err != nil:
		return nil, err
	case in.Fault != nil && in.Name != agent.ToolSendToAgent: // its own refusals come first
		return nil, in.Fault
	}
	return handlers[in.Name](in)
}
