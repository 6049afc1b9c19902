package session

import (
	"encoding/json"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/stop"
)

const (
	// maxCorrections is how many replies in a row may be sent back as neither a call nor an answer.
	maxCorrections = 2
	// Text that a continuation shares with the answer so far is taken for a
	// repeat only from leastRepeat bytes on, and looked for up to mostRepeat.
	leastRepeat, mostRepeat = 16, 2 << 10
)

// Flaw is why a reply is neither a call nor an answer.
type Flaw string

// The flaws.
const (
	MalformedCall Flaw = "malformed_call"
	// MalformedAnswer is a MalformedCall of submit_output.
	MalformedAnswer Flaw = "malformed_answer"
	CutCall         Flaw = "cut_call"
	NoAnswer        Flaw = "no_answer"
	CallBesideProse Flaw = "call_beside_prose"
)

// Replied is a model's reply. Its calls are pending until each is answered.
type Replied struct {
	Message   model.Message
	Truncated bool
	Flaw      Flaw
	// ToCLI is set if an agent CLI gets the calls.
	ToCLI bool
	// SoFar is the answer that was cut, while Turn.Continuations is set.
	SoFar string

	args []json.RawMessage
}

// Parsed returns the input with its calls' arguments read, so that the transaction need not parse them.
func (in Replied) Parsed() Replied {
	for _, call := range in.Message.Calls[len(in.args):] {
		in.args = append(in.args, argsOf(call))
	}
	return in
}

func (in Replied) apply(d *step) {
	was, message := d.Turn, in.Message
	message.Role = model.Assistant
	d.Turn = Turn{
		Steps: was.Steps + 1, Done: len(message.Calls) == 0, Truncated: in.Truncated, Silent: strings.TrimSpace(message.Text) == "",
		Reminders: was.Reminders, Constrained: was.Constrained, Continuations: was.Continuations, Detour: was.Detour,
		CardReminded: was.CardReminded, SentBack: was.SentBack, Fallback: was.Fallback, Dropped: was.Dropped, Window: was.Window, Trail: was.Trail,
	}
	if was.Continuations > 0 {
		d.continueAnswer(&message, in.SoFar)
	}
	d.record(message)
	d.Turn.noteReply(message)
	if message.Text != "" {
		d.emit(api.MessageCompleted{Role: string(model.Assistant), Content: message.Text})
	}
	for i, args := range in.Parsed().args {
		call := message.Calls[i]
		pending := PendingCall{ToolCall: call}
		if in.ToCLI {
			pending.Stage = StageHanded
		}
		d.Pending = append(d.Pending, pending)
		d.emit(api.ToolStarted{ToolCallID: call.ID, Name: call.Name, Args: args})
	}
	if in.Flaw != "" {
		d.correct(in.Flaw, was.Corrections)
	}
}

// correct has the model mend its reply, or stops a session whose model cannot.
// before counts the corrections that came straight before.
func (d *step) correct(flaw Flaw, before int) {
	correction, kind := say("malformed_call"), stop.CallMalformed
	switch flaw {
	case MalformedAnswer: // a model tends to repeat this fault, so the server must now enforce the form
		d.Turn.Constrained = true
	case CutCall:
		correction, kind = say("cut_call"), stop.CallCut
	case NoAnswer:
		correction, kind = say("no_answer"), stop.AnswerMissing
	case CallBesideProse:
		if correction = say("call_beside_prose"); before > 0 {
			return // the model has stood by it, so it is the answer
		}
	}
	if before < maxCorrections {
		d.Turn.Corrections = before + 1
		d.prompt(correction)
	} else if !d.HasInput() {
		d.fallShort(d.because(kind, maxCorrections))
	}
}

// continueAnswer joins a reply to the answer that was cut, even if tool calls have come between.
func (d *step) continueAnswer(reply *model.Message, soFar string) {
	if reply.Text == "" {
		return
	}
	if rest, goesOn := after(soFar, reply.Text); goesOn {
		if reply.Text, reply.Continues = rest, d.LastReply; d.Turn.Detour {
			reply.Text = "\n\n" + rest
		}
	}
	d.Turn.Detour = len(reply.Calls) > 0
}

// after returns what a reply adds to an answer so far, without the last words of
// that, which models often repeat. goesOn is false if the reply begins the answer again.
func after(soFar, reply string) (rest string, goesOn bool) {
	if start := soFar[:min(len(soFar), mostRepeat/8)]; strings.HasPrefix(reply, start) && distinct(start, soFar) {
		return reply, false
	}
	for size := min(len(soFar), len(reply), mostRepeat); size >= leastRepeat; size-- {
		if strings.HasSuffix(soFar, reply[:size]) && distinct(reply[:size], soFar) {
			return reply[size:], true
		}
	}
	return reply, true
}

// distinct reports whether a passage of a text is unlikely to come again by itself, as a row of zeros would.
func distinct(passage, text string) bool {
	periodic := len(passage) > 0 && strings.Contains(passage[1:], passage[:len(passage)/2])
	return len(passage) >= leastRepeat && !periodic && strings.Count(text, passage) == 1
}
