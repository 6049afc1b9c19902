// Package tool is the one implementation of the tools that agents call.
//
// A call moves through stages, each of them stored: it is checked, held for a
// person if it must be, and cleared. Then a tool that works on the store runs in
// its caller's transaction, so exactly once. One that acts outside is marked as
// started before it runs, so at most once. A custom tool's call waits for a client.
package tool

import (
	"errors"
	"fmt"
	"slices"

	"github.com/goccy/go-json"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/core/board"
	"github.com/cadre/cadre/internal/core/delegation"
	"github.com/cadre/cadre/internal/core/ledger"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// Runner takes calls through the stages that happen in the store.
type Runner struct {
	Router delegation.Router
	Boards board.Manager
	// Price is charged for each call that is cleared.
	Price int64
	// AskBash holds every command for approval, because there is no sandbox.
	AskBash bool
}

// invocation is one call, in its caller's transaction.
type invocation struct {
	Call
	runner  Runner
	tree    *sessions.Tree
	session *store.Session
	set     Set
	// embedded has the workspace files that a send names, once they are read.
	embedded map[string]string
}

// A handler returns the call's output, the session.Stage at which it stays
// pending, or a *refusal.Refusal before it has written anything. Any other error
// undoes the whole step.
type handler func(invocation) (any, error)

// defers makes a handler that only moves a call to a stage at which something else takes it up.
func defers(stage session.Stage) handler {
	return func(invocation) (any, error) { return stage, nil }
}

// decode reads arguments that have passed their schema. It can still fail, as on 1e30 for an integer.
func (in invocation) decode(args any) error {
	if err := json.Unmarshal([]byte(in.Args), args); err != nil {
		return refusal.New(refusal.InvalidArguments, "A number in the arguments is not a plain whole number. Correct it and call again.")
	}
	return nil
}

// Admit takes a reply's call to its first stage: it is refused, held for
// approval, or cleared.
func (r Runner) Admit(t *sessions.Tree, s *store.Session, set Set, call Call) error {
	switch {
	case call.Fault == nil:
	case set.IsCustom(call.Name):
		return t.Answer(s, call.ToolCall, session.Refused(call.Fault))
	case call.Name == agent.ToolSendToAgent && call.Fault.Code != refusal.UnknownTool:
		return invocation{Call: call, runner: r, tree: t, session: s, set: set}.run() // its own refusals come first
	default:
		return refuse(t, s, call.ToolCall, call.Fault)
	}
	_, remote := set.Remote[call.Name]
	checked := session.CallChecked{
		Call: call.ToolCall, Asks: slices.Contains(set.Ask, call.Name) || r.AskBash && call.Name == agent.ToolBash,
		// Cards and notes are shared with other runs, so a rerun has no copy of them.
		Elsewhere: remote || set.IsCustom(call.Name) || call.Name == agent.ToolBoardWrite || call.Name == toolMemoryWrite,
	}
	if newHosts := builtIns[call.Name].newHosts; newHosts != nil {
		var err error
		if checked.Hosts, err = newHosts(set, t.Tx.Reader, s, call.ToolCall); err != nil {
			return err
		}
	}
	return t.Tell(s, checked)
}

// Run pays for a cleared call and takes it on, unless a cap stops the session.
func (r Runner) Run(t *sessions.Tree, s *store.Session, set Set, call model.ToolCall) error {
	price := r.priceOf(call)
	if ok, err := ledger.Afford(t, s, price); !ok {
		return err
	}
	if err := ledger.Record(t, s, api.ComponentTool, call.Name, price); err != nil {
		return err
	}
	return r.invoke(t, s, set, call, nil)
}

func (r Runner) invoke(t *sessions.Tree, s *store.Session, set Set, call model.ToolCall, embedded map[string]string) error {
	return invocation{Call: Call{ToolCall: call}, runner: r, tree: t, session: s, set: set, embedded: embedded}.run()
}

func refuse(t *sessions.Tree, s *store.Session, call model.ToolCall, refused *refusal.Refusal) error {
	if supervising(call.Name) && (refused.Code == refusal.InvalidArguments || refused.Code == refusal.UnknownFile) {
		refused = refusal.New(team.InvalidRequest, "%s", refused.Message)
	}
	return t.Answer(s, call, session.Refused(refused))
}

func (in invocation) run() error {
	if in.set.IsCustom(in.Name) {
		return in.tree.Move(in.session, in.ToolCall, session.StageClient)
	}
	handle := builtIns[in.Name].run
	if handle == nil {
		handle = defers(session.StageReady)
	}
	return in.conclude(handle(in))
}

// conclude records what a handler has made of a call.
func (in invocation) conclude(value any, err error) error {
	t, s := in.tree, in.session
	if refused, ok := errors.AsType[*refusal.Refusal](err); ok {
		return refuse(t, s, in.ToolCall, refused)
	}
	if errors.Is(err, errUnread) {
		value, err = session.StageReady, nil
	}
	if err != nil {
		return fmt.Errorf("run %s: %w", in.Name, err)
	}
	switch value := value.(type) {
	case session.Stage:
		return t.Move(s, in.ToolCall, value)
	case session.Submitted:
		return t.Tell(s, value)
	case session.Output:
		return t.Answer(s, in.ToolCall, value)
	default:
		return t.Answer(s, in.ToolCall, session.Output{Value: value})
	}
}
