package openaichat

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/provider/wire"
)

// native is the stored form of model.Native.Data.
type native struct {
	echoed
	CallExtras map[int]json.RawMessage `json:"call_extras,omitempty"` // by position
}

// echoed holds the fields of an assistant message that go back to a server
// under the names it gave them.
type echoed struct {
	ReasoningContent *string           `json:"reasoning_content,omitempty"` // DeepSeek wants even an empty one
	Reasoning        string            `json:"reasoning,omitempty"`         // vLLM, Ollama
	ReasoningDetails []json.RawMessage `json:"reasoning_details,omitempty"` // OpenRouter
	ExtraContent     json.RawMessage   `json:"extra_content,omitempty"`     // Gemini's thought signature
}

// reasoning gathers the echoed fields from a stream.
type reasoning struct {
	draft      *wire.Draft
	content    strings.Builder
	hasContent bool
	plain      strings.Builder
	details    []*detail
	extra      json.RawMessage
}

// detail is an entry of reasoning_details. One of prose is streamed in pieces,
// and must go back whole for its signature to hold.
type detail struct {
	fields map[string]json.RawMessage
	prose  strings.Builder
}

// proseFields names the streamed field of each type of detail that has one.
var proseFields = map[string]string{`"reasoning.text"`: "text", `"reasoning.summary"`: "summary"}

func (r *reasoning) add(d delta) {
	var content, prose string
	if d.ReasoningContent != nil {
		content, r.hasContent = string(*d.ReasoningContent), true
	}
	r.content.WriteString(content)
	r.plain.WriteString(string(d.Reasoning))
	var details []map[string]json.RawMessage
	if json.Unmarshal(d.ReasoningDetails, &details) == nil {
		for _, fields := range details {
			prose += r.addDetail(fields)
		}
	}
	if !wire.Absent(d.ExtraContent) {
		r.extra = d.ExtraContent
	}
	// A server that fills several of the fields repeats itself.
	r.draft.AddHidden(cmp.Or(content, string(d.Reasoning), prose))
}

// addDetail returns the prose that fields held.
func (r *reasoning) addDetail(fields map[string]json.RawMessage) string {
	if len(fields) == 0 {
		return ""
	}
	if n := len(r.details); n == 0 || !r.details[n-1].continuedBy(fields) {
		r.draft.AddPart()
		r.details = append(r.details, &detail{fields: fields})
	}
	last := r.details[len(r.details)-1]
	for name, value := range fields {
		if isSet(value) {
			last.fields[name] = value
		}
	}
	var prose string
	if name, ok := proseFields[string(fields["type"])]; ok && json.Unmarshal(fields[name], &prose) == nil {
		last.prose.WriteString(prose)
	}
	return prose
}

func (d *detail) continuedBy(next map[string]json.RawMessage) bool {
	same := func(name string) bool { return string(d.fields[name]) == string(next[name]) }
	_, isProse := proseFields[string(next["type"])]
	return isProse && same("type") && same("index") && !isSet(d.fields["signature"])
}

func isSet(value json.RawMessage) bool { return !wire.Absent(value) && string(value) != `""` }

func (r *reasoning) echoed() echoed {
	out := echoed{ExtraContent: r.extra}
	if r.hasContent {
		out.ReasoningContent = new(r.content.String())
	}
	for _, d := range r.details {
		if name, ok := proseFields[string(d.fields["type"])]; ok && d.prose.Len() > 0 {
			d.fields[name] = plainjson.Of(d.prose.String())
		}
		if whole, err := plainjson.Marshal(d.fields); err == nil {
			out.ReasoningDetails = append(out.ReasoningDetails, whole)
		}
	}
	if len(out.ReasoningDetails) == 0 {
		out.Reasoning = r.plain.String()
	}
	return out
}

func (n native) empty() bool {
	return n.ReasoningContent == nil && n.Reasoning == "" && n.ReasoningDetails == nil && n.ExtraContent == nil && len(n.CallExtras) == 0
}
