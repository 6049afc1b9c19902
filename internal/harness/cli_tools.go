package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/cadre/cadre/internal/agent"
	"github.com/cadre/cadre/internal/agentcli"
	"github.com/cadre/cadre/internal/ledger"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/host"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/session"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/tool"
)

// unwieldy matches what some CLIs change in a tool's name.
var unwieldy = regexp.MustCompile(`[^A-Za-z0-9_]`)

// chooseTools lets a CLI use its own tools on the machine only where the agent
// may do all there, unasked, in a sandbox. Otherwise Cadre serves its machine
// tools, which keep to the agent's permissions.
func (tn *turn) chooseTools() {
	set := tn.setup.Tools
	tn.ownTools = tn.Outside.Fleet.Driver.Name() != host.Name && set.AllowsAll(agent.MachineTools)
	tn.served = map[string]model.Tool{}
	for _, definition := range set.Definitions {
		if tn.ownTools && slices.Contains(agent.MachineTools, definition.Name) {
			continue
		}
		name := agentcli.ToolPrefix + unwieldy.ReplaceAllString(definition.Name, "_")
		for name = name[:min(len(name), maxToolName-4)]; tn.served[name].Name != ""; {
			name += "_"
		}
		tn.served[name] = definition
	}
}

// maxToolName is the most that providers take.
const maxToolName = 64

func (tn *turn) toolsEndpoint() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "cadre"}, nil)
	for name, definition := range tn.served {
		listed := &mcp.Tool{Name: name[len(agentcli.ToolPrefix):], Description: definition.Description, InputSchema: objectSchema(definition.Parameters)}
		// Claude Code would put a long result in a file, for an agent that may have no tool to read one.
		listed.Meta = mcp.Meta{"anthropic/maxResultSizeChars": 500_000}
		server.AddTool(listed, func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			result := tn.serveTool(ctx, model.ToolCall{Name: definition.Name, Args: cmp.Or(string(request.Params.Arguments), "{}")})
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: result.Text}}, IsError: result.IsError}, nil
		})
	}
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true})
}

// objectSchema replaces a schema that MCP would refuse. Arguments are still checked against the real one.
func objectSchema(schema json.RawMessage) json.RawMessage {
	var fields map[string]any
	if json.Unmarshal(schema, &fields) != nil || fields["type"] != "object" {
		return json.RawMessage(`{"type":"object"}`)
	}
	return schema
}

// serveTool takes a call through the stages of any other, as far as it goes
// without waiting.
func (tn *turn) serveTool(request context.Context, call model.ToolCall) model.Message {
	ended := model.Message{Text: "Cadre is ending this turn. A later message will say what became of this call.", IsError: true}
	if !tn.enter() {
		return ended
	}
	defer tn.leave()
	if tn.over {
		return ended
	}
	call.Args = tn.redact(call.Args)
	made, fromReply := tn.claim(call)
	if !fromReply {
		// A command's, or a repeat. To run it would be a second hand-over.
		return tn.unclaimed(call)
	}
	call.ID = made.ID
	checked := tn.setup.Tools.Check(model.Reply{Message: model.Message{Calls: []model.ToolCall{call}}, Truncated: tn.session.Turn.Truncated})[0]
	alive := tn.check(tn.update(tn.life, func(t *session.Tree, s *store.Session) error {
		if call.Name == agent.ToolConsultAdvisor { // whose hold must not wait for this one
			if err := tn.stopTiming(t, s); err != nil {
				return err
			}
		}
		return tn.Tools.Admit(t, s, tn.setup.Tools, checked)
	}))
	for alive && len(tool.NextBatch(tn.session.Pending)) > 0 {
		alive = tn.check(tn.act(tn.life, tool.NextBatch(tn.session.Pending)))
	}
	result, answered := tn.resultOf(call.ID)
	if answered && request.Err() == nil {
		tn.told[call.ID] = true
	}
	return result
}

// resultOf returns what to tell the CLI of a call that it has brought.
func (tn *turn) resultOf(callID string) (result model.Message, answered bool) {
	for _, message := range slices.Backward(tn.context[tn.first:]) {
		if message.CallID == callID {
			return message, true
		}
	}
	return model.Message{Text: deferredResult}, false
}

// claim finds the call of the model's that a request to the endpoint carries
// out. A CLI does not pass on its id, and may have tidied its arguments.
func (tn *turn) claim(call model.ToolCall) (model.ToolCall, bool) {
	handed := slices.DeleteFunc(tn.session.PendingAt(store.StageHanded), func(made model.ToolCall) bool { return made.Name != call.Name })
	if len(handed) == 0 {
		return call, false
	}
	return handed[max(slices.IndexFunc(handed, func(made model.ToolCall) bool { return sameJSON(made.Args, call.Args) }), 0)], true
}

// unclaimed gives a repeated request the first one's answer, and refuses any other.
func (tn *turn) unclaimed(call model.ToolCall) model.Message {
	for _, message := range slices.Backward(tn.context[tn.first:]) {
		if message.Role != model.Assistant {
			continue
		}
		for _, made := range message.Calls {
			if made.Name == call.Name && sameJSON(made.Args, call.Args) {
				result, _ := tn.resultOf(made.ID)
				return result
			}
		}
		break
	}
	return model.Message{Text: "Cadre runs only the calls that the model's last reply made.", IsError: true}
}

func sameJSON(a, b string) bool {
	var left, right any
	return json.Unmarshal([]byte(a), &left) == nil && json.Unmarshal([]byte(b), &right) == nil && reflect.DeepEqual(left, right)
}

// timing is the hold on the machine time of a reply's calls to the CLI's own tools.
type timing struct {
	entryID string
	began   time.Time
	limit   time.Duration
}

// commandTime is how long the CLI's own tools may take over the calls that they have.
func (tn *turn) commandTime(s *store.Session) (limit time.Duration) {
	for _, call := range s.PendingAt(store.StageHanded) {
		if tn.ownTools && (slices.Contains(agent.MachineTools, call.Name) || !tn.setup.Tools.Has(call.Name)) {
			limit += machine.MaxTimeout
		}
	}
	return limit
}

// startTiming stops a session that cannot pay for that time, before the CLI has seen the calls.
func (tn *turn) startTiming(t *session.Tree, s *store.Session) error {
	limit := tn.commandTime(s)
	if limit == 0 {
		return nil
	}
	if ok, err := ledger.Afford(t, s, tn.timeCost(limit)); !ok {
		return cmp.Or(err, tool.Withhold(t, s))
	}
	entryID, err := ledger.HoldTime(t, s, tn.timeCost(limit))
	tn.timing = timing{entryID: entryID, began: time.Now(), limit: limit}
	return err
}

// stopTiming may be called again for the same hold, and then does nothing.
func (tn *turn) stopTiming(t *session.Tree, s *store.Session) error {
	held := tn.timing
	if held.entryID == "" {
		return nil
	}
	elapsed := min(time.Since(held.began), held.limit)
	return ledger.Settle(t, s, held.entryID, ledger.Outcome{Amount: tn.timeCost(elapsed), MachineMS: elapsed.Milliseconds()})
}
