package api

import (
	"encoding/json"
	"errors"
)

// ModelInherit stands, as an agent's model, for that of the session that starts it.
const ModelInherit = "inherit"

// IsolationWorktree gives a supervised agent a checkout and a branch of its own.
const IsolationWorktree = "worktree"

// Definitions names the agents that an agent may start and supervise: the
// others of its project. On the wire it is "*" or a list of names.
type Definitions struct {
	All   bool
	Names []string
}

// IsZero reports whether it names none.
func (d Definitions) IsZero() bool { return !d.All && len(d.Names) == 0 }

// MarshalJSON writes "*" or a list of names.
func (d Definitions) MarshalJSON() ([]byte, error) {
	if d.All {
		return []byte(`"*"`), nil
	}
	return json.Marshal(append([]string{}, d.Names...))
}

// UnmarshalJSON reads what MarshalJSON writes, and ["*"] as "*".
func (d *Definitions) UnmarshalJSON(data []byte) error {
	*d = Definitions{}
	var one string
	if json.Unmarshal(data, &one) == nil && one == "*" {
		d.Names = []string{one}
	} else if json.Unmarshal(data, &d.Names) != nil {
		return errors.New(`want "*" or a list of agent names`)
	}
	if len(d.Names) == 1 && d.Names[0] == "*" {
		*d = Definitions{All: true}
	}
	return nil
}
