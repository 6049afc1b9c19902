package harness

import (
	"github.com/cadre/cadre/internal/agent"
	"github.com/cadre/cadre/internal/board"
	"github.com/cadre/cadre/internal/delegation"
	"github.com/cadre/cadre/internal/session"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/tool"
)

// setup is all that shapes a session's requests, its conversation aside. It is
// frozen at the first step and stored as JSON, so that neither a renamed member
// nor a newer Cadre changes the bytes on which prompt caches and signed
// reasoning depend.
type setup struct {
	Models          []string `json:"models"` // the agent's, then its fallbacks
	System          string   `json:"system,omitempty"`
	Thinking        string   `json:"thinking,omitempty"`
	MaxOutputTokens int64    `json:"max_output_tokens,omitempty"`
	Tools           tool.Set `json:"tools"`
}

// freezeSetup builds and stores a new session's setup, or fails the session if
// it cannot start.
func (w *worker) freezeSetup(t *session.Tree, s *store.Session) error {
	version, err := t.Tx.AgentVersion(s.AgentID, s.AgentVersion)
	if err != nil {
		return err
	}
	spec := agent.Override(version.AgentSpec, s.Options.Overrides)
	sender, err := delegation.SenderOf(t.Tx.Reader, s, spec)
	if err != nil {
		return err
	}
	if err := seat(t, s); err != nil {
		return err
	}
	w.setup = setup{
		Models: append([]string{spec.Model}, spec.FallbackModels...), System: systemPrompt(spec.System, sender, s.BoardID != ""),
		Thinking: spec.Thinking, MaxOutputTokens: spec.MaxOutputTokens, Tools: tool.NewSet(s, spec, sender),
	}
	if _, unusable := w.route(s); unusable != nil && len(spec.FallbackModels) == 0 {
		return t.Fail(s, unusable)
	}
	if s.SetupID, err = t.Tx.PutSetup(w.setup); err != nil {
		return err
	}
	w.setup = setup{}                      // decoding into the old one would write to the definitions that all sessions share
	return t.Tx.Setup(s.SetupID, &w.setup) // as any later worker will read it
}

func seat(t *session.Tree, s *store.Session) error {
	ownerBoardID := ""
	if s.IsThread() {
		owner, err := t.Peek(s.ParentID)
		if err != nil {
			return err
		}
		ownerBoardID = owner.BoardID
	}
	return board.Seat(t.Tx.Reader, s, ownerBoardID)
}
