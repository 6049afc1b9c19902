package reuse

import (
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
)

// Reply is a recorded answer to a Request. It is stored as JSON.
type Reply struct {
	Text  string             `json:"text,omitempty"`
	Calls []api.RecordedTool `json:"calls,omitempty"`
	// IDs has the request's ids that the reply mentions, each with its number there.
	IDs map[string]int `json:"ids,omitempty"`
	// CutAt is the output limit, if that ended the reply.
	CutAt int64 `json:"cut_at,omitempty"`
	// Input and Output count its tokens, and Cost is what was paid for it at first.
	Input  int64 `json:"in,omitempty"`
	Output int64 `json:"out,omitempty"`
	Cost   int64 `json:"cost,omitempty"`
}

// CallsOf returns a message's calls without their ids.
func CallsOf(message model.Message) (calls []api.RecordedTool) {
	for _, call := range message.Calls {
		calls = append(calls, api.RecordedTool{Name: call.Name, Args: call.Args})
	}
	return calls
}

// Answered returns the words of a reply to the request, with the ids of the request that they mention.
func (r Request) Answered(message model.Message) Reply {
	reply := Reply{Text: message.Text, Calls: CallsOf(message), IDs: map[string]int{}}
	if len(r.ids) == 0 {
		return reply
	}
	words := []string{reply.Text}
	for _, call := range reply.Calls {
		words = append(words, call.Args)
	}
	replaceAll(strings.Join(words, " "), func(id string) string {
		isCommit := commitID.FindString(id) == id // which may be shortened
		if i := slices.IndexFunc(r.ids, func(known string) bool { return known == id || isCommit && strings.HasPrefix(known, id) }); i >= 0 {
			reply.IDs[id] = i + 1
		}
		return id
	})
	return reply
}

// Fits reports whether a call with this output limit could have got the reply.
func (r Reply) Fits(limit int64) bool {
	return r.CutAt == limit || r.CutAt == 0 && r.Output <= limit
}

// To returns the reply as an answer to a request with the same content, whose ids it then has.
// It lacks the provider's reasoning, which may be signed against the first request's bytes,
// and the provider's ids for its calls, with which that reasoning would be expected.
func (r Reply) To(request Request) model.Reply {
	current := func(id string) string {
		if n := r.IDs[id]; n > 0 && n <= len(request.ids) {
			now := request.ids[n-1]
			if commitID.FindString(id) == id {
				return now[:min(len(id), len(now))]
			}
			return now
		}
		return id
	}
	message := model.Message{Role: model.Assistant, Text: replaceAll(r.Text, current)}
	for _, call := range r.Calls {
		message.Calls = append(message.Calls, model.ToolCall{Name: call.Name, Args: replaceAll(call.Args, current)})
	}
	return model.Reply{Message: message, Truncated: r.CutAt > 0, Usage: api.TokenUsage{Input: r.Input, Output: r.Output}, UsageFinal: r.Input > 0}
}
