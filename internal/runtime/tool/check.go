package tool

import (
	"maps"
	"slices"

	"github.com/goccy/go-json"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/base/spelling"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/format/literal"
	"github.com/cadre/cadre/internal/format/schema"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/team"
)

// Call is a tool call whose name and arguments have been checked.
type Call struct {
	model.ToolCall
	// Fault says what is wrong with it, if anything.
	Fault *refusal.Refusal
}

// Check judges a reply's calls against their schemas, and puts right the slips that
// have one meaning. Schemas come from users and models and may be slow, so Check
// runs outside any transaction.
func (set Set) Check(reply model.Reply) []Call {
	calls := make([]Call, len(reply.Message.Calls))
	for i, call := range reply.Message.Calls {
		if !json.Valid([]byte(call.Args)) {
			if object, ok := literal.Whole(call.Args); ok {
				call.Args = object
			}
		}
		if _, remote := set.Remote[call.Name]; !remote && !set.IsCustom(call.Name) && call.Name != agent.ToolSubmitOutput { // whose schemas are not ours
			call.Args = plainArgs(call.Args, "assignee")
		}
		if call.Name == agent.ToolSendToAgent || call.Name == agent.ToolAgentDelegate {
			schema.CompileAhead([]byte(call.Args))
		}
		fault := set.judge(&call, reply.Truncated)
		calls[i] = Call{ToolCall: call, Fault: fault}
		if call.Name == agent.ToolAskOwner && len(calls) > 1 && calls[i].Fault == nil {
			calls[i].Fault = refusal.New(team.InvalidRequest, "ask_owner must be the only call in its reply. The others were run; if you still need to ask, call it by itself.")
		}
	}
	return calls
}

// judge returns what is wrong with a call, once its values have the types of its schema.
func (set Set) judge(call *model.ToolCall, truncated bool) *refusal.Refusal {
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
	if _, remote := set.Remote[call.Name]; remote && err != nil {
		parameters, err = schema.Compile([]byte(`{"type":"object"}`)) // its server will judge the rest
	}
	if err == nil {
		if err = parameters.Validate([]byte(call.Args)); err != nil {
			call.Args = parameters.Coerce(call.Args)
			err = parameters.Validate([]byte(call.Args))
		}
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

// plainArgs rewrites arguments so that every reader takes them alike. A repeated key
// is kept once. The nulls that models write for "none" are dropped, except that of keepNull.
func plainArgs(args, keepNull string) string {
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(args), &fields) != nil || fields == nil {
		return args
	}
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool { return string(value) == "null" && name != keepNull })
	plain, err := plainjson.Marshal(fields)
	if err != nil {
		return args
	}
	return string(plain)
}
