package board

import (
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/store"
)

// maxLookedAt bounds the cards of a column that are read to see whether any is at work.
const maxLookedAt = 200

// IsFinalWord reports whether a session that ends its turn claims to have done
// its task. Crew does so by moving its card to done. A board's owner does not
// while its cards are out: the digest that follows them is judged instead. None answers for a batch's item.
func IsFinalWord(r *store.Reader, s *store.Session) (bool, error) {
	if s.Options.CardID != "" {
		note, err := SubmittedNote(r, s)
		return note != "", err
	}
	if s.BoardID == "" || s.Role != api.RoleCoordinator || s.Options.BatchID != "" {
		return true, nil
	}
	for _, status := range []api.CardStatus{api.CardDoing, api.CardTodo} {
		cards, err := r.Cards(store.CardFilter{RunID: s.RunID, Status: status}, store.Cursor{Limit: maxLookedAt})
		if err != nil || slices.ContainsFunc(cards, func(c card.Card) bool { return c.Assignee.ID != "" && c.Holder != s.ID }) {
			return false, err
		}
	}
	return true, nil
}

// SubmittedNote returns the note with which crew has asked for its card to be done, or "".
func SubmittedNote(r *store.Reader, s *store.Session) (string, error) {
	if s.Options.CardID == "" {
		return "", nil
	}
	c, err := r.Card(s.Options.CardID)
	if err != nil || !c.SubmittedBy(s.ID) {
		return "", err
	}
	return c.Note, nil
}

// outcomeOf returns a card's own outcome, which either a person or a model has written.
func outcomeOf(c card.Card) api.Outcome {
	if c.Goal.Asked != nil {
		return c.Goal.Asked.Outcome
	}
	return c.Goal.Stated
}

// VerdictOf returns the verdict on a card that is done, or blocked by an unmet outcome, and else nil.
func VerdictOf(c card.Card) *api.Verdict {
	if c.Verdict == nil && c.Status == api.CardDone {
		return &api.Verdict{Status: api.VerdictNotChecked}
	}
	return c.Verdict
}

// standing is a card's status, with the verdict if it has had one.
func standing(c card.Card) string {
	if c.Verdict == nil {
		return string(c.Status)
	}
	return string(c.Status) + ", " + c.Verdict.Label()
}
