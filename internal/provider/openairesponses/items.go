package openairesponses

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/provider/wire"
)

// The types of output item that matter.
const (
	messageItem   = "message"
	callItem      = "function_call"
	reasoningItem = "reasoning"
)

// item is an output item as a server sends it.
type item struct {
	Type, Phase      string
	ID               wire.Text
	CallID           wire.Text `json:"call_id"`
	Name, Arguments  wire.Text
	Summary, Content json.RawMessage
	EncryptedContent string `json:"encrypted_content"`
}

// openItem is an output item that is still arriving.
type openItem struct {
	kind, phase   string
	id, index     wire.Text
	done          bool
	text, refusal strings.Builder
	call          *wire.Call
	reasoning     json.RawMessage // nil if it cannot be replayed
}

func (d *decoder) open(kind string, index wire.Text) *openItem {
	o := &openItem{kind: kind, index: index}
	if kind == callItem {
		o.call = d.draft.AddCall("", "")
	}
	d.draft.AddPart()
	d.items = append(d.items, o)
	return o
}

// lookUp returns the item that an event is about, or nil. Compatible servers
// leave out or vary either the id or the index, so a match on both is preferred,
// then on each, then the latest unfinished item.
func (d *decoder) lookUp(kind string, id, index wire.Text) *openItem {
	var best *openItem
	bestScore := 0
	for _, o := range slices.Backward(d.items) {
		score := 0
		if id != "" && o.id == id {
			score += 4
		}
		if !o.done && (index == "" || o.index == "") {
			score++
		} else if !o.done && o.index == index {
			score += 2
		}
		if o.kind == kind && score > bestScore {
			best, bestScore = o, score
		}
	}
	return best
}

// find is lookUp, but opens an item that the server never announced.
func (d *decoder) find(kind string, id, index wire.Text) *openItem {
	o := d.lookUp(kind, id, index)
	if o == nil {
		o = d.open(kind, index)
		o.id = id
	}
	return o
}

func (d *decoder) addText(o *openItem, text string) {
	o.text.WriteString(text)
	d.draft.AddText(text)
}

// describe takes the fields that an item has from its start.
func (d *decoder) describe(o *openItem, it item) {
	o.id, o.phase = cmp.Or(it.ID, o.id), cmp.Or(it.Phase, o.phase)
	if o.call != nil {
		o.call.ID, o.call.Name = cmp.Or(string(it.CallID), o.call.ID), cmp.Or(string(it.Name), o.call.Name)
	}
}

// complete takes an item's final form, which overrides its deltas.
func (d *decoder) complete(o *openItem, it item) {
	o.done = true
	d.describe(o, it)
	switch o.kind {
	case callItem:
		if it.Arguments != "" {
			d.draft.SetArgs(o.call, string(it.Arguments))
		}
	case reasoningItem:
		o.reasoning = replayable(it)
	case messageItem:
		text, refusal := it.prose()
		if rest, ok := strings.CutPrefix(text, o.text.String()); ok {
			d.addText(o, rest)
		}
		if o.refusal.Len() == 0 {
			o.refusal.WriteString(refusal)
		}
	}
}

// reconcile takes from the final output whatever the events left out. The two
// are paired by position within each type.
func (d *decoder) reconcile(output []item) {
	streamed := map[string][]*openItem{}
	for _, o := range d.items {
		streamed[o.kind] = append(streamed[o.kind], o)
	}
	for _, it := range output {
		queue := streamed[it.Type]
		if len(queue) == 0 {
			d.complete(d.open(it.Type, ""), it)
			continue
		}
		streamed[it.Type] = queue[1:]
		if o := queue[0]; !o.done || o.kind == reasoningItem && o.reasoning == nil {
			d.complete(o, it)
		}
	}
}

func (it item) prose() (text, refusal string) {
	var parts []struct{ Text, Refusal string }
	if json.Unmarshal(it.Content, &parts) != nil {
		_ = json.Unmarshal(it.Content, &text) // a plain string, or else no text
		return text, ""
	}
	var texts, refusals strings.Builder
	for _, part := range parts {
		texts.WriteString(part.Text)
		refusals.WriteString(part.Refusal)
	}
	return texts.String(), refusals.String()
}

// replayable returns a reasoning item as input. It returns nil for one that
// holds no reasoning, as a server that stores nothing would refuse its id.
func replayable(it item) json.RawMessage {
	input := struct {
		Type             string          `json:"type"`
		ID               wire.Text       `json:"id,omitempty"`
		Summary          json.RawMessage `json:"summary"`
		Content          json.RawMessage `json:"content,omitempty"`
		EncryptedContent string          `json:"encrypted_content,omitempty"`
	}{Type: reasoningItem, ID: it.ID, Summary: json.RawMessage("[]"), EncryptedContent: it.EncryptedContent}
	if !wire.Absent(it.Summary) {
		input.Summary = it.Summary
	}
	if text, _ := it.prose(); text != "" {
		input.Content = it.Content
	} else if it.EncryptedContent == "" {
		return nil
	}
	data, _ := plainjson.Marshal(input) // its raw fields have just been parsed
	return data
}
