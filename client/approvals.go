package client

import (
	"context"
	"net/http"

	"github.com/cadre/cadre/api"
)

// Inbox lists every call that waits for a person, or for a custom tool's result.
func (c *Client) Inbox() List[api.PendingAction] {
	return List[api.PendingAction]{c, route("inbox"), nil}
}

// ConfirmToolCall allows or denies a held call. sessionID is the session that
// made the call, or its root.
func (c *Client) ConfirmToolCall(ctx context.Context, sessionID string, confirmation api.ToolConfirmation) (api.Session, error) {
	return write[api.Session](ctx, c, http.MethodPost, route("sessions", sessionID, "tool_confirmations"), confirmation)
}

// AnswerQuestion answers a call of ask_operator. sessionID is the session that
// asked, or its root.
func (c *Client) AnswerQuestion(ctx context.Context, sessionID string, answers api.Answers) (api.Session, error) {
	return write[api.Session](ctx, c, http.MethodPost, route("sessions", sessionID, "answers"), answers)
}

// SubmitToolResult gives a call to a custom tool its result. sessionID is the
// session that made the call, or its root.
func (c *Client) SubmitToolResult(ctx context.Context, sessionID string, result api.ToolResult) (api.Session, error) {
	return write[api.Session](ctx, c, http.MethodPost, route("sessions", sessionID, "tool_results"), result)
}
