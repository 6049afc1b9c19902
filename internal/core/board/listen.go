package board

import (
	"cmp"
	"slices"

	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/store"
)

// News is what a coordinator that waits with wake_on_board has not been told yet.
type News struct {
	// Unfinished counts the cards of its run, or its item, that others have yet to finish. A blocked
	// one is left out: it waits for one of these, or for the coordinator itself.
	Unfinished int
	cards      []card.Card
}

// Any reports whether a teammate has written to the board.
func (n News) Any() bool { return len(n.cards) > 0 }

// NewsFor returns what has happened on a session's board since it was last told.
func NewsFor(r *store.Reader, s *store.Session) (news News, err error) {
	item := s.Options.DocumentScope
	if item == "" {
		news.Unfinished, err = r.CountOpenCards(s.BoardID, s.RunID, s.ID)
	} else {
		news.Unfinished, err = r.CountOpenCardsOfItem(s.BoardID, item, s.ID)
	}
	if err != nil {
		return news, err
	}
	changed, err := r.ChangedCards(s.BoardID, item, s.BoardSeen, s.ID)
	// Each change goes to one recipient, and some have gone to another.
	news.cards = slices.DeleteFunc(changed, func(c card.Card) bool {
		if c.Open() || c.Unreported {
			return c.Recipient != "" && c.Recipient != s.ID
		}
		last, readErr := r.LastCardChange(c.ID)
		err = cmp.Or(err, readErr)
		return last.Op != opComment || last.Author == s.ID
	})
	return news, err
}

func listenerOf(s *store.Session, reading bool) card.Listener {
	return card.Listener{SessionID: s.ID, RunID: s.RunID, Item: s.Options.DocumentScope, Reading: reading}
}

// keepNewsForItem keeps the news of an item's cards from any digest, which could not answer for it.
// It is called before the item, or a thread of it, writes one.
func (b *locked) keepNewsForItem(s *store.Session) error {
	if s.Options.DocumentScope == "" || slices.ContainsFunc(b.Listeners, func(l card.Listener) bool { return l.SessionID == s.RootID }) {
		return nil
	}
	root, err := b.tx.PeekSession(s.RootID)
	if err == nil && root.Options.BatchID != "" && root.BoardID == b.ID {
		b.SetListener(listenerOf(root, true))
	}
	return err
}

// ItemReminder returns what to tell a batch's item that is ending its turn before it has heard of its cards, or "".
func ItemReminder(r *store.Reader, s *store.Session) (string, error) {
	news, err := NewsFor(r, s)
	if err != nil || news.Unfinished == 0 && !slices.ContainsFunc(news.cards, func(c card.Card) bool { return c.Unreported }) {
		return "", err
	}
	return say("item_reminder"), nil
}

// Listen has the board's next write wake a session, and give it the news in place of a digest.
func (m Manager) Listen(tx *store.Tx, s *store.Session) error {
	return m.edit(tx, s.BoardID, func(b *locked) error {
		b.SetListener(listenerOf(s, false))
		return nil
	})
}

// TakeNews ends a session's wait, and returns the news as the model reads it.
func (m Manager) TakeNews(tx *store.Tx, s *store.Session, news News) (cards []any, err error) {
	for _, c := range news.cards {
		told := summarise(c)
		if told.LastComment, err = lastComment(tx.Reader, c.ID); err != nil {
			return nil, err
		}
		cards = append(cards, told)
	}
	return cards, m.edit(tx, s.BoardID, func(b *locked) error {
		b.SetListener(listenerOf(s, true))
		s.BoardSeen = b.Seq
		untrusted := slices.ContainsFunc(news.cards, func(c card.Card) bool { return c.Untrusted })
		return cmp.Or(sessions.MarkUntrusted(tx, s.RunID, untrusted), b.tell(news.cards, s.ID))
	})
}

// wakeListeners wakes those whom a change to a card concerns.
func (b *locked) wakeListeners(before, c card.Card) error {
	for _, listener := range b.Listeners {
		if listener.Reading || listener.Item != c.Item && (before.ID == "" || listener.Item != before.Item) {
			continue
		}
		if err := b.wake(listener.SessionID, store.WakeNews, listener.RunID, b.tx.Now); err != nil {
			return err
		}
	}
	return nil
}
