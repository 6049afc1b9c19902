package board

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/store"
)

const maxLastWordsBytes = 4000

// Fire carries out a board's wake, if it is still set and due: a sweep, and on
// a tick also a digest.
func (m Manager) Fire(tx *store.Tx, wake store.Wake) error {
	err := m.edit(tx, wake.Subject, func(b *locked) error {
		if due, err := tx.TakeWake(wake); err != nil || !due {
			return err
		}
		return b.sweep(wake.Kind == store.WakeTick)
	})
	if err != nil {
		return err
	}
	return tx.LinkBoardRuns(wake.Subject)
}

// sweep updates the board for the sessions that have ended since the last sweep.
func (b *locked) sweep(tick bool) error {
	passes := []func() error{b.dropListeners, b.reclaimCards, b.closeDigest, b.closeReports}
	if tick {
		passes = append(passes, b.startDigest)
	}
	for _, pass := range append(passes, b.scheduleLeftovers) {
		if err := pass(); err != nil {
			return err
		}
	}
	return nil
}

func (b *locked) dropListeners() (err error) {
	b.Listeners = slices.DeleteFunc(b.Listeners, func(listener card.Listener) bool {
		s, readErr := b.tx.Session(listener.SessionID)
		err = cmp.Or(err, readErr)
		return s.Ended() || listener.Reading && !s.AtWork() && s.Options.BatchID == ""
	})
	return err
}

// reclaimCards parks each open card whose holder has ended, unless that submitted it and ended well.
func (b *locked) reclaimCards() error {
	cards, err := b.tx.HeldCards(b.ID)
	if err != nil {
		return err
	}
	for _, c := range cards {
		holder, err := b.tx.Session(c.Holder)
		switch {
		case err != nil || !holder.Ended():
		case c.SubmittedBy(holder.ID) && holder.StopReason == api.StopEndTurn && (holder.Outcome.Verdict != nil || !holder.Options.Goal.IsSet()):
			err = b.record(c, card.Pass(c, holder.Outcome.Verdict.Brief()), card.System, opUpdate)
		case c.Open():
			err = b.parkAbandoned(c, holder)
		default:
			released := c
			released.Holder = ""
			err = b.tx.SaveCard(&c, &released)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *locked) parkAbandoned(c card.Card, holder *store.Session) error {
	lastWords, err := b.tx.LastReply(holder)
	if err != nil {
		return err
	}
	why := fmt.Sprintf("%s (%s) ended its turn without finishing this card.", holder.AgentName, holder.ID)
	if holder.StopReason != api.StopEndTurn {
		why = fmt.Sprintf("%s (%s) stopped on %s before it finished this card: %s", holder.AgentName, holder.ID, holder.StopReason, holder.Error)
	}
	if lastWords = cmp.Or(holder.Turn.Partial, lastWords); lastWords != "" {
		why += "\nIts last words: " + text.CutMiddle(lastWords, maxLastWordsBytes)
	}
	if holder.StopReason == api.StopOutcomeUnmet && holder.Options.CardID == c.ID {
		return b.parkWith(c, why, holder.Outcome.Verdict.Brief())
	}
	return b.park(c, why)
}
