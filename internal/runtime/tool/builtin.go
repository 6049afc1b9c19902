package tool

import (
	"cmp"
	"context"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// builtIn is all that the runtime knows of one of Cadre's own tools. To add a
// tool, register one in a new file, and write its section "tool NAME" in a
// .prompt file beside that.
type builtIn struct {
	name string
	// place orders a session's tools, lowest first.
	place int
	// offered reports whether a new session can have the tool.
	offered func(candidate) bool
	// permission is the default that an agent's `tools` may change. Without one, the
	// tool comes with a role: it cannot be denied, and asks only if its own entry says so.
	permission api.Permission
	// asksItself is set for a tool that is not held for approval before it starts,
	// since it goes to a person in a way of its own.
	asksItself bool
	// define words a tool that differs from session to session.
	define func(candidate) model.Tool

	// newHosts, if set, returns the hosts for which a call must first ask a person.
	newHosts func(Set, *store.Reader, *store.Session, model.ToolCall) ([]string, error)
	// run carries a call out in its caller's transaction, so exactly once.
	run handler
	// act carries a call out between transactions, and returns the change that answers
	// it. It gets the calls that run leaves at session.StageReady, or all if there is no run.
	act func(context.Context, Caller, model.ToolCall) (sessions.Change, error)
	// repeatable is set if act may run again when its result is lost.
	repeatable bool
	// ownsMachine is set if act needs the session's machine, with no other call at work on it.
	ownsMachine bool
}

// candidate is a session whose tools are being chosen.
type candidate struct {
	*Found
	session *store.Session
	spec    *api.AgentSpec
	set     *Set
}

var (
	builtIns = map[string]builtIn{}
	inOrder  []builtIn
)

func register(b builtIn) {
	if b.define == nil {
		fixed := sync.OnceValue(func() model.Tool { return definition(b.name) })
		b.define = func(candidate) model.Tool { return fixed() }
	}
	builtIns[b.name], inOrder = b, append(inOrder, b)
	slices.SortStableFunc(inOrder, func(a, b builtIn) int { return cmp.Compare(a.place, b.place) })
	agent.RegisterTool(b.name)
}

// definition words a tool. Its text may use the limits on messages and files, and any other values that are given.
func definition(name string, values ...any) model.Tool {
	key := name + string(plainjson.Of(values))
	tool, known := definitions.Get(key)
	if !known {
		tool.Name = name
		tool.Description, tool.Parameters = say.Tool(name, append(values, "maxMessage", team.MaxMessageChars, "maxFiles", team.MaxFilesPerSend)...)
		definitions.Add(key, tool)
	}
	return tool
}

// definitions has the recent ones, since the sessions of one agent get the same words.
var definitions, _ = lru.New[string, model.Tool](64) // fails only for a size below 1

// Caller is a session whose call acts between transactions.
type Caller struct {
	Runner  Runner
	Outside Outside
	DB      *store.DB
	Lease   sessions.Lease
	Session *store.Session
	Set     Set
	Machine machine.Spec
	// Check runs the checks of the session's outcome now, outside its rounds.
	Check func(ctx context.Context, answer string) (api.Verdict, error)
}

// Act runs a call whose tool has its own way to act, and returns the change that
// answers it. For a machine's or an MCP server's tool it does nothing, and returns nil.
func (c Caller) Act(ctx context.Context, call model.ToolCall) (sessions.Change, error) {
	if act := builtIns[call.Name].act; act != nil {
		return act(ctx, c, call)
	}
	return nil, nil
}
