package managed

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/ledger"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/format/strictjson"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// routing is what clients of earlier versions send back of a member's call. The call's own id decides.
type routing struct {
	ThreadID string `json:"session_thread_id"`
}

// openCall is the call that a use event stands for.
type openCall struct {
	session.PendingCall
	caller *store.Session
}

// findCall returns the call of a use event, if that has no result yet. Its
// refusals are no conflicts, which the SDKs' tool runners would repeat for ever.
func findCall(t *sessions.Tree, root *store.Session, useID string, route routing) (call openCall, err error) {
	unknown := fault.New(api.CodeValidationFailed, "%q is no tool use of this session; give the id of the event that made the call", text.Clip(useID, 100))
	treeSeq := entryOf(root.ID, useID)
	found, err := t.Tx.TreeEvents(root, treeSeq-1, 1)
	if err != nil || len(found) == 0 || found[0].TreeSeq != treeSeq {
		return call, cmp.Or[error](err, unknown)
	}
	started, ok := api.DataOf[api.ToolStarted](found[0])
	if !ok {
		return call, unknown
	}
	if call.caller, err = t.Get(found[0].SessionID); err != nil {
		return call, err
	}
	if thread := threadID(call.caller.ID); cmp.Or(route.ThreadID, thread) != thread {
		return call, fault.New(api.CodeValidationFailed, "the call was made by the thread %s; leave session_thread_id out", thread)
	}
	var pending bool
	if call.PendingCall, pending = call.caller.PendingCall(started.ToolCallID); pending {
		// A provider may give a later call the same id.
		_, _, answered, err := nextEntry[api.ToolCompleted](t, call.caller, found[0].Seq, call.ID)
		if err != nil || !answered {
			return call, err
		}
	}
	return call, fault.New(api.CodeValidationFailed, "the call %s is over: it has its result, or was denied or interrupted", useID)
}

// nextEntry returns a session's first entry of a type about a call, after a seq.
func nextEntry[T api.EventData](t *sessions.Tree, s *store.Session, after int64, callID string) (logged api.Event, e T, found bool, err error) {
	for {
		entries, err := t.Tx.Events(s.ID, after, scanRows)
		if err != nil || len(entries) == 0 {
			return logged, e, false, err
		}
		for _, logged := range entries {
			after = logged.Seq
			if e, ok := api.DataOf[T](logged); ok && callOf(e) == callID {
				return logged, e, true, nil
			}
		}
	}
}

// answered returns the event for the entry of a type that an answer has just added, after a seq.
func answered[T api.EventData](t *sessions.Tree, c openCall, after int64, kind string, fieldsOf func(T) fields) (Event, error) {
	logged, e, found, err := nextEntry[T](t, c.caller, after, c.ID)
	if !found {
		return Event{}, cmp.Or(err, fmt.Errorf("the answer to call %s logged no %s", c.ID, api.TypeOf(e)))
	}
	event := Event{Type: kind, id: eventID(c.caller.RootID, logged.TreeSeq, 0), at: logged.CreatedAt, fields: fieldsOf(e)}
	if c.caller.IsThread() {
		event.fields["session_thread_id"] = threadID(c.caller.ID)
	}
	return event, nil
}

func (a *API) readConfirmation(r Request, raw json.RawMessage) (input, error) {
	var params struct {
		typed
		routing
		UseID  string `json:"tool_use_id"`
		Result string `json:"result"`
		Reason string `json:"deny_message"`
	}
	switch err := strictjson.Decode(raw, &params); {
	case err != nil:
		return nil, err
	case params.Result != allow && params.Result != deny:
		return nil, fault.Invalid("result", "must be allow or deny")
	case params.Result == allow && params.Reason != "":
		return nil, fault.Invalid("deny_message", "goes with the result deny")
	}
	return func(t *sessions.Tree, root *store.Session) (Event, error) {
		call, err := findCall(t, root, params.UseID, params.routing)
		if err == nil && call.Stage != session.StageAsking {
			err = fault.New(api.CodeValidationFailed, "the call %s does not wait for a confirmation; it needs none, or has had it", params.UseID)
		}
		if err != nil {
			return Event{}, fault.Under("tool_use_id", err)
		}
		before := call.caller.LastSeq
		confirmation := api.ToolConfirmation{ToolCallID: call.ID, ThreadID: call.caller.ID, Decision: api.Decision(params.Result), Reason: params.Reason}
		if err := t.Confirm(call.caller, confirmation, r.KeyID); err != nil {
			return Event{}, err
		}
		if params.Result == allow {
			if err := a.handOverIfCustom(t, call); err != nil {
				return Event{}, err
			}
		}
		return answered(t, call, before, userConfirmation, func(e api.ToolConfirmResolved) fields {
			return confirmationFields(params.UseID, e)
		})
	}, nil
}

func (a *API) readResult(r Request, raw json.RawMessage) (input, error) {
	var params struct {
		typed
		routing
		UseID   string            `json:"custom_tool_use_id"`
		Content []json.RawMessage `json:"content"`
		IsError bool              `json:"is_error"`
	}
	if err := strictjson.Decode(raw, &params); err != nil {
		return nil, err
	}
	blocks, err := readContent(params.Content)
	if err != nil {
		return nil, err
	}
	redact, err := a.Redactor(r.Context())
	if err != nil {
		return nil, err
	}
	output, err := plainjson.Marshal(redact(textOf(blocks)))
	return func(t *sessions.Tree, root *store.Session) (Event, error) {
		call, err := findCall(t, root, params.UseID, params.routing)
		if err != nil {
			return Event{}, fault.Under("custom_tool_use_id", err)
		}
		before := call.caller.LastSeq
		if err := a.submit(t, call, api.ToolResult{ToolCallID: call.ID, Output: output, IsError: params.IsError}, r.KeyID); err != nil {
			return Event{}, renamed(err, map[string]string{"output": "content", "answers": "content"})
		}
		return answered(t, call, before, userCustomResult, func(e api.ToolCompleted) fields {
			return resultFields("custom_tool_use_id", params.UseID, e)
		})
	}, err
}

// submit gives a call a result that has been redacted.
func (a *API) submit(t *sessions.Tree, call openCall, posted api.ToolResult, by string) error {
	version, err := versionOf(t.Tx.Reader, call.caller)
	switch {
	case err != nil:
		return err
	case !runByClient(version.AgentSpec, call.Name):
		return fault.Invalid("custom_tool_use_id", "%s is no custom tool, and Cadre runs it", call.Name)
	case call.Name == agent.ToolAskOperator && posted.IsError:
		return fault.Invalid("is_error", "%s is a question to a person, and an error is no answer; send their answer, or a %s", call.Name, userInterrupt)
	case call.Stage == session.StageQuestion:
		return t.Reply(call.caller, api.Answers{ToolCallID: call.ID, ThreadID: call.caller.ID, Answers: posted.Output}, by)
	case call.Stage == session.StageAsking:
		return fault.Invalid("custom_tool_use_id", "the call waits for a %s; send that first", userConfirmation)
	case call.Stage != session.StageClient:
		// It was allowed through Cadre's own API, and its client is back before a worker has handed it over.
		if err := a.handOver(t, call); err != nil {
			return err
		}
	}
	result, err := sessions.NewResult(posted, func(redacted string) string { return redacted })
	if err != nil {
		return err
	}
	return t.Submit(call.caller, result, by)
}

// handOverIfCustom pays for a custom tool's call with its allow, since the client
// runs it at once. Left to a worker, it could be run and then not be affordable.
func (a *API) handOverIfCustom(t *sessions.Tree, call openCall) error {
	version, err := versionOf(t.Tx.Reader, call.caller)
	if err != nil || !isCustom(version.AgentSpec, call.Name) {
		return err
	}
	return a.handOver(t, call)
}

func (a *API) handOver(t *sessions.Tree, call openCall) error {
	if err := ledger.Require(t, call.caller, a.ToolPrice); err != nil {
		return err
	}
	if err := ledger.Record(t, call.caller, api.ComponentTool, call.Name, a.ToolPrice); err != nil {
		return err
	}
	return t.Move(call.caller, call.ToolCall, session.StageClient)
}
