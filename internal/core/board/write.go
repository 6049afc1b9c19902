package board

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/core/document"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/rules/outcome"
	"github.com/cadre/cadre/internal/store"
)

// Write is an agent's change: the arguments of board_write.
type Write struct {
	Op        string         `json:"op"`
	CardID    string         `json:"card_id"`
	Key       string         `json:"key"`
	Title     string         `json:"title"`
	Body      string         `json:"body"`
	Status    api.CardStatus `json:"status"`
	Assignee  string         `json:"assignee"`
	BlockedBy []string       `json:"blocked_by"`
	Files     []string       `json:"files"`
	// HasAssignee tells a null assignee, which unassigns, from none at all.
	HasAssignee bool `json:"-"`
	// Row is that of a batch's item, if its files named it. It is added to a new card's body.
	Row string `json:"-"`
	// Outcome has passed the rules for what a model may ask.
	Outcome *outcome.Asked `json:"-"`
}

// Written is the result of a Write.
type Written struct {
	Card    api.Card `json:"card"`
	Created *bool    `json:"created,omitempty"`
	Message string   `json:"message,omitempty"`
}

// Write applies a seated session's change. With a *refusal.Refusal it has written nothing.
func (m Manager) Write(tx *store.Tx, s *store.Session, w Write) (written Written, err error) {
	err = m.edit(tx, s.BoardID, func(b *locked) error {
		owner, err := b.ownerIn(s.RunID)
		if err != nil {
			return err
		}
		by, err := actorOf(tx.Reader, owner, s)
		if err != nil {
			return err
		}
		if err := b.keepNewsForItem(s); err != nil {
			return err
		}
		if w.Op == opUpdate && w.Status == api.CardDone && w.CardID == s.Options.CardID && s.HasInput() {
			return refusal.New(card.Changed, "A message came while you worked, and follows this result. Act on it, and then move the card to done.")
		}
		if w.Op != opCreate && w.Outcome != nil {
			return refusal.New(card.UnsupportedUpdate, "A card's outcome is set when it is created. Call again without it.")
		} else if w.Op != opCreate {
			return b.change(by, w)
		}
		if w.Row != "" && card.CheckText("body", w.Body+w.Row) != nil {
			return refusal.New(card.ValidationFailed, "With the item, the body has over %d characters. Copy only the part that is needed, or use send_to_agent.", card.MaxTextChars)
		}
		c, isNew, err := b.draft(by, api.CardCreate{Key: w.Key, Title: w.Title, Body: w.Body + w.Row, Assignee: w.Assignee, BlockedBy: w.BlockedBy})
		if w.CardID, written.Created = c.ID, &isNew; err != nil || !isNew {
			return err
		}
		if c.Files, err = document.Known(tx.Reader, s.DocumentScope(), w.Files); err != nil {
			return err
		}
		c.Goal.Asked = w.Outcome
		return b.record(card.Card{}, c, by, opCreate)
	})
	if written.Card, err = reload(tx.Reader, w.CardID, err); err == nil {
		err = sessions.MarkUntrusted(tx, s.RunID, written.Card.Untrusted) // the result shows the card
	}
	if err == nil && w.Op == opUpdate && w.Status == api.CardDone && written.Card.Status != api.CardDone {
		written.Message = say("submitted", "judged", s.Options.Goal.IsSet())
	}
	return written, err
}

func (b *locked) change(by card.Actor, w Write) error {
	c, err := findCard(b.tx.Reader, b.ID, w.CardID)
	if err != nil {
		return err
	}
	if w.Op == opComment {
		if err = checkComment(w.Body); err == nil {
			_, err = b.comment(c, by, w.Body)
		}
		return err
	}
	if w.Title != "" && w.Title != c.Title || len(w.BlockedBy) > 0 && !slices.Equal(w.BlockedBy, c.BlockedBy) {
		return refusal.New(card.UnsupportedUpdate, "A card's title and blocked_by are set when it is created. Call again without them.")
	}
	facts, err := b.facts(c.BlockedBy)
	if err != nil {
		return err
	}
	move := b.update
	if w.Op == opAssign {
		move = b.assign
	}
	after, err := move(c, by, w, facts)
	if err != nil || reflect.DeepEqual(after, c) {
		return err
	}
	return b.record(c, after, by, w.Op)
}

func (b *locked) update(c card.Card, by card.Actor, w Write, facts card.Facts) (card.Card, error) {
	if w.Assignee != "" && w.Assignee != c.Assignee.Name && w.Assignee != by.Member.Name {
		return c, refusal.New(card.UnsupportedUpdate, "update does not change the assignee. Use assign for that.")
	}
	doing, doingErr := b.tx.Cards(store.CardFilter{BoardID: b.ID, Status: api.CardDoing, AssigneeID: by.Member.ID}, store.Cursor{Limit: maxLookedAt})
	self, err := b.seated(by.RunID, by.Member.ID)
	if err := cmp.Or(doingErr, err); err != nil {
		return c, err
	}
	// A session does one card at a time, and its agent as many as its concurrency. Crew can always claim its own.
	doing = slices.DeleteFunc(doing, func(other card.Card) bool { return other.ID == c.ID })
	if own := slices.IndexFunc(doing, func(other card.Card) bool { return other.Holder == by.Author }); own >= 0 {
		facts.Doing = doing[own].ID
	} else if len(doing) >= max(self.Concurrency, 1) && c.Holder != by.Author {
		facts.Doing = doing[0].ID
	}
	return card.Update(c, by, w.Status, w.Body, facts)
}

func (b *locked) assign(c card.Card, by card.Actor, w Write, facts card.Facts) (card.Card, error) {
	if !w.HasAssignee {
		return c, refusal.New(card.MissingAssignee, "assign needs an assignee: a name, or null for nobody.")
	}
	assignee, err := b.memberIn(by.RunID, w.Assignee)
	if err != nil {
		return c, err
	}
	return card.Assign(c, by, assignee, facts)
}
