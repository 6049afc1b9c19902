// Package board carries out the rules of package card.
//
// Nothing here reacts to an event. Each write, and each sweep, reads what state
// the cards and their sessions are in and does what that calls for, so a crash
// at any point loses nothing and a repeat doubles nothing. A quiet board has no
// wake, and costs nothing.
package board

import (
	"cmp"
	"slices"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/store"
)

// Manager changes boards.
type Manager struct {
	// Tick is how long news gathers before a digest reports it.
	Tick time.Duration
}

// The operations of a card's history.
const (
	opCreate  = "create"
	opUpdate  = "update"
	opAssign  = "assign"
	opComment = "comment"
	opEdit    = "edit"
	opWake    = "wake"
	opPark    = "park"
	opUnblock = "unblock"
)

// locked is a board inside a transaction.
type locked struct {
	card.Board
	tx    *store.Tx
	owner store.Agent
	tick  time.Duration
}

// edit locks a board, applies a change, and starts the cards that are due after it.
func (m Manager) edit(tx *store.Tx, boardID string, change func(*locked) error) (err error) {
	b := &locked{tx: tx, tick: m.Tick}
	if b.Board, err = tx.LockBoard(boardID); err != nil {
		return err
	}
	if b.owner, err = tx.Agent(b.AgentID); err != nil {
		return err
	}
	if err := change(b); err != nil {
		return err
	}
	if err := b.startDueCards(); err != nil {
		return err
	}
	return tx.UpdateBoard(&b.Board)
}

// record stores a change to a card with all that follows from it. before is the
// zero card for a new one.
func (b *locked) record(before, c card.Card, by card.Actor, op string) error {
	c.UpdatedAt = b.tx.Now
	b.Count(before.Status, -1)
	b.Count(c.Status, 1)
	b.Seq++
	if op != opCreate && op != opComment && op != opWake {
		c.Changes++
	}
	c.Untrusted = c.Untrusted || by.Untrusted
	c.Requested = c.Requested || by.Requester && op != opComment
	if c.Unreported && c.Recipient == "" {
		c.Recipient = b.Listener(c)
	}
	change := api.CardChange{Seq: b.Seq, CardID: c.ID, Author: by.Author, Op: op, Status: c.Status, Assignee: orNull(c.Assignee.Name), CreatedAt: b.tx.Now}
	if err := b.tx.SaveCard(&before, &c); err != nil {
		return err
	}
	if err := b.tx.InsertCardChange(b.ID, change); err != nil {
		return err
	}
	if c.Unreported && c.Recipient == "" {
		if err := b.scheduleDigest(c.RunID); err != nil {
			return err
		}
	}
	if op != opWake {
		if err := b.wakeListeners(before, c); err != nil {
			return err
		}
	}
	// Crew that has lost its card to anything but a claim must stop spending on it.
	taken := op != opUpdate && op != opPark || c.Status == api.CardCancelled
	if crew := before.Holder; crew != "" && crew == before.Woken && before.Open() && taken && slices.Contains(c.Dispossessed, crew) {
		if err := b.wake(crew, store.WakeCancel, before.RunID, b.tx.Now); err != nil {
			return err
		}
	}
	switch {
	case before.ID == "" || before.Status == c.Status:
	case c.Status == api.CardCancelled:
		return b.strandDependents(c)
	case before.Closed() || c.Closed():
		return b.updateDependents(c)
	}
	return nil
}

// strandDependents tells the cards that waited for a cancelled one. Those that
// have not begun stay blocked, until their owner or a person decides about them.
func (b *locked) strandDependents(cancelled card.Card) error {
	by := card.System
	by.Untrusted = cancelled.Untrusted // the comment quotes it
	dependents, err := b.tx.Dependents(cancelled.ID)
	for _, dependent := range dependents {
		if err != nil || dependent.Closed() {
			continue
		}
		_, err = b.comment(dependent, by, say("blocker_cancelled", "card", cancelled.ID, "title", cancelled.Title, "note", text.Line(cancelled.Note, 500)))
		if after, stranded := card.Strand(dependent); stranded && err == nil {
			err = b.record(dependent, after, by, opPark)
		}
	}
	return err
}

// updateDependents follows a card that has been done or reopened.
func (b *locked) updateDependents(blocker card.Card) error {
	dependents, err := b.tx.Dependents(blocker.ID)
	if err != nil {
		return err
	}
	for _, dependent := range dependents {
		facts, err := b.facts(dependent.BlockedBy)
		if err != nil {
			return err
		}
		after, moved := card.Release(dependent, facts)
		op := opUnblock
		if blocker.Status != api.CardDone {
			after, moved = card.Reblock(dependent)
			op = opUpdate
		}
		if moved {
			if err := b.record(dependent, after, card.System, op); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *locked) comment(c card.Card, by card.Actor, body string) (api.Comment, error) {
	comment := api.Comment{ID: id.Comment.New(), CardID: c.ID, Author: by.Author, Body: body, CreatedAt: b.tx.Now}
	if err := b.tx.InsertComment(&comment); err != nil {
		return comment, err
	}
	return comment, b.record(c, c, by, opComment)
}

// park blocks a card, with a comment that says why.
func (b *locked) park(c card.Card, why string) error { return b.parkWith(c, why, nil) }

func (b *locked) parkWith(c card.Card, why string, verdict *api.Verdict) error {
	if _, err := b.comment(c, card.System, why); err != nil {
		return err
	}
	parked := card.Park(c)
	parked.Verdict = verdict
	return b.record(c, parked, card.System, opPark)
}

// wake schedules a wake. Without a run, the board's id stands in for one.
func (b *locked) wake(subject string, kind store.WakeKind, runID string, at time.Time) error {
	return b.tx.ScheduleWake(store.Wake{Subject: subject, Kind: kind, RunID: cmp.Or(runID, b.ID), At: at})
}

func orNull[T ~string](text T) *string {
	if text == "" {
		return nil
	}
	return new(string(text))
}
