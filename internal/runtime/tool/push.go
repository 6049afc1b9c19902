package tool

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/reach/repository"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// A person is asked to approve a push only once it is planned.
func init() {
	register(builtIn{
		name: agent.ToolGitPush, place: 120, permission: api.PermissionAsk, asksItself: true,
		offered: func(c candidate) bool { return c.set.Repository != "" },
		act:     push, repeatable: true, ownsMachine: true,
	})
}

// awaitsPlan reports whether a call is a push whose arguments a plan has yet to
// replace. A model cannot write a plan: no tool's schema has its field "to".
func awaitsPlan(call model.ToolCall) bool {
	var plan repository.Plan
	pushes := call.Name == agent.ToolGitPush || call.Name == agent.ToolPullRequest
	return pushes && (json.Unmarshal([]byte(call.Args), &plan) != nil || plan.To == "")
}

// push takes a git_push one step on. The first plans it, and the second pushes that plan.
func push(ctx context.Context, c Caller, call model.ToolCall) (sessions.Change, error) {
	mirrors, machineID := c.Outside.Repositories, c.Session.MachineID
	if awaitsPlan(call) {
		var request repository.Request
		if err := json.Unmarshal([]byte(call.Args), &request); err != nil {
			return c.answer(ctx, call, true, "Nothing was pushed: %v", err)
		}
		plan, err := mirrors.Plan(ctx, machineID, c.Machine, request)
		if err != nil {
			return c.answer(ctx, call, true, "Nothing was pushed: %v", err)
		}
		return submitPlan(call, plan, c.Set.AskPush), nil
	}
	var plan repository.Plan
	if err := json.Unmarshal([]byte(call.Args), &plan); err != nil {
		return nil, err
	}
	if err := mirrors.Push(ctx, machineID, c.Machine, plan); err != nil {
		return c.answer(ctx, call, true, "The push failed: %v", err)
	}
	return c.answer(ctx, call, false, "Pushed to %s. %s.", plan.Repository, plan.Effect)
}

func (c Caller) answer(ctx context.Context, call model.ToolCall, isError bool, format string, args ...any) (sessions.Change, error) {
	output := session.Output{Value: c.Outside.Redact(ctx, fmt.Sprintf(format, args...)), IsError: isError}
	return func(t *sessions.Tree, s *store.Session) error { return t.Answer(s, call, output) }, nil
}

// submitPlan puts a plan in place of a call's arguments, which are what a person approves.
func submitPlan(call model.ToolCall, plan any, ask bool) sessions.Change {
	return func(t *sessions.Tree, s *store.Session) error {
		args, err := plainjson.Marshal(plan)
		if err != nil {
			return err
		}
		call.Args = string(args)
		return t.Tell(s, session.CallChecked{Call: call, Asks: ask, Elsewhere: true})
	}
}

// priceOf is nothing for the plan of a push, which is cleared again before it is made.
func (r Runner) priceOf(call model.ToolCall) int64 {
	if awaitsPlan(call) {
		return 0
	}
	return r.Price
}
