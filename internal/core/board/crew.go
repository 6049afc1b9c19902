package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/money"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/card"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/store"
)

// startDueCards starts each assignee's oldest ready cards, as many as its concurrency allows.
func (b *locked) startDueCards() error {
	if b.Paused() || b.Counts.Todo == 0 {
		return nil
	}
	held, err := b.tx.HeldCards(b.ID)
	for agentID := ""; err == nil; {
		if agentID, err = b.tx.NextAssigneeInLine(b.ID, agentID); agentID == "" {
			break
		}
		err = b.startCardsOf(agentID, len(cardsAtWork(held, agentID)))
	}
	return err
}

func (b *locked) startCardsOf(agentID string, busy int) (err error) {
	for cardID := ""; ; {
		if cardID, err = b.tx.NextReadyCard(b.ID, agentID, cardID); cardID == "" {
			return err
		}
		c, err := b.tx.Card(cardID)
		if err != nil {
			return err
		}
		assignee, err := b.seated(c.RunID, agentID)
		if err != nil || busy >= max(assignee.Concurrency, 1) {
			return err
		}
		if started, err := b.start(c, assignee); err != nil {
			return err
		} else if started {
			busy++
		}
	}
}

// cardsAtWork picks the held cards that count toward an agent's concurrency. One
// that a person has moved to doing has no holder, and so holds nobody up.
func cardsAtWork(held []card.Card, agentID string) []card.Card {
	return slices.DeleteFunc(slices.Clone(held), func(c card.Card) bool { return !c.Open() || c.Assignee.ID != agentID })
}

// seated returns the version at which an agent works as crew in a run, or the zero value if it has no seat.
func (b *locked) seated(runID, agentID string) (api.AgentVersion, error) {
	owner, err := b.ownerIn(runID)
	if version := seatedVersion(owner, agentID); version > 0 && err == nil {
		return b.tx.AgentVersion(agentID, version)
	}
	return api.AgentVersion{}, err
}

// start gives a ready card to a new crew session, or parks it if it cannot start.
func (b *locked) start(c card.Card, assignee api.AgentVersion) (started bool, err error) {
	if c.Woken != "" {
		// The card's last crew must be gone first. Its end brings a sweep.
		switch last, err := b.tx.Session(c.Woken); {
		case err != nil || last.AtWork():
			return false, err
		case !last.Ended():
			return false, b.wake(last.ID, store.WakeCancel, last.RunID, b.tx.Now) // it waits, but no longer for this card
		}
	}
	switch why, err := b.runRefusal(c.RunID); {
	case err != nil:
		return false, err
	case assignee.Version == 0:
		return false, b.park(c, say("park_unseated", "agent", c.Assignee.Name))
	case why != "":
		return false, b.park(c, say("park_run", "why", why))
	case c.WakeCount >= card.MaxWakes:
		return false, b.park(c, say("park_wakes", "count", c.WakeCount))
	}
	return true, b.launchCrew(c, assignee)
}

func (b *locked) launchCrew(before card.Card, assignee api.AgentVersion) (err error) {
	c, blockers := before, make([]card.Card, len(before.BlockedBy))
	for i, blockerID := range c.BlockedBy {
		if blockers[i], err = b.tx.Card(blockerID); err != nil {
			return err
		}
		c.Untrusted = c.Untrusted || blockers[i].Untrusted // its note is in the brief
	}
	owner, err := b.ownerIn(c.RunID)
	if err != nil {
		return err
	}
	launch := sessions.Launch{Agent: assignee, Title: c.Title, BoardID: b.ID, Options: session.Options{
		CardID: c.ID, DocumentScope: c.Item, Goal: c.Goal, Origin: c.Origin, Metadata: map[string]any{"board": map[string]any{"board_id": b.ID, "card_id": c.ID}},
		Overrides: agent.Inherit(assignee.AgentSpec, api.Overrides{}, owner.Spec.Model),
	}}
	if assignee.Isolation == api.IsolationWorktree {
		// It carries on from an earlier attempt at the card, or else from the one card that it waited for.
		// Once that is merged, the repository has its work, and whatever has come since.
		if launch.Options.BranchFrom = c.Branch; c.Branch == "" && len(blockers) == 1 && !blockers[0].Merged() {
			launch.Options.BranchFrom = blockers[0].Branch
		}
		c.Branch = cmp.Or(c.Branch, "cadre/"+strings.ToLower(c.ID))
		launch.Options.Branch = c.Branch
	}
	if launch.Input, err = b.brief(c, blockers); err != nil {
		return err
	}
	crew, err := b.launch(launch, c, c.Untrusted)
	if err != nil {
		return err
	}
	c = card.Wake(c, crew.ID, crew.RunID)
	if crew.Options.Goal.IsSet() { // or the next crew would be checked by the tests as this one leaves them
		c.Origin = cmp.Or(c.Origin, crew.ID)
	}
	return b.record(before, c, card.System, opWake)
}

// launch starts a top-level session in a card's run. A person's card has none at
// first, and gets a new one. Its default cap pays for each try at the card, and its digest.
func (b *locked) launch(launch sessions.Launch, payer card.Card, untrusted bool) (*store.Session, error) {
	if payer.RunID == "" {
		usual := min(card.MaxWakes*(*launch.Agent.Budget.MaxTaskMicroUSD+*b.owner.Spec.Budget.MaxTaskMicroUSD), money.Max)
		return sessions.StartRun(b.tx, launch, store.Run{Budget: cmp.Or(payer.RunBudget, &usual), Grants: store.Grants{Untrusted: untrusted}})
	}
	if err := sessions.MarkUntrusted(b.tx, payer.RunID, untrusted); err != nil {
		return nil, err
	}
	if payer.Item != "" { // a run's limit on sessions is no limit on a batch's items
		b.tx.UncountSession(payer.RunID)
	}
	return sessions.StartInRun(b.tx, launch, payer.RunID)
}

// runRefusal says why a run can start no more sessions, or "".
func (b *locked) runRefusal(runID string) (string, error) {
	if runID == "" {
		return "", nil
	}
	switch run, err := b.tx.Run(runID); {
	case err != nil:
		return "", err
	case run.Status == api.RunCancelled:
		return "its run was cancelled", nil
	case run.Sessions >= team.MaxRunSessions:
		return fmt.Sprintf("its run has started its limit of %d sessions", team.MaxRunSessions), nil
	}
	return "", nil
}

func (b *locked) brief(c card.Card, blockers []card.Card) (session.Message, error) {
	comments, _, err := latestComments(b.tx.Reader, c.ID, maxComments)
	for i := range comments {
		comments[i].Body = indent(comments[i].Body)
	}
	for i := range blockers {
		blockers[i].Note = indent(blockers[i].Note)
	}
	// A card that has moved to another run has left its documents behind.
	files := slices.DeleteFunc(slices.Clone(c.Files), func(name string) bool {
		_, missing := b.tx.RunFile(cmp.Or(c.Item, c.RunID), name)
		return missing != nil
	})
	return session.Message{Text: say("brief", "card", c, "blockers", blockers, "comments", comments), From: b.ID, Files: files}, err
}

// tellHolder puts a message in the next model request of the session that is at work on a card, if one is.
func (b *locked) tellHolder(c card.Card, by card.Actor, message string) (told bool, err error) {
	if !c.Open() || c.Holder == "" {
		return false, nil
	}
	err = sessions.Edit(b.tx, c.Holder, func(t *sessions.Tree, s *store.Session) error {
		if told = !s.Ended(); !told {
			return nil
		}
		return cmp.Or(sessions.MarkUntrusted(b.tx, s.RunID, by.Untrusted), t.Tell(s, session.Steer{Message: session.Message{Text: message, From: b.ID}}))
	})
	return told, err
}

// indent keeps a text of many lines inside its list item, so that it cannot pass for the next.
func indent(text string) string { return strings.ReplaceAll(text, "\n", "\n  ") }

// held returns the open cards that a session holds.
func held(r *store.Reader, s *store.Session) ([]card.Card, error) {
	if s.BoardID == "" {
		return nil, nil
	}
	cards, err := r.HeldCards(s.BoardID)
	return slices.DeleteFunc(cards, func(c card.Card) bool { return c.Holder != s.ID || !c.Open() }), err
}

// Reminder returns what to tell a crew session that is ending its turn with a card open, or "".
func Reminder(r *store.Reader, s *store.Session) (string, error) {
	if s.Options.CardID == "" {
		return "", nil
	}
	cards, err := held(r, s)
	if cards = slices.DeleteFunc(cards, func(c card.Card) bool { return c.SubmittedBy(s.ID) }); len(cards) == 0 {
		return "", err
	}
	return say("reminder", "card", cards[0].ID), err
}

// Restate words the cards that a session holds, for after its context is summarised.
func Restate(r *store.Reader, s *store.Session) (string, error) {
	cards, err := held(r, s)
	var out strings.Builder
	for _, c := range cards {
		out.WriteString("\n\n" + say("restate", "card", c))
	}
	return out.String(), err
}
