package managed

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/store"
)

// The types of event.
const (
	userMessage      = "user.message"
	userInterrupt    = "user.interrupt"
	userConfirmation = "user.tool_confirmation"
	userCustomResult = "user.custom_tool_result"
	userOutcome      = "user.define_outcome"

	agentMessage    = "agent.message"
	toolUse         = "agent.tool_use"
	toolResult      = "agent.tool_result"
	mcpToolUse      = "agent.mcp_tool_use"
	mcpToolResult   = "agent.mcp_tool_result"
	customToolUse   = "agent.custom_tool_use"
	messageSent     = "agent.thread_message_sent"
	messageReceived = "agent.thread_message_received"
	compacted       = "agent.thread_context_compacted"

	sessionRunning     = "session.status_running"
	sessionIdle        = "session.status_idle"
	sessionRescheduled = "session.status_rescheduled"
	sessionTerminated  = "session.status_terminated"
	sessionError       = "session.error"
	sessionUpdated     = "session.updated"
	sessionUsage       = "session.usage"

	threadCreated     = "session.thread_created"
	threadRunning     = "session.thread_status_running"
	threadIdle        = "session.thread_status_idle"
	threadRescheduled = "session.thread_status_rescheduled"
	threadTerminated  = "session.thread_status_terminated"

	requestStart = "span.model_request_start"
	requestEnd   = "span.model_request_end"

	evaluationStart = "span.outcome_evaluation_start"
	evaluationEnd   = "span.outcome_evaluation_end"
)

// eventTypes are those that a list may ask for: the ones above, and the
// protocol's others, of which a session here has none.
var eventTypes = []string{
	userMessage, userInterrupt, userConfirmation, userCustomResult, userOutcome, evaluationStart, evaluationEnd,
	agentMessage, toolUse, toolResult, mcpToolUse, mcpToolResult, customToolUse, messageSent, messageReceived, compacted,
	sessionRunning, sessionIdle, sessionRescheduled, sessionTerminated, sessionError, sessionUpdated, sessionUsage,
	threadCreated, threadRunning, threadIdle, threadRescheduled, threadTerminated, requestStart, requestEnd,

	"user.tool_result", "system.message", "agent.thinking", "session.deleted", "span.outcome_evaluation_ongoing",
	"workflow_run.created", "workflow_run.status_running", "workflow_run.status_idle", "workflow_run.status_ended",
	"workflow_run.phase_started", "workflow_run.phase_ended", "workflow_run.error",
}

// fields are the members of an event that depend on its type.
type fields map[string]any

// with returns a copy that has one more member.
func (f fields) with(name string, value any) fields {
	wider := fields{name: value}
	maps.Copy(wider, f)
	return wider
}

// Event is one event of the protocol. A preview has only a type and fields.
type Event struct {
	Type   string
	id     string
	at     time.Time
	fields fields
}

// MarshalJSON writes the event as one flat object.
func (e Event) MarshalJSON() ([]byte, error) {
	flat := e.fields.with("type", e.Type)
	if e.id != "" {
		flat["id"], flat["processed_at"] = e.id, e.at
	}
	return plainjson.Marshal(map[string]any(flat))
}

const eventPrefix = "sevt_"

// eventID names the nth event that an entry of a tree's log becomes, so every
// reader gives it the same id, and the entry can be found from that.
func eventID(rootID string, treeSeq int64, n int) string {
	return fmt.Sprintf("%s%s_%d_%d", eventPrefix, strings.TrimPrefix(rootID, string(id.Session)), treeSeq, n)
}

// entryOf returns the place in a tree's log of the entry whose first event has that id, or 0.
func entryOf(rootID, ref string) int64 {
	parts := strings.Split(ref, "_")
	if len(parts) != 4 {
		return 0
	}
	treeSeq, err := strconv.ParseInt(parts[2], 10, 64)
	if err != nil || treeSeq < 1 || eventID(rootID, treeSeq, 0) != ref {
		return 0
	}
	return treeSeq
}

// record logs an event that nothing else in the log would show.
func record(t *sessions.Tree, s *store.Session, kind string, f fields) (Event, error) {
	sent := api.ClientSent{Type: kind, Fields: map[string]json.RawMessage{}}
	for name, value := range f {
		var err error
		if sent.Fields[name], err = plainjson.Marshal(value); err != nil {
			return Event{}, err
		}
	}
	err := t.Emit(s, sent)
	return Event{Type: kind, id: eventID(s.RootID, t.LastSeq(), 0), at: t.Tx.Now, fields: f}, err
}
