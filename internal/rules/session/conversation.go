package session

import (
	"cmp"
	"slices"

	"github.com/goccy/go-json"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/format/strictjson"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/budget"
)

// FromRuntime is the sender of a message that Cadre itself wrote.
const FromRuntime = "cadre"

// maxOutputBytes bounds what a model is shown of one call's output, and what the log keeps.
const maxOutputBytes = 32 << 10

// Output is the result of a tool call.
type Output struct {
	// Value is text, or else is given to the model as JSON.
	Value   any
	Images  []model.Image
	IsError bool
	// Whole has it shown whole, if the window has room, however long it is.
	Whole bool
}

// Refused is the output of a call that was not carried out.
func Refused(r *refusal.Refusal) Output { return Output{Value: r, IsError: true} }

// Attached is a message from the inbox, with its documents as the model gets them.
type Attached struct {
	Message
	Documents string
	Images    []model.Image
}

// InboxRead has all that the inbox held. It starts a new turn.
type InboxRead struct {
	Messages []Attached
	// Placed is set if their documents are to be copied to the workspace.
	Placed bool
}

func (in InboxRead) apply(d *step) {
	d.dropRound()
	if d.Turn.Done {
		d.View.Unread = nil // which belongs to the last answer
	}
	d.InputsRead, d.Turn, d.StructuredOutput = d.Inputs, Turn{}, nil
	for _, m := range in.Messages {
		if in.Placed {
			d.Unplaced = slices.Concat(d.Unplaced, m.Files)
		}
		m.Documents += d.joinTask(m.Message)
		d.tell(m)
	}
	d.work()
}

// Compacted replaces the model's context with one message, which holds a summary.
type Compacted struct {
	Opening model.Message
	// Unread is what that leaves out of the latest step. PageBytes is set if it refers to read_more.
	Unread    []Passage
	PageBytes int
	Sizes     api.SessionCompacted
}

func (in Compacted) apply(d *step) {
	d.View = View{PageBytes: cmp.Or(in.PageBytes, d.View.PageBytes), Unread: slices.Concat(d.View.Unread, in.Unread)}
	d.ContextStart, d.Prefix = d.Messages, budget.Prefix{}
	d.Turn.Overflowed, d.Turn.Attempts, d.Turn.BadSummaries, d.Turn.MinOutput = false, 0, 0, 0
	d.record(in.Opening)
	d.emit(in.Sizes)
	if was := d.Turn.Summarising; was != nil {
		d.Turn.Summarising = nil
		d.endUnlessMessage(*was)
	}
}

// Summarise has a session that has ended its turn make a summary, and then stop as it had.
type Summarise struct{}

func (Summarise) apply(d *step) {
	d.Turn.Summarising, d.ResumedAt = new(d.Stop()), d.now
	d.enqueue()
}

// ChangeModel has a session that is not at work go on with another model, which its new setup names.
type ChangeModel struct{ Model, SetupID string }

func (in ChangeModel) apply(d *step) {
	d.SetupID, d.Outcome.Model = in.SetupID, in.Model // it takes over as in an escalation, so new threads inherit it
	d.Turn.Fallback, d.Turn.Dropped, d.Turn.Attempts = 0, nil, 0
}

// BadSummary says that a summary was cut or empty.
type BadSummary struct{}

func (BadSummary) apply(d *step) { d.Turn.BadSummaries++ }

func (d *step) post(message Message) {
	d.do(Post{Ordinal: d.Inputs, Message: message})
	d.Inputs++
}

func (d *step) record(message model.Message) {
	if message.Role == model.Assistant && message.Text != "" {
		d.LastReply = d.Messages
	}
	d.do(Record{Ordinal: d.Messages, Message: message})
	d.Messages++
}

// tell adds a user message to the conversation. The log leaves its documents out, for their size.
func (d *step) tell(m Attached) {
	message := model.Message{Role: model.User, Text: m.Text + m.Documents + m.Embedded, Images: m.Images}
	if m.From != FromRuntime {
		message.Words = len(m.Text)
	}
	d.record(message)
	d.Turn.noteResult(message.Text)
	d.emit(api.MessageCompleted{Role: string(model.User), Content: m.Text, From: m.From, Files: slices.Concat(m.Files, m.Paths)})
}

// prompt has the model go on from a message of Cadre's own.
func (d *step) prompt(words string) {
	d.Turn.Done = false
	d.tell(Attached{Message: Message{Text: words, From: FromRuntime}})
}

// answer gives a pending call its one result.
func (d *step) answer(callID string, output Output) {
	call := *d.pending(callID)
	if call.ID == "" {
		return
	}
	content, isText := output.Value.(string)
	var logged json.RawMessage
	if !isText {
		logged = plainjson.Of(output.Value)
		content = string(logged)
	}
	if !output.Whole && len(content) > maxOutputBytes {
		d.View.Limit(d.Messages, maxOutputBytes)
		logged = plainjson.Of(text.CutMiddle(content, maxOutputBytes))
	} else if isText {
		logged = plainjson.Of(content)
	}
	if call.Stage == StageOwner {
		d.Question = nil
		d.do(CloseQuestion{})
	}
	d.Pending = slices.DeleteFunc(d.Pending, func(pending PendingCall) bool { return pending.ID == callID })
	d.record(model.Message{Role: model.ToolRole, CallID: callID, Text: content, Images: output.Images, IsError: output.IsError})
	d.Turn.noteResult(content)
	d.emit(api.ToolCompleted{ToolCallID: callID, Name: call.Name, Output: logged, IsError: output.IsError})
}

// argsOf returns a call's arguments as text, unless any reader can take them as JSON.
func argsOf(call model.ToolCall) json.RawMessage {
	if args := json.RawMessage(call.Args); strictjson.Valid(args) {
		return args
	}
	return plainjson.Of(call.Args)
}
