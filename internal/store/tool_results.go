package store

import (
	"encoding/json"
	"strings"

	"github.com/cadre/cadre/api"
)

var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// ToolResultEvent returns the tool.result event of a call in a tree, or ErrNotFound.
// It reads the log backwards, since a result that is posted twice is a recent one.
func (r *Reader) ToolResultEvent(rootID, callID string) (api.Event, error) {
	quoted, err := Marshal(callID)
	if err != nil {
		return api.Event{}, err
	}
	event, err := one(r.conn, eventFields, "SELECT "+eventColumns+` FROM events
		WHERE root_id = ? AND type = 'tool.result' AND data LIKE ? ESCAPE '\' ORDER BY tree_seq DESC LIMIT 1`,
		rootID, `%"tool\_call\_id":`+likeEscaper.Replace(string(quoted))+"%")
	if err != nil {
		return api.Event{}, err
	}
	var found struct {
		CallID string `json:"tool_call_id"`
	}
	if err = json.Unmarshal(event.Data, &found); err == nil && found.CallID != callID { // SQLite's LIKE ignores case
		err = ErrNotFound
	}
	return event, err
}
