package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/cadre/cadre/api"
)

// CreateSession starts a session, and with it a run. It does not wait for the
// work: follow that with [Client.StreamRun].
func (c *Client) CreateSession(ctx context.Context, create api.SessionCreate) (api.Session, error) {
	return write[api.Session](ctx, c, http.MethodPost, route("sessions"), create)
}

// Session returns a session, with its last message as Result.
func (c *Client) Session(ctx context.Context, id string) (api.Session, error) {
	return get[api.Session](ctx, c, route("sessions", id), nil)
}

// SessionFilter selects the sessions that match every field that is set.
type SessionFilter struct {
	AgentID         string
	Status          api.SessionStatus
	StopReason      api.StopReason
	ParentSessionID string
	HandoffFrom     string
	RunID           string
}

// Sessions lists sessions, newest first.
func (c *Client) Sessions(filter SessionFilter) List[api.Session] {
	query := url.Values{}
	set(query, "agent_id", filter.AgentID)
	set(query, "status", filter.Status)
	set(query, "stop_reason", filter.StopReason)
	set(query, "parent_session_id", filter.ParentSessionID)
	set(query, "handoff_from", filter.HandoffFrom)
	set(query, "run_id", filter.RunID)
	return List[api.Session]{c, route("sessions"), query}
}

// Threads lists the sessions that a session delegated to, oldest first.
func (c *Client) Threads(sessionID string) List[api.Session] {
	return List[api.Session]{c, route("sessions", sessionID, "threads"), nil}
}

// SendMessage adds a person's message to a session, and wakes it if it is idle.
func (c *Client) SendMessage(ctx context.Context, sessionID string, message api.MessageCreate) (api.Session, error) {
	return write[api.Session](ctx, c, http.MethodPost, route("sessions", sessionID, "messages"), message)
}

// InterruptSession aborts a session's current call.
func (c *Client) InterruptSession(ctx context.Context, id string, interrupt api.Interrupt) (api.Session, error) {
	return write[api.Session](ctx, c, http.MethodPost, route("sessions", id, "interrupt"), interrupt)
}

// CancelSession ends a session and its threads for good.
func (c *Client) CancelSession(ctx context.Context, id string) (api.Session, error) {
	return write[api.Session](ctx, c, http.MethodPost, route("sessions", id, "cancel"), nil)
}

// UpdateSessionBudget changes a session's caps, and resumes what they paused.
func (c *Client) UpdateSessionBudget(ctx context.Context, id string, update api.BudgetUpdate) (api.Session, error) {
	return write[api.Session](ctx, c, http.MethodPatch, route("sessions", id, "budget"), update)
}

// HandOff passes work from a session to other agents, and returns a receipt for
// each.
func (c *Client) HandOff(ctx context.Context, sessionID string, handoff api.HandoffCreate) ([]api.Handoff, error) {
	page, err := write[api.Page[api.Handoff]](ctx, c, http.MethodPost, route("sessions", sessionID, "handoffs"), handoff)
	return page.Data, err
}

// UploadFile stores a document. Attach it with [api.SessionCreate.Files].
func (c *Client) UploadFile(ctx context.Context, name string, content []byte) (api.File, error) {
	return call[api.File](ctx, c, request{
		method:      http.MethodPost,
		path:        route("files"),
		query:       url.Values{"name": {name}},
		body:        inMemory(content),
		contentType: "application/octet-stream",
	})
}
