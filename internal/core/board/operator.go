package board

import (
	"errors"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/rules/outcome"
	"github.com/cadre/cadre/internal/store"
)

// Operator is a person or a trigger at a board. Its errors are the API's.
type Operator struct {
	Manager Manager
	Tx      *store.Tx
	BoardID string
	// KeyID is the author of its changes.
	KeyID string
	// Untrusted is set if its text comes from outside.
	Untrusted bool
}

func (o Operator) edit(change func(*locked, card.Actor) error) error {
	return asFault(o.Manager.edit(o.Tx, o.BoardID, func(b *locked) error {
		if err := b.personSpoke(""); err != nil {
			return err
		}
		return change(b, card.Actor{Author: o.KeyID, Requester: true, Untrusted: o.Untrusted})
	}))
}

func asFault(err error) error {
	refused, ok := errors.AsType[*refusal.Refusal](err)
	if !ok {
		return err
	}
	code := api.CodeValidationFailed
	if refused.Code == card.UnknownCard {
		code = api.CodeNotFound
	}
	params := map[refusal.Code]string{card.UnknownMember: "assignee", card.MissingTitle: "title", card.MissingNote: "note"}
	return &api.Error{Code: code, Param: params[refused.Code], Message: refused.Message}
}

// FindCard returns a card of one board to the API.
func FindCard(r *store.Reader, boardID, cardID string) (card.Card, error) {
	c, err := findCard(r, boardID, cardID)
	return c, asFault(err)
}

// Create adds a card, or returns the one that has its key.
func (o Operator) Create(req api.CardCreate) (api.Card, error) {
	c, _, err := o.Add(req)
	return c, err
}

// Add is Create, and also reports whether the card is new.
func (o Operator) Add(req api.CardCreate) (view api.Card, created bool, err error) {
	if len(req.Key) > card.MaxKeyBytes {
		return view, false, fault.Invalid("key", "is too long; keep it to %d bytes", card.MaxKeyBytes)
	}
	if err := agent.CheckAmount("run_budget_micro_usd", req.RunBudgetMicroUSD); err != nil {
		return view, false, err
	}
	var cardID string
	err = o.edit(func(b *locked, by card.Actor) error {
		c, isNew, err := b.draft(by, req)
		if cardID, created = c.ID, isNew; err != nil || !isNew {
			return err
		}
		c.Goal.Stated, c.RunBudget = req.Outcome, req.RunBudgetMicroUSD
		edit := card.Edit{Note: &req.Note}
		if req.Status != "" && req.Status != api.CardTodo { // with open blockers, todo is blocked
			edit.Status = &req.Status
		}
		if c, err = card.Override(c, by, edit, card.Facts{}); err != nil {
			return err
		}
		return b.record(card.Card{}, c, by, opCreate)
	})
	view, err = reload(o.Tx.Reader, cardID, err)
	return view, created, err
}

// editCard changes one card, and returns it.
func (o Operator) editCard(cardID string, change func(*locked, card.Actor, card.Card) error) (api.Card, error) {
	return reload(o.Tx.Reader, cardID, o.edit(func(b *locked, by card.Actor) error {
		c, err := findCard(b.tx.Reader, b.ID, cardID)
		if err != nil {
			return err
		}
		return change(b, by, c)
	}))
}

// Update overrides a card. A new title or body reaches the session that is at work on it.
func (o Operator) Update(cardID string, req api.CardUpdate) (api.Card, error) {
	return o.editCard(cardID, func(b *locked, by card.Actor, c card.Card) error {
		if expected := req.ExpectedVersion; expected != nil && *expected != c.Version() {
			return fault.Field(api.CodeVersionConflict, "expected_version", "is %d, but the card is at version %d; read it again, then repeat the change", *expected, c.Version())
		}
		edit, facts, err := b.resolve(c, req)
		if err != nil {
			return err
		}
		after, err := card.Override(c, by, edit, facts)
		if err != nil {
			return err
		}
		if req.Outcome != nil && after.Open() && after.Holder != "" {
			return fault.Field(api.CodeStateConflict, "outcome", "cannot change while %s is at work on the card; move the card to todo or blocked in the same request", after.Holder)
		} else if req.Outcome != nil {
			after.Goal, after.Origin = outcome.Goal{Stated: *req.Outcome}, ""
		}
		// A person can revive a card whose run can start nothing more.
		if why, err := b.runRefusal(after.RunID); err != nil {
			return err
		} else if why != "" && after.Holder == "" {
			after.LeaveRun()
		}
		if after.Title != c.Title || after.Body != c.Body {
			if _, err := b.tellHolder(after, by, say("edited", "card", after)); err != nil {
				return err
			}
		}
		return b.record(c, after, by, opEdit)
	})
}

// Reopen adds a comment that must be acted on. The card's crew gets it if that is
// at work. Otherwise the card returns to todo, and its next crew starts a new run.
func (o Operator) Reopen(cardID, comment string) (api.Card, error) {
	return o.editCard(cardID, func(b *locked, by card.Actor, c card.Card) error {
		if _, told, err := b.remark(c, by, comment); told || err != nil {
			return err
		}
		return b.record(c, card.Reopen(c, by), by, opEdit)
	})
}

func (b *locked) resolve(c card.Card, req api.CardUpdate) (edit card.Edit, facts card.Facts, err error) {
	edit = card.Edit{Title: req.Title, Body: req.Body, Note: req.Note, Status: req.Status}
	if req.Assignee != nil {
		edit.Assignee = new(card.Member)
		if *edit.Assignee, err = member(b.tx.Reader, b.owner, *req.Assignee); err != nil {
			return edit, facts, err
		}
	}
	if req.BlockedBy != nil {
		if edit.BlockedBy, err = b.blockers(c.ID, req.BlockedBy); err != nil {
			return edit, facts, err
		}
		c.BlockedBy = edit.BlockedBy
	}
	facts, err = b.facts(c.BlockedBy)
	return edit, facts, err
}

// Comment adds a comment, which also reaches the session that is at work on the card.
func (o Operator) Comment(cardID, body string) (comment api.Comment, err error) {
	_, err = o.editCard(cardID, func(b *locked, by card.Actor, c card.Card) (err error) {
		comment, _, err = b.remark(c, by, body)
		return err
	})
	return comment, err
}

func (b *locked) remark(c card.Card, by card.Actor, body string) (comment api.Comment, told bool, err error) {
	if err = checkComment(body); err == nil {
		comment, err = b.comment(c, by, body)
	}
	if err == nil {
		told, err = b.tellHolder(c, by, say("commented", "card", c.ID, "comment", body, "untrusted", by.Untrusted))
	}
	return comment, told, err
}

// PersonSpoke notes that a person has spoken to a session, in case its agent owns a board.
func (m Manager) PersonSpoke(tx *store.Tx, s *store.Session) error {
	b, err := tx.BoardOf(s.AgentID)
	if errors.Is(err, store.ErrNotFound) || err == nil && b.Streak == 0 && b.Failures == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	return m.edit(tx, b.ID, func(b *locked) error { return b.personSpoke(s.RunID) })
}

// personSpoke restarts a board that had stopped until a person looked at it.
func (b *locked) personSpoke(runID string) error {
	stopped := b.Attention != ""
	if b.PersonSpoke(); !stopped {
		return nil
	}
	return b.wake(b.ID, store.WakeSweep, runID, b.tx.Now)
}
