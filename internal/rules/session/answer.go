package session

import (
	"encoding/json"
	"slices"

	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/rules/stop"
	"github.com/cadre/cadre/internal/rules/team"
)

const (
	// maxReminders is how often a missing typed output is asked for.
	maxReminders = 2
	// maxContinuations is how often one answer may be asked to go on.
	maxContinuations = 3
)

// AnswerChecked has what may keep a model's last word from being its answer.
type AnswerChecked struct {
	// News is what a supervisor must first read of its agents. If it is set, the rest is not.
	News string
	// OpenCard words a card that crew has left open, or that a batch's item has not waited for.
	OpenCard string
	// Neglected has the run's documents, if none has been read and nobody else is left to read one.
	Neglected []string
	// Final is set if the answer is the one to judge, as no card is still out.
	Final bool
}

func (in AnswerChecked) apply(d *step) {
	var all team.Wait
	cut := d.Turn.Truncated && d.StructuredOutput == nil
	unread := slices.IndexFunc(d.View.Unread, func(p Passage) bool { return p.Input })
	outputMissing := d.Options.OutputRequired && d.Options.OutputSchema != nil && d.StructuredOutput == nil
	switch {
	case in.News != "":
		d.StructuredOutput = nil
		d.sendBack(in.News)
	case !all.Over(d.Threads) && d.Setup.Supervises:
		d.park(d.NextResult())
	case !all.Over(d.Threads):
		d.park(all)
	case len(d.Threads) > 0:
		d.collect(all, "", false)
	case in.OpenCard != "" && !d.Turn.CardReminded:
		if d.Turn.CardReminded = true; d.Options.BatchID != "" {
			d.StructuredOutput = nil // it was given without the card's result
		}
		d.sendBack(in.OpenCard)
	case len(in.Neglected) > 0 && d.Turn.SentBack:
		d.StructuredOutput = nil
		d.end(d.because(stop.DocumentsUnread, text.List(in.Neglected), d.AgentName))
	case len(in.Neglected) > 0:
		d.sendBackToRead(say("documents_unread", "documents", text.List(in.Neglected)))
	case unread >= 0 && !d.Turn.SentBack && !cut:
		d.sendBackToRead(say("partly_read", "message", d.View.Unread[unread].Message, "offset", d.View.Unread[unread].From))
	case outputMissing && d.Turn.Reminders < maxReminders:
		d.Turn.Reminders++
		d.sendBack(say("output_missing"))
	case outputMissing:
		d.fallShort(d.because(stop.OutputMissing, maxReminders))
	case cut && d.Turn.Silent:
		d.fallShort(d.because(stop.AnswerNotBegun))
	case cut && d.Turn.Continuations >= maxContinuations:
		d.fallShort(d.because(stop.AnswerCut, maxContinuations+1))
	case cut:
		d.Turn.Continuations++
		d.prompt(say("cut_answer"))
		d.work()
	default:
		if d.Outcome.Reopen(); d.Options.Goal.IsSet() && in.Final {
			d.beginRound()
		} else {
			d.end(d.answered())
		}
	}
}

// sendBack asks for a new answer. The model gets that one call even at its limit of steps.
func (d *step) sendBack(why string) {
	d.Turn.Continuations, d.Turn.Detour = 0, false
	d.prompt(why)
	d.work()
}

func (d *step) sendBackToRead(why string) {
	d.Turn.SentBack, d.Turn.Reminders, d.Turn.Constrained, d.StructuredOutput = true, 0, false, nil
	d.sendBack(why)
}

// answered is the stop of a session that has given its answer.
func (d *step) answered() stop.Stop {
	if unread := d.View.UnreadBytes(); unread > 0 {
		return d.because(stop.PartlyRead, unread)
	}
	return d.because(stop.Answered)
}

// Submitted is a call to submit_output whose arguments fit the schema.
type Submitted struct {
	CallID string
	Output json.RawMessage
}

func (in Submitted) apply(d *step) {
	d.StructuredOutput, d.Turn.Done = in.Output, true
	d.answer(in.CallID, Output{Value: json.RawMessage(`{"accepted":true}`)})
}
