package board

import (
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/card"
	"github.com/cadre/cadre/internal/store"
)

// News is what a coordinator that waits with wake_on_board has yet to hear.
type News struct {
	// Unfinished counts its run's cards that are not done.
	Unfinished int
	cards      []card.Card
}

// Any reports whether a teammate has written to the board.
func (n News) Any() bool { return len(n.cards) > 0 }

// NewsFor returns what has happened on a session's board since it last heard.
func NewsFor(r *store.Reader, s *store.Session) (news News, err error) {
	if news.Unfinished, err = r.CountUnfinishedCards(s.BoardID, s.RunID); err != nil {
		return news, err
	}
	changed, err := r.ChangedCards(s.BoardID, s.BoardSeen, s.ID)
	// Each change goes to one recipient, and some have gone to another.
	news.cards = slices.DeleteFunc(changed, func(c card.Card) bool {
		return c.Unreported && c.Recipient != "" && c.Recipient != s.ID || c.Status == api.CardDone && !c.Unreported
	})
	return news, err
}

// Listen has the board's next write wake a session, and give it the news in place of a digest.
func (k Keeper) Listen(tx *store.Tx, s *store.Session) error {
	return k.edit(tx, s.BoardID, func(b *locked) error {
		if listener := (card.Listener{SessionID: s.ID, RunID: s.RunID}); !slices.Contains(b.Listeners, listener) {
			b.Listeners = append(b.Listeners, listener)
		}
		return nil
	})
}

// Hear ends a session's listening, and returns the news as the model reads it.
func (k Keeper) Hear(tx *store.Tx, s *store.Session, news News) (cards []any, err error) {
	for _, c := range news.cards {
		told := summarise(c)
		if told.LastComment, err = lastComment(tx.Reader, c.ID); err != nil {
			return nil, err
		}
		cards = append(cards, told)
	}
	return cards, k.edit(tx, s.BoardID, func(b *locked) error {
		b.Listeners = slices.DeleteFunc(b.Listeners, func(listener card.Listener) bool { return listener.SessionID == s.ID })
		s.BoardSeen = b.Seq
		return b.tell(news.cards, s.ID)
	})
}

func (b *locked) wakeListeners() error {
	for _, listener := range b.Listeners {
		if err := b.wake(listener.SessionID, store.WakeNews, listener.RunID, b.tx.Now); err != nil {
			return err
		}
	}
	return nil
}
