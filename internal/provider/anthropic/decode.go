package anthropic

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/wire"
)

type event struct {
	Type         string
	Index        wire.Count
	Error        json.RawMessage
	Message      json.RawMessage
	ContentBlock content `json:"content_block"`
	Delta        struct {
		content
		ending
	}
	Usage *usage
}

// answer is a whole message, or the start of a streamed one.
type answer struct {
	Error   json.RawMessage
	Content []content
	ending
	Usage *usage
}

// content is a block, or a delta of one.
type content struct {
	Type                      string
	Text                      string
	Thinking, Signature, Data string
	ID, Name, Input           wire.Text
	PartialJSON               wire.Text `json:"partial_json"`
}

type ending struct {
	StopReason  string                       `json:"stop_reason"`
	StopDetails struct{ Explanation string } `json:"stop_details"`
}

// usage holds running totals, of which each report may leave some out.
type usage struct {
	Input      wire.Count `json:"input_tokens"`
	CacheRead  wire.Count `json:"cache_read_input_tokens"`
	CacheWrite wire.Count `json:"cache_creation_input_tokens"`
	Output     wire.Count `json:"output_tokens"`
	Details    struct {
		Thinking wire.Count `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
	// Lifetimes splits CacheWrite.
	Lifetimes struct {
		Short wire.Count `json:"ephemeral_5m_input_tokens"`
		Long  wire.Count `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
	// Iterations are the samplings behind a reply, each with its Type.
	Iterations []usage
	Type       string
}

func (u *usage) cacheWrite() wire.Count {
	return cmp.Or(u.CacheWrite, u.Lifetimes.Short+u.Lifetimes.Long)
}

// openBlock is a content block that is still arriving.
type openBlock struct {
	index               wire.Count
	kind                string
	textBytes           int
	thinking, signature strings.Builder
	data                string
	call                *wire.Call
	argsStreamed        bool
}

type decoder struct {
	draft  *wire.Draft
	blocks []*openBlock
	usage  wire.Usage
	// iterations are those of the last report that had any.
	iterations []usage
}

func (*decoder) API() model.API { return model.Anthropic }

func (d *decoder) Whole(data []byte) error {
	var a answer
	if err := wire.Unmarshal(data, &a); err != nil {
		return err
	}
	if !wire.Absent(a.Error) {
		return wire.ParseProblem(data)
	}
	for i, c := range a.Content {
		d.open(wire.Count(i), c)
	}
	d.finish(a.ending, a.Usage)
	return nil
}

func (d *decoder) Event(name string, data []byte) error {
	var e event
	if err := wire.Unmarshal(data, &e); err != nil {
		return err
	}
	if e.Type == "error" || !wire.Absent(e.Error) {
		return wire.ParseProblem(data)
	}
	switch cmp.Or(e.Type, name) {
	case "message_start":
		var start answer
		_ = json.Unmarshal(e.Message, &start) // the fields that fit are enough
		for i, c := range start.Content {
			d.open(wire.Count(i), c)
		}
		if start.Usage != nil {
			d.draft.ReportPartial(d.total(start.Usage))
		}
	case "content_block_start":
		d.open(e.Index, e.ContentBlock)
	case "content_block_delta":
		return d.extend(e.Index, e.Delta.content)
	case "message_delta":
		d.finish(e.Delta.ending, e.Usage)
	case "message_stop":
		return wire.ErrEnd
	}
	return nil
}

func (d *decoder) open(index wire.Count, c content) {
	b := &openBlock{index: index, kind: c.Type, data: c.Data}
	d.draft.AddPart()
	d.blocks = append(d.blocks, b)
	if c.Type == "tool_use" {
		b.call = d.draft.AddCall(string(c.ID), string(c.Name))
		if c.Input != "{}" { // a stream opens each call so
			d.draft.SetArgs(b.call, string(c.Input))
		}
	}
	d.write(b, c)
}

func (d *decoder) extend(index wire.Count, delta content) error {
	b := d.block(index)
	switch {
	case delta.Type == "text_delta" && (b == nil || b.kind != "text"):
		d.open(index, content{Type: "text", Text: delta.Text})
	case b != nil:
		d.write(b, delta)
	case delta.PartialJSON != "":
		return wire.Problemf(model.StreamCut, "arguments arrived for a call that never started")
	}
	return nil
}

// block returns the latest block with an index, which some servers reuse.
func (d *decoder) block(index wire.Count) *openBlock {
	for _, b := range slices.Backward(d.blocks) {
		if b.index == index {
			return b
		}
	}
	return nil
}

func (d *decoder) write(b *openBlock, c content) {
	switch b.kind {
	case "text":
		b.textBytes += len(c.Text)
		d.draft.AddText(c.Text)
	case "thinking":
		b.thinking.WriteString(c.Thinking)
		b.signature.WriteString(c.Signature)
		d.draft.AddHidden(c.Thinking)
	case "tool_use":
		if c.PartialJSON != "" && !b.argsStreamed {
			b.argsStreamed = true
			d.draft.SetArgs(b.call, "")
		}
		d.draft.AddArgs(b.call, string(c.PartialJSON))
	}
}

func (d *decoder) finish(end ending, u *usage) {
	switch end.StopReason {
	case "":
	case "max_tokens":
		d.draft.Truncate()
	case "refusal":
		d.draft.Fail(wire.Problemf(model.Filtered, "%s", cmp.Or(end.StopDetails.Explanation, "the model refused")))
	case "model_context_window_exceeded":
		d.draft.Fail(wire.Problemf(model.ContextOverflow, "the reply filled the window"))
	case "pause_turn", "server_timeout", "compaction", "schema_enforcement_failed":
		// None is a whole answer, and the calls of the last must not be run.
		d.draft.Fail(wire.Problemf(model.ServerFault, "the reply ended on %s", end.StopReason))
	default:
		d.draft.Stop()
	}
	if u != nil {
		d.draft.Report(d.total(u))
	}
}

// total merges a report into those before it.
func (d *decoder) total(u *usage) wire.Usage {
	d.usage = wire.Usage{
		Input:      cmp.Or(u.Input, d.usage.Input),
		CacheRead:  cmp.Or(u.CacheRead, d.usage.CacheRead),
		CacheWrite: cmp.Or(u.cacheWrite(), d.usage.CacheWrite),
		Output:     cmp.Or(u.Output, d.usage.Output),
		Reasoning:  cmp.Or(u.Details.Thinking, d.usage.Reasoning),
	}
	if len(u.Iterations) > 0 {
		d.iterations = u.Iterations
	}
	total := d.usage
	for _, step := range d.iterations {
		if step.Type == "compaction" { // billed, but left out of the totals
			total.Input, total.Output = total.Input+step.Input, total.Output+step.Output
			total.CacheRead, total.CacheWrite = total.CacheRead+step.CacheRead, total.CacheWrite+step.cacheWrite()
		}
	}
	return total
}

func (d *decoder) Native() any {
	var parts []wire.Part
	addOpaque := func(fields map[string]string) {
		opaque := plainjson.Of(fields)
		parts = append(parts, wire.Part{Opaque: opaque})
	}
	for _, b := range d.blocks {
		switch b.kind {
		case "text":
			parts = append(parts, wire.Part{TextBytes: b.textBytes})
		case "tool_use":
			parts = append(parts, wire.Part{IsCall: true})
		case "redacted_thinking":
			addOpaque(map[string]string{"type": b.kind, "data": b.data})
		case "thinking":
			addOpaque(map[string]string{"type": b.kind, "thinking": b.thinking.String(), "signature": b.signature.String()})
		}
	}
	return wire.Worthwhile(parts)
}
