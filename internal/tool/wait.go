package tool

import (
	"encoding/json"

	"github.com/cadre/cadre/internal/agent"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/refusal"
	"github.com/cadre/cadre/internal/session"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/team"
)

const maxAwaited = 20

var waitDefinition = model.Tool{
	Name: agent.ToolWaitForAgents,
	Description: "Wait, at no cost, for the results of your threads. " +
		"Call it in the same reply as your last send_to_agent; it is evaluated after the others.",
	Parameters: parameters(
		property{"agents", false, map[string]any{"type": "array", "items": map[string]any{"type": "string"}, "maxItems": maxAwaited, "description": "Only these names or thread ids. Default: every thread."}},
		property{"mode", false, map[string]any{"type": "string", "enum": []string{"all", "any"}, "description": "all (the default), or any to return with the first result."}},
		property{"wake_on_board", false, map[string]any{"type": "boolean", "description": "Also wait on the board's cards, if you have a board."}},
	),
}

// notParked answers a wait that has nothing to wait for.
type notParked struct {
	Parked      bool `json:"parked"`
	Outstanding int  `json:"outstanding"`
	// Message is set when the wait named none of the threads that are out.
	Message string `json:"message,omitempty"`
}

// Resume answers a session's pending waits, in order. At the first that is not
// over it parks the session instead, and reports that.
func (r Runner) Resume(t *session.Tree, s *store.Session) (parked bool, err error) {
	for len(s.Pending) > 0 {
		call := s.Pending[0]
		var args struct {
			Agents []string
			Mode   string
		}
		if err := json.Unmarshal([]byte(call.Args), &args); err != nil {
			if err := t.Answer(s, call, session.Refused(refusal.New(refusal.InvalidArguments, "%v", err))); err != nil {
				return false, err
			}
			continue
		}
		wait := team.Wait{Agents: args.Agents, Any: args.Mode == "any"}
		threads, err := t.Threads(s)
		if err != nil {
			return false, err
		}
		if !wait.Over(threads) && !s.HasInput() {
			return true, t.Park(s, wait)
		}
		output, err := endWait(t, s, wait, threads)
		if err == nil {
			err = t.Answer(s, call, session.Output{Value: output, Whole: true})
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

func endWait(t *session.Tree, s *store.Session, wait team.Wait, threads []team.Thread) (any, error) {
	if resolved, open := wait.Split(threads); len(resolved)+len(open) == 0 {
		answer := notParked{Outstanding: len(threads)}
		if len(threads) > 0 {
			answer.Message = "None of your outstanding threads has such a name or id. Call wait_for_agents without agents to wait for them all."
		}
		return answer, nil
	}
	delivery, err := t.Deliver(s, wait, threads)
	if !wait.Over(threads) {
		delivery.WokenBy = "message"
	}
	s.Turn.Done = false // whatever else the reply did, the model has yet to read this
	return delivery, err
}
