package telemetry

import (
	"context"
	"encoding/json"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/store"
)

// message and part follow the conventions' JSON schemas for messages.
type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type      string `json:"type"`
	Content   any    `json:"content,omitempty"`
	ID        string `json:"id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments any    `json:"arguments,omitempty"`
	Response  any    `json:"response,omitempty"`
}

// content is the one way by which words of a person, a model or a tool reach a
// span. It redacts before it cuts, since half a secret is not recognised.
func (t *tracer) content(ctx context.Context, words string) string {
	return text.CutMiddle(t.redact(ctx, words), t.config.ContentBytes)
}

// value is content for a field that may be JSON, which stays JSON unless it had to be cut.
func (t *tracer) value(ctx context.Context, v json.RawMessage) any {
	var words string
	if json.Unmarshal(v, &words) == nil && v[0] == '"' {
		return t.content(ctx, words)
	}
	if words = t.content(ctx, string(v)); json.Valid([]byte(words)) {
		return json.RawMessage(words)
	}
	return words
}

func (t *tracer) part(ctx context.Context, e api.EventData) part {
	switch e := e.(type) {
	case api.MessageCompleted:
		return part{Type: "text", Content: t.content(ctx, e.Content)}
	case api.ToolStarted:
		return part{Type: "tool_call", ID: t.name(ctx, e.ToolCallID), Name: t.name(ctx, e.Name), Arguments: t.value(ctx, e.Args)}
	case api.ToolCompleted:
		return part{Type: "tool_call_response", ID: t.name(ctx, e.ToolCallID), Response: t.value(ctx, e.Output)}
	}
	return part{}
}

func (t *tracer) inputMessages(ctx context.Context, events []api.EventData) string {
	var messages []message
	for _, e := range events {
		role := "user"
		if api.TypeOf(e) == api.EventToolCompleted {
			role = "tool"
		}
		messages = append(messages, message{Role: role, Parts: []part{t.part(ctx, e)}})
	}
	return listed(messages)
}

// outputMessages joins the events of one reply.
func (t *tracer) outputMessages(ctx context.Context, events []api.EventData) string {
	if len(events) == 0 {
		return ""
	}
	reply := message{Role: "assistant", FinishReason: "stop"}
	for _, e := range events {
		if api.TypeOf(e) == api.EventToolStarted {
			reply.FinishReason = "tool_call"
		}
		reply.Parts = append(reply.Parts, t.part(ctx, e))
	}
	return listed([]message{reply})
}

// instructions returns a session's system prompt, or "" if it stopped before it had one.
func (t *tracer) instructions(ctx context.Context, sessionID string) string {
	var setup struct{ System string }
	err := t.db.Read(ctx, func(r *store.Reader) error {
		s, err := r.Session(sessionID)
		if err != nil {
			return err
		}
		return r.Setup(s.SetupID, &setup)
	})
	if err != nil || setup.System == "" {
		return ""
	}
	return listed([]part{{Type: "text", Content: t.content(ctx, setup.System)}})
}

// listed returns a JSON array, or "" for an empty one.
func listed[T message | part](items []T) string {
	if len(items) == 0 {
		return ""
	}
	data, _ := plainjson.Marshal(items) // they hold only strings and valid JSON
	return string(data)
}
