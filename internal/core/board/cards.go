package board

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/store"
)

// findCard returns a card of one board.
func findCard(r *store.Reader, boardID, cardID string) (card.Card, error) {
	if cardID == "" {
		return card.Card{}, refusal.New(card.MissingCard, "This needs a card_id. board_read lists the cards.")
	}
	c, err := r.Card(cardID)
	if errors.Is(err, store.ErrNotFound) || err == nil && c.BoardID != boardID {
		err = refusal.New(card.UnknownCard, "This board has no card %q. Read the board for the ids of its cards.", text.Clip(cardID, 100))
	}
	return c, err
}

// facts says which of some blockers are open, and which were cancelled.
func (b *locked) facts(blockedBy []string) (card.Facts, error) {
	return factsOf(b.tx.Reader, b.ID, blockedBy)
}

func factsOf(r *store.Reader, boardID string, blockedBy []string) (card.Facts, error) {
	var facts card.Facts
	for _, blocker := range blockedBy {
		heading, err := r.CardHeading(blocker)
		if errors.Is(err, store.ErrNotFound) || err == nil && heading.BoardID != boardID {
			err = refusal.New(card.ValidationFailed, "blocked_by names %q, which is no card of this board. Create the blocker first, and use its id.", text.Clip(blocker, 100))
		}
		if err != nil {
			return facts, err
		}
		if heading.Status == api.CardCancelled {
			facts.CancelledBlockers = append(facts.CancelledBlockers, blocker)
		} else if heading.Status != api.CardDone {
			facts.OpenBlockers = append(facts.OpenBlockers, blocker)
		}
	}
	return facts, nil
}

// blockers returns ids without repeats, if a card may wait for them.
func (b *locked) blockers(cardID string, ids []string) ([]string, error) {
	if len(ids) > card.MaxBlockers {
		return nil, refusal.New(card.ValidationFailed, "blocked_by has %d cards. Keep at most %d.", len(ids), card.MaxBlockers)
	}
	distinct := []string{}
	for _, blocker := range ids {
		cycle, err := b.tx.WaitsFor(blocker, cardID)
		switch {
		case err != nil:
			return nil, err
		case cycle || blocker == cardID:
			return nil, refusal.New(card.ValidationFailed, "Card %s cannot wait for %s: that makes a cycle, in which it waits for itself.", cardID, blocker)
		case !slices.Contains(distinct, blocker):
			distinct = append(distinct, blocker)
		}
	}
	return distinct, nil
}

// keyPrefix keeps the keys that callers give apart from those made of a session and a title.
const keyPrefix = "key "

// draft returns the card that a request describes, not yet recorded, or else
// the card that was created under its key before.
func (b *locked) draft(by card.Actor, req api.CardCreate) (c card.Card, isNew bool, err error) {
	var key string
	switch {
	case len(req.Key) > card.MaxKeyBytes:
		return c, false, refusal.New(card.ValidationFailed, "The key is too long. Keep it to %d bytes.", card.MaxKeyBytes)
	case req.Key != "":
		inEval, err := b.tx.InEval(by.RunID)
		if err != nil {
			return c, false, err
		}
		key = keyPrefix + req.Key
		if inEval || by.Item != "" { // or an item, or a variant's digest, would be given the finished cards of another
			key = cmp.Or(by.Item, by.RunID) + " " + req.Key
		}
	case by.Member.ID != "":
		key = by.Author + " " + req.Title
	}
	if c, err = b.tx.CardByKey(b.ID, key); !errors.Is(err, store.ErrNotFound) {
		return c, false, err
	}
	c = card.Card{ID: id.Card.New(), BoardID: b.ID, Key: key, Title: req.Title, Body: req.Body, CreatedAt: b.tx.Now}
	if c.Assignee, err = b.memberIn(by.RunID, req.Assignee); err != nil {
		return c, false, err
	}
	if c.BlockedBy, err = b.blockers(c.ID, req.BlockedBy); err != nil {
		return c, false, err
	}
	facts, err := b.facts(c.BlockedBy)
	if err == nil {
		c, err = card.Create(c, by, facts)
	}
	return c, true, err
}

func checkComment(body string) error {
	if strings.TrimSpace(body) == "" {
		return refusal.New(card.ValidationFailed, "A comment needs a body.")
	}
	return card.CheckText("comment", body)
}

// View returns a board as the API shows it.
func View(b card.Board) api.Board {
	return api.Board{ID: b.ID, Object: "board", AgentID: b.AgentID, Cards: b.Counts, Paused: b.Paused(), Attention: b.Attention, CreatedAt: b.CreatedAt}
}

// ViewCard returns a card as the API shows it, without what it waits for.
func ViewCard(c card.Card) api.Card {
	view := api.Card{
		ID: c.ID, Object: "card", BoardID: c.BoardID, Title: c.Title, Body: c.Body, Note: c.Note, Status: c.Status,
		Assignee: orNull(c.Assignee.Name), BlockedBy: append([]string{}, c.BlockedBy...), WokenSessionID: orNull(c.Woken),
		ReportedStatus: orNull(c.ReportedStatus), WakeCount: c.WakeCount, RunID: orNull(c.RunID), CreatedAt: c.CreatedAt, UpdatedAt: c.UpdatedAt,
		Outcome: outcomeOf(c), Verdict: VerdictOf(c), Version: c.Version(), Branch: c.Branch, PullRequest: c.PullRequest, Untrusted: c.Untrusted, RunBudgetMicroUSD: c.RunBudget,
	}
	if key, given := strings.CutPrefix(c.Key, keyPrefix); given {
		view.Key = key
	}
	return view
}

// reload describes a card after an edit, which may have gone on to start it.
func reload(r *store.Reader, cardID string, editErr error) (api.Card, error) {
	if editErr != nil {
		return api.Card{}, editErr
	}
	c, err := r.Card(cardID)
	if err != nil {
		return api.Card{}, err
	}
	return Describe(r, c)
}
