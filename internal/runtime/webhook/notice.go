package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/board"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/store"
)

const (
	maxTextBytes = 16 << 10
	maxArgsBytes = 128 << 10
	// maxLooked bounds the rows that are read to word one event.
	maxLooked = 100
)

// noticer finds what to report of one transaction. It reads the rows as they are at its end.
type noticer struct {
	*store.Tx
	effects *store.Effects
	found   []news
}

func notice(tx *store.Tx, effects *store.Effects) ([]news, error) {
	n := &noticer{Tx: tx, effects: effects}
	runs := slices.Concat(effects.Runs, effects.Released)
	for _, event := range effects.Events {
		if event.Type == api.EventSessionIdle {
			runs = append(runs, event.RunID)
		}
		if err := n.event(event); err != nil {
			return nil, err
		}
	}
	for _, cardID := range distinct(effects.Moved) {
		if err := n.card(cardID); err != nil {
			return nil, err
		}
	}
	for _, runID := range distinct(runs) {
		if err := n.run(runID); err != nil {
			return nil, err
		}
	}
	return n.found, nil
}

// mayHaveNews reports whether notice has anything to look at.
func mayHaveNews(effects *store.Effects) bool {
	return len(effects.Events)+len(effects.Runs)+len(effects.Moved)+len(effects.Released) > 0
}

func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

func (n *noticer) event(event store.TreeEvent) error {
	var callID string
	switch data := event.Decoded.(type) {
	case api.ToolConfirm:
		callID = data.ToolCallID
	case api.ToolRequested:
		callID = data.ToolCallID
	case api.SessionIdle:
		if data.StopReason != api.StopAwaitingInput {
			return nil
		}
	case api.BudgetExceeded:
	default:
		return nil
	}
	s, err := n.Session(event.SessionID)
	if err != nil {
		return err
	}
	found := news{kind: api.WebhookPersonNeeded, occurrence: event.ID, data: api.WebhookData{
		AgentName: s.AgentName, RunID: s.RunID, SessionID: s.ID, StopReason: s.StopReason, Message: s.Error,
	}}
	switch event.Type {
	case api.EventToolRequested:
		found.kind = api.WebhookToolRequested
		fallthrough
	case api.EventToolConfirm:
		actions := s.Actions()
		i := slices.IndexFunc(actions, func(action api.PendingAction) bool { return action.ToolCallID == callID })
		if i < 0 {
			return nil
		}
		if len(actions[i].Args) > maxArgsBytes {
			actions[i].Args = json.RawMessage("null")
		}
		found.data.Action, found.data.StopReason, found.data.Message = &actions[i], "", ""
	case api.EventBudgetExceeded:
		if told, err := n.toldOfCap(s); told || err != nil {
			return err
		}
		found.kind, found.data.Cap = api.WebhookBudgetHit, s.StopParam
	}
	n.found = append(n.found, found)
	return nil
}

// toldOfCap reports whether this cap has already been reported for the session's run, so that a hundred
// threads that stop at one cap make one event.
func (n *noticer) toldOfCap(s *store.Session) (bool, error) {
	if slices.ContainsFunc(n.found, func(f news) bool {
		return f.kind == api.WebhookBudgetHit && f.data.RunID == s.RunID && f.data.Cap == s.StopParam
	}) {
		return true, nil
	}
	if err := n.LockRunEnd(s.RunID); err != nil { // or two trees that stop together would each report it
		return false, err
	}
	paused, err := n.ShortOfBudget(s.RunID, maxLooked)
	return slices.ContainsFunc(paused, func(other store.Session) bool {
		return other.StopParam == s.StopParam && !slices.ContainsFunc(n.effects.Events, func(event store.TreeEvent) bool {
			return event.Type == api.EventBudgetExceeded && event.SessionID == other.ID
		})
	}), err
}

// card reports a card that is now done, or is blocked for another reason than its blocked_by.
func (n *noticer) card(cardID string) error {
	c, err := n.Card(cardID)
	if err != nil || c.Open() || c.AwaitsMerge || c.Status == api.CardCancelled {
		return err
	}
	found := news{kind: api.WebhookCardDone, occurrence: id.Event.New(), data: api.WebhookData{
		AgentName: c.Assignee.Name, RunID: c.RunID, SessionID: c.Woken, Verdict: board.VerdictOf(c),
		Card: &api.WebhookCard{ID: c.ID, BoardID: c.BoardID, Title: c.Title, Note: text.CutMiddle(c.Note, maxTextBytes)},
	}}
	if c.Status == api.CardBlocked {
		if planned, err := n.waitsForCards(c.BlockedBy); planned || err != nil {
			return err
		}
		comments, err := n.Comments(c.ID, store.Cursor{Limit: 1}, false)
		if err != nil {
			return err
		}
		// A comment by an API key is a person's answer to an earlier block, so it is not the reason for this one.
		if found.kind = api.WebhookCardBlocked; len(comments) > 0 && !id.Key.Names(comments[0].Author) {
			found.data.Message = text.CutMiddle(comments[0].Body, maxTextBytes)
		}
	}
	n.found = append(n.found, found)
	return nil
}

func (n *noticer) waitsForCards(blockers []string) (bool, error) {
	for _, blocker := range blockers {
		if heading, err := n.CardHeading(blocker); err != nil || !card.IsClosed(heading.Status) {
			return true, err
		}
	}
	return false, nil
}

// goesOnInOwnTree spares most steps the lock on their run's end.
func (n *noticer) goesOnInOwnTree(runID string) (bool, error) {
	i := slices.IndexFunc(n.effects.Events, func(event store.TreeEvent) bool { return event.RunID == runID })
	if i < 0 {
		return false, nil
	}
	root, err := n.Session(n.effects.Events[i].RootID)
	return err == nil && !root.Ended(), err
}

// run reports a run that has finished, or that can go on only with a person's help.
func (n *noticer) run(runID string) error {
	if !id.Run.Names(runID) {
		return nil
	}
	if goesOn, err := n.goesOnInOwnTree(runID); goesOn || err != nil {
		return err
	}
	if err := n.LockRunEnd(runID); err != nil {
		return err
	}
	if live, err := n.RunLive(runID); live || err != nil {
		return err
	}
	run, err := n.Run(runID)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	view, err := sessions.ViewRun(n.Reader, run)
	if err != nil || !view.Quiet {
		return err
	}
	// A run can finish again after a message or an unblocked card, but not by a charge that is corrected late.
	mark, ended, err := n.RunEnd(runID)
	if err != nil || n.Now.Sub(ended) >= retention { // its delivery may have been pruned, so it would be reported twice
		return err
	}
	found := news{kind: api.WebhookRunFinished, occurrence: fmt.Sprint(runID, " ", mark), at: ended}
	if view.Batch != nil {
		return n.batch(found, view)
	}
	sessions, err := n.RunSessions(runID)
	if err != nil || len(sessions) == 0 {
		return err
	}
	speaker := &sessions[0]
	for i, s := range sessions {
		if s.Options.Digest && !s.EndedAt.Before(speaker.EndedAt) {
			speaker = &sessions[i]
		}
	}
	found.data = api.WebhookData{
		AgentName: sessions[0].AgentName, RunID: runID, SessionID: run.SessionID,
		StopReason: view.StopReason, Message: cmp.Or(view.Error, strings.Join(view.Warnings, "\n")), ConsumedMicroUSD: &view.ConsumedMicroUSD,
		Verdict: view.Verdict.Brief(),
	}
	if view.StopReason == api.StopAwaitingInput {
		found.kind = api.WebhookPersonNeeded
	} else if err := n.addResult(&found.data, speaker); err != nil {
		return err
	}
	n.found = append(n.found, found)
	return nil
}

func (n *noticer) addResult(data *api.WebhookData, speaker *store.Session) error {
	result, err := n.LastReply(speaker)
	if err != nil {
		return err
	}
	if speaker.StructuredOutput != nil {
		result = string(speaker.StructuredOutput)
	}
	blocked, err := n.Cards(store.CardFilter{RunID: data.RunID, Status: api.CardBlocked}, store.Cursor{Limit: maxLooked})
	blocked = slices.DeleteFunc(blocked, func(c card.Card) bool { return c.AwaitsMerge })
	data.Result, data.BlockedCards = text.CutMiddle(result, maxTextBytes), len(blocked)
	return err
}
