package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/money"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/stop"
	"github.com/cadre/cadre/internal/store"
)

// A digest gives each note whole. The cards past either limit go in the next one.
const (
	digestBytes    = 128 << 10
	maxDigestCards = 128
)

// scheduleDigest sets the tick that will report a run's news. Each run has a tick
// of its own, so that it is not quiet until then, but all are for the same time.
func (b *locked) scheduleDigest(runID string) error {
	if b.Keeps(runID) || !b.MayDigest() {
		return nil
	}
	if owner, err := b.ownerIn(runID); err != nil || !keepsBoard(owner) {
		return err
	}
	if why, err := b.runRefusal(runID); err != nil || why != "" {
		return err // the news is kept for a digest that another run pays for
	}
	if b.DigestAt.IsZero() {
		b.DigestAt = b.tx.Now.Add(b.tick)
	}
	return b.wake(b.ID, store.WakeTick, runID, b.DigestAt)
}

// closeDigest follows the digest session's end, or notes that it waits for a person.
func (b *locked) closeDigest() error {
	if b.Digest == "" {
		return nil
	}
	digest, err := b.tx.Session(b.Digest)
	switch {
	case err != nil:
		return err
	case digest.AtWork() || digest.StopReason == api.StopAwaitingDelegation || digest.StopReason == api.StopAwaitingToolResult:
		b.Attention = ""
		return nil
	case !digest.Ended():
		b.Attention = fmt.Sprintf("The board's digest, %s, has stopped on %s, and later news waits behind it. %s", digest.ID, digest.StopReason, digest.Error)
		return b.replaceDigest(digest)
	}
	failure := ""
	if !digest.Answered() {
		failure = cmp.Or(digest.Error, string(digest.StopReason))
	}
	if !b.EndDigest(failure) {
		return nil
	}
	// The comment is for people who watch a card and not the board.
	news, err := b.tx.UnreportedCards(b.ID)
	if err == nil && len(news) > 0 {
		_, err = b.comment(news[0], card.System, b.Attention)
	}
	return err
}

// replaceDigest cancels a digest that has stopped at its run's cap, once there is later
// news of a run that can pay. The next digest then has both, and the board goes on.
func (b *locked) replaceDigest(digest *store.Session) error {
	if digest.StopParam != stop.RunCap.Setting {
		return nil
	}
	runIDs, err := b.tx.RunsAwaitingTick(b.ID)
	for i := 0; i < len(runIDs) && err == nil; i++ {
		var room int64
		if room, err = b.roomIn(runIDs[i]); runIDs[i] != digest.RunID && room >= *b.owner.Spec.Budget.MaxTaskMicroUSD {
			return b.wake(digest.ID, store.WakeCancel, digest.RunID, b.tx.Now)
		}
	}
	return err
}

// closeReports marks as reported the news whose recipient has ended its turn
// well, and offers the rest again.
func (b *locked) closeReports() error {
	news, err := b.tx.ToldCards(b.ID)
	if err != nil {
		return err
	}
	for _, before := range news {
		recipient, err := b.tx.Session(before.Recipient)
		if err != nil {
			return err
		}
		if !recipient.Ended() {
			continue
		}
		c := before
		if c.Recipient = ""; recipient.Answered() {
			c.Unreported, c.ReportedStatus = false, c.Status
		}
		if err := b.tx.SaveCard(&before, &c); err != nil {
			return err
		}
	}
	return nil
}

// scheduleLeftovers sets the tick for the news that a sweep leaves untold.
func (b *locked) scheduleLeftovers() error {
	if !b.MayDigest() {
		return nil
	}
	runIDs, err := b.tx.RunsAwaitingTick(b.ID)
	for i := 0; i < len(runIDs) && err == nil; i++ {
		err = b.scheduleDigest(runIDs[i])
	}
	return err
}

// startDigest gives the owner, in one new session, the news that nobody is being told, if it is time.
func (b *locked) startDigest() error {
	if b.DigestAt.IsZero() || b.tx.Now.Before(b.DigestAt) {
		return nil
	}
	b.DigestAt = time.Time{}
	if !b.MayDigest() {
		return nil
	}
	news, err := b.tx.UnreportedCards(b.ID)
	if err != nil {
		return err
	}
	news = slices.DeleteFunc(news, func(c card.Card) bool { return c.Recipient != "" || b.Keeps(c.RunID) })
	payer, found, err := b.choosePayer(news)
	if err != nil || !found {
		return err
	}
	if news, err = b.toldWith(payer, news); err != nil {
		return err
	}
	reports, err := b.reports(news)
	if err != nil {
		return err
	}
	owner, err := b.ownerIn(payer.RunID)
	if err != nil {
		return err
	}
	news, later := news[:len(reports)], len(news)-len(reports)
	launch := sessions.Launch{
		Title: "Board digest", BoardID: b.ID, Input: session.Message{From: b.ID},
		Agent:   api.AgentVersion{AgentID: owner.ID, Version: owner.Version, AgentSpec: owner.Spec},
		Options: session.Options{Digest: true, Metadata: map[string]any{"board": map[string]any{"board_id": b.ID, "digest": true}}},
	}
	requests, err := b.requestsBehind(news)
	if err := cmp.Or(err, b.inherit(&launch.Options, payer.RunID)); err != nil {
		return err
	}
	untrusted := slices.ContainsFunc(news, func(c card.Card) bool { return c.Untrusted })
	launch.Input.Text = say("digest", "reports", reports, "later", later, "counts", b.Counts, "requests", requests, "untrusted", untrusted)
	launch.Options.OutputRequired = launch.Options.OutputRequired && later == 0
	digest, err := b.launch(launch, payer, untrusted)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(news, func(c card.Card) bool { return c.Requested }) {
		b.Streak = 0
	}
	b.Digest = digest.ID
	b.Streak++
	return cmp.Or(b.tell(news, digest.ID), b.tx.ClearWake(b.ID, store.WakeTick))
}

// toldWith returns the news that can share a digest with a card's. A run that pins
// versions has an owner of its own, who hears of no other run and is the only one to hear of it.
func (b *locked) toldWith(first card.Card, news []card.Card) (together []card.Card, err error) {
	own, err := b.tx.PinsOf(first.RunID)
	for i := 0; i < len(news) && err == nil; i++ {
		var others map[string]int
		if others, err = b.tx.PinsOf(news[i].RunID); news[i].RunID == first.RunID || len(own)+len(others) == 0 {
			together = append(together, news[i])
		}
	}
	return together, err
}

// choosePayer returns the card in whose run a digest works: the oldest whose run has
// room for it, or else the one with the most. A digest that waits holds up all news.
func (b *locked) choosePayer(news []card.Card) (payer card.Card, found bool, err error) {
	var most int64
	for _, c := range news {
		owner, ownerErr := b.ownerIn(c.RunID)
		why, err := b.runRefusal(c.RunID)
		if err := cmp.Or(ownerErr, err); err != nil {
			return payer, false, err
		} else if why != "" || !keepsBoard(owner) {
			continue
		}
		room, err := b.roomIn(c.RunID)
		if err != nil || room >= *owner.Spec.Budget.MaxTaskMicroUSD {
			return c, true, err
		}
		if !found || room > most {
			payer, found, most = c, true, room
		}
	}
	return payer, found, nil
}

// roomIn returns how much a run can spend now.
func (b *locked) roomIn(runID string) (int64, error) {
	if runID == "" {
		return money.Max, nil
	}
	switch run, err := b.tx.Run(runID); {
	case err != nil || run.Status != api.RunRunning:
		return 0, err
	case run.Budget == nil:
		return money.Max, nil
	default:
		totals, err := b.tx.Totals(store.Account{Owner: runID})
		return *run.Budget - totals.Spent - totals.Held, err
	}
}

// inherit has a digest carry on the owner's session that began its run, if one
// did: on the same overrides and outcome and, once no card is open, with the same typed output.
func (b *locked) inherit(options *session.Options, runID string) error {
	if runID == "" {
		return nil
	}
	run, err := b.tx.Run(runID)
	if err != nil {
		return err
	}
	first, err := b.tx.Session(run.SessionID)
	if err != nil || first.AgentID != b.AgentID {
		return err
	}
	open, err := b.tx.CountOpenCards(b.ID, runID, first.ID)
	options.Overrides, options.OutputSchema = first.Options.Overrides, first.Options.OutputSchema
	if first.Options.CardID == "" {
		options.Goal, options.Origin = first.Options.Goal, first.ID
	}
	options.OutputRequired = first.Options.OutputRequired && open == 0
	return err
}

// tell makes a session the recipient of cards that are news.
func (b *locked) tell(cards []card.Card, sessionID string) error {
	for _, before := range cards {
		if c := before; c.Unreported && c.Recipient == "" {
			c.Recipient, c.Requested = sessionID, false
			if err := b.tx.SaveCard(&before, &c); err != nil {
				return err
			}
		}
	}
	return nil
}

// report is a card as a digest lists it.
type report struct {
	card.Card
	Standing, Text string
}

// reports returns those of the first cards that fit one digest, and always the first.
func (b *locked) reports(news []card.Card) (reports []report, err error) {
	size := 0
	for _, c := range news[:min(len(news), maxDigestCards)] {
		words := c.Note
		if c.Status != api.CardDone {
			comment, err := lastComment(b.tx.Reader, c.ID)
			if err != nil {
				return nil, err
			}
			words = cmp.Or(strings.Trim(comment+"\n"+c.Note, "\n"), "no reason was given")
		}
		if size += len(words); size > digestBytes && len(reports) > 0 {
			break
		}
		reports = append(reports, report{c, standing(c), indent(words)})
	}
	return reports, nil
}

// requestsBehind returns the messages that began the runs of some cards.
func (b *locked) requestsBehind(news []card.Card) (requests []string, err error) {
	seen := map[string]bool{"": true}
	for _, c := range news {
		if seen[c.RunID] {
			continue
		}
		run, err := b.tx.Run(c.RunID)
		if err != nil {
			return nil, err
		}
		if seen[c.RunID] = true; run.Request != "" {
			requests = append(requests, run.Request)
		}
	}
	return requests, nil
}
