package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
)

// The types of a Multiagent and of its entries.
const (
	MultiagentCoordinator = "coordinator"

	EntryAgent   = "agent"
	EntrySelf    = "self"
	EntryAdvisor = "advisor"
)

// Multiagent makes an agent a coordinator. The zero value is no team, `false`
// on the wire; a coordinator with nil Agents and no board is `true`.
type Multiagent struct {
	Type   string        `json:"type"`
	Agents []RosterEntry `json:"agents"`
	Board  bool          `json:"board" required:"false"`
}

// MarshalJSON writes false, true or the object form.
func (m Multiagent) MarshalJSON() ([]byte, error) {
	if m.Agents == nil && !m.Board && (m.Type == "" || m.Type == MultiagentCoordinator) {
		return json.Marshal(m.Type != "")
	}
	type plain Multiagent
	return json.Marshal(plain(m))
}

// UnmarshalJSON reads null, false, true or the object form.
func (m *Multiagent) UnmarshalJSON(data []byte) error {
	*m = Multiagent{}
	var on bool
	if json.Unmarshal(data, &on) == nil {
		if on {
			m.Type = MultiagentCoordinator
		}
		return nil
	}
	if !isObject(data) {
		return errors.New(`want true, false or {type: "coordinator", agents: [...]}`)
	}
	type plain Multiagent
	err := json.Unmarshal(data, (*plain)(m))
	if m.Agents == nil {
		m.Agents = []RosterEntry{}
	}
	return err
}

// RosterEntry is one seat on a roster. A stored agent entry is always pinned.
type RosterEntry struct {
	Type    string `json:"type" enum:"agent,self,advisor"`
	ID      string `json:"id,omitempty"`
	Version int    `json:"version,omitempty" doc:"Omitted: the member's current version when the roster is saved."`
	Model   string `json:"model,omitempty" doc:"An advisor's model."`
}

// UnmarshalJSON reads the object form, or a string: an agent's id, "self" or
// "advisor:MODEL".
func (e *RosterEntry) UnmarshalJSON(data []byte) error {
	*e = RosterEntry{}
	if isObject(data) {
		type plain RosterEntry
		return json.Unmarshal(data, (*plain)(e))
	}
	var text string
	if json.Unmarshal(data, &text) != nil {
		return errors.New(`want an agent's id, or an object such as {type: "self"}`)
	}
	switch model, advisor := strings.CutPrefix(text, EntryAdvisor+":"); {
	case advisor:
		e.Type, e.Model = EntryAdvisor, model
	case text == EntrySelf:
		e.Type = EntrySelf
	default:
		e.Type, e.ID = EntryAgent, text
	}
	return nil
}

// HandoffMode says whom an agent may send work to.
type HandoffMode int

// The modes, with their wire forms.
const (
	HandoffAny   HandoffMode = iota // true, the default
	HandoffNone                     // false
	HandoffTeam                     // "team"
	HandoffNamed                    // a list of names
)

// Handoffs limits the targets of send_to_agent.
type Handoffs struct {
	Mode  HandoffMode
	Names []string // for HandoffNamed
}

// MarshalJSON writes true, false, "team" or a list of names.
func (h Handoffs) MarshalJSON() ([]byte, error) {
	switch h.Mode {
	case HandoffTeam:
		return []byte(`"team"`), nil
	case HandoffNamed:
		return json.Marshal(append([]string{}, h.Names...))
	default:
		return json.Marshal(h.Mode == HandoffAny)
	}
}

// UnmarshalJSON reads what MarshalJSON writes, and null as the default.
func (h *Handoffs) UnmarshalJSON(data []byte) error {
	*h = Handoffs{}
	switch string(bytes.TrimSpace(data)) {
	case "true", "null":
	case "false":
		h.Mode = HandoffNone
	case `"team"`:
		h.Mode = HandoffTeam
	default:
		h.Mode = HandoffNamed
		if json.Unmarshal(data, &h.Names) != nil {
			return errors.New(`want true, false, "team" or a list of agent names`)
		}
	}
	return nil
}

// HandoffCreate passes work from a session to each of the named agents.
type HandoffCreate struct {
	Agents         []string `json:"agents"`
	Message        string   `json:"message"`
	HandoffKey     string   `json:"handoff_key,omitempty"`
	BudgetMicroUSD *int64   `json:"budget_micro_usd,omitempty" doc:"Lowers each new session's cap."`
}

// Handoff is the receipt for one agent of a HandoffCreate.
type Handoff struct {
	Agent     string `json:"agent"`
	SessionID string `json:"session_id"`
	Status    string `json:"status" enum:"queued,already_running"`
}

func isObject(data []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(data), []byte("{"))
}
