package card

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/refusal"
)

// Each rule takes a card and returns it changed, or a *refusal.Refusal.

// Create puts a drafted card in its first column.
func Create(c Card, by Actor, facts Facts) (Card, error) {
	c.Status, c.RunID, c.Item = api.CardTodo, by.RunID, by.Item
	if len(facts.CancelledBlockers) > 0 {
		return c, refusal.New(ValidationFailed, "blocked_by names %s, which is cancelled and will never be done. Leave it out.", facts.CancelledBlockers[0])
	}
	if len(facts.OpenBlockers) > 0 {
		c.awaitBlockers()
	}
	return c, cmp.Or(checkTitle(c.Title), CheckText("body", c.Body))
}

// Update is an agent's move. note, unless empty, replaces the card's. For an
// actor that only submits, the card stays in doing until Pass.
func Update(c Card, by Actor, to api.CardStatus, note string, facts Facts) (Card, error) {
	if err := cmp.Or(mayUpdate(c, by, to), checkMove(c, to, note, facts)); err != nil {
		return c, err
	}
	c.Note = cmp.Or(note, c.Note)
	switch to {
	case api.CardCancelled:
		c.dispossess(by)
	case api.CardTodo:
		if c.Status == api.CardBlocked {
			c.causedBy(by)
		}
		if c.Holder != by.Author && c.Status != api.CardTodo {
			c.dispossess(by)
		}
	default:
		c.dispossess(by)
		if c.Assignee, c.Holder = by.Member, by.Author; c.RunID == "" {
			c.causedBy(by)
		}
	}
	switch {
	case to == api.CardDone && by.SubmitsOnly == c.ID && c.ID != "":
		c.move(api.CardDoing, by)
		c.Submitted = by.Author
	case to == api.CardDone:
		c.finish(by)
	default:
		c.move(to, by)
	}
	return c, nil
}

// Pass finishes a submitted card whose crew has ended well. verdict is nil if it had no outcome.
func Pass(c Card, verdict *api.Verdict) Card {
	c.finish(System)
	c.Verdict = verdict
	return c
}

func mayUpdate(c Card, by Actor, to api.CardStatus) error {
	unblocks := by.Owner && c.Status == api.CardBlocked && to == api.CardTodo
	switch {
	case !slices.Contains(Statuses, string(to)):
		return refusal.New(UnsupportedUpdate, "update needs a status: %s. To add a remark, use comment; to change the assignee, use assign.", strings.Join(Statuses, ", "))
	case c.Closed():
		return resolved(c)
	case to == api.CardCancelled && !by.Owner:
		return refusal.New(UnsupportedUpdate, "Only the board's owner can cancel a card. Comment with the reason, and move it to blocked.")
	case unblocks || to == api.CardCancelled:
		return nil
	case c.Assignee.ID != "" && c.Assignee.ID != by.Member.ID:
		return claimed(c)
	case c.Goal.IsSet() && by.SubmitsOnly != c.ID && (to == api.CardDoing || to == api.CardDone):
		return refusal.New(UnsupportedUpdate, "Card %s has an outcome, so only the session that it starts can do it. Assign it, and leave it to that session.", c.ID)
	case slices.Contains(c.Dispossessed, by.Author):
		return refusal.New(AlreadyClaimed, "Card %s was taken from this session, which can no longer move it. Stop work on it; you may still comment.", c.ID)
	case c.Status == api.CardDoing && c.Holder != "" && c.Holder != by.Author:
		return claimed(c)
	}
	return nil
}

func checkMove(c Card, to api.CardStatus, note string, facts Facts) error {
	switch {
	case to != api.CardBlocked && to != api.CardCancelled && len(facts.OpenBlockers) > 0:
		return refusal.New(Blocked, "Card %s waits for %s. It returns to todo by itself when they are done.", c.ID, strings.Join(facts.OpenBlockers, ", "))
	case to == api.CardDoing && facts.Doing != "":
		return refusal.New(AlreadyWorking, "You are already doing card %s. Move that to done or blocked first.", facts.Doing)
	case to == api.CardDone && blank(note):
		return refusal.New(MissingNote, "done needs a note. Call again with your result in body.")
	}
	return CheckText("note", note)
}

// Assign is an agent's change of assignee.
func Assign(c Card, by Actor, to Member, facts Facts) (Card, error) {
	switch {
	case c.Closed():
		return c, resolved(c)
	case c.Status == api.CardDoing && !by.Owner:
		return c, claimed(c)
	case c.Status == api.CardTodo && c.Assignee == to:
		return c, nil
	}
	c.reassign(by, to, facts)
	c.causedBy(by)
	return c, nil
}

// reassign takes the card from its holder, and readies it for its next assignee.
func (c *Card) reassign(by Actor, to Member, facts Facts) {
	c.dispossess(by)
	c.Assignee = to
	if c.Status == api.CardDoing || c.Status == api.CardBlocked && to.ID != "" && len(facts.OpenBlockers) == 0 {
		c.move(api.CardTodo, by)
	}
}

// Edit is a person's change. A nil field stays as it is.
type Edit struct {
	Title, Body, Note *string
	Status            *api.CardStatus
	Assignee          *Member
	BlockedBy         []string
}

// Override applies a person's edit. None of the agents' rules hold for it, except
// that done needs a note. facts hold the blockers as edited.
func Override(c Card, by Actor, edit Edit, facts Facts) (Card, error) {
	before := c
	c.Title, c.Body, c.Note = *cmp.Or(edit.Title, &c.Title), *cmp.Or(edit.Body, &c.Body), *cmp.Or(edit.Note, &c.Note)
	c.WakeCount = 0
	if edit.Assignee != nil && (*edit.Assignee != c.Assignee || c.Status == api.CardBlocked) {
		c.reassign(by, *edit.Assignee, facts)
	}
	if edit.BlockedBy != nil {
		c.BlockedBy = edit.BlockedBy
		if len(facts.OpenBlockers) > 0 && c.Status == api.CardTodo {
			c.dispossess(by)
			c.awaitBlockers()
		} else if len(before.BlockedBy) > 0 {
			c, _ = Release(c, facts)
		}
	}
	if edit.Status != nil && *edit.Status == before.Status {
		// The edit names the status that the card had, so it stays there and nobody is told.
		c.Status, c.Unreported, c.Recipient, c.ReportedStatus = before.Status, before.Unreported, before.Recipient, before.ReportedStatus
	} else if edit.Status != nil {
		if *edit.Status != api.CardDoing {
			c.dispossess(by)
		}
		c.move(*edit.Status, by)
	}
	switch {
	case !slices.Contains(Statuses, string(c.Status)):
		return c, refusal.New(ValidationFailed, "The status %q is not a column. Use one of %s.", c.Status, strings.Join(Statuses, ", "))
	case c.Status == api.CardDone && blank(c.Note):
		return c, refusal.New(MissingNote, "A card that is done needs a note. Give one that says what came of it.")
	}
	return c, cmp.Or(checkTitle(c.Title), CheckText("body", c.Body), CheckText("note", c.Note))
}

// Release returns a blocked card to todo once its blockers are all done, and
// reports whether it did. After a cancelled blocker, someone must decide that.
func Release(c Card, facts Facts) (Card, bool) {
	if c.Status != api.CardBlocked || c.AwaitsMerge || len(facts.OpenBlockers)+len(facts.CancelledBlockers) > 0 {
		return c, false
	}
	c.dispossess(System)
	c.move(api.CardTodo, System)
	return c, true
}

// Reopen returns a card to todo for another round of work. One whose work was
// finished leaves its run, so that the round has a cap of its own.
func Reopen(c Card, by Actor) Card {
	if c.Closed() || c.AwaitsMerge {
		c.LeaveRun()
	}
	c.WakeCount = 0
	c.dispossess(by)
	c.move(api.CardTodo, by)
	return c
}

// Reblock has a card that nobody has begun wait again for a blocker that was
// reopened, and reports whether it did.
func Reblock(c Card) (Card, bool) {
	if c.Status != api.CardTodo || c.Holder != "" {
		return c, false
	}
	c.awaitBlockers()
	return c, true
}

// Wake gives a due card to its new crew session.
func Wake(c Card, sessionID, runID string) Card {
	c.Holder, c.Woken, c.RunID = sessionID, sessionID, runID
	c.WakeCount++
	return c
}

// Park blocks a card that cannot go on.
func Park(c Card) Card {
	c.dispossess(System)
	c.move(api.CardBlocked, System)
	return c
}

// Strand blocks a card whose blocker was cancelled, and has its owner told. It
// reports false for one that is closed, or that a session has begun.
func Strand(c Card) (Card, bool) {
	if c.Closed() || c.Status == api.CardDoing || c.Open() && c.Holder != "" {
		return c, false
	}
	c.move(api.CardBlocked, System)
	c.Unreported, c.Recipient, c.ReportedStatus = true, "", ""
	return c, true
}

// Unassign takes a card from an agent that was deleted.
func Unassign(c Card) Card {
	c.reassign(System, Member{}, Facts{})
	return c
}

func claimed(c Card) error {
	holder := cmp.Or(c.Assignee.Name, "a person")
	if c.Holder != "" {
		holder += " (" + c.Holder + ")"
	}
	return refusal.New(AlreadyClaimed, "Card %s belongs to %s. Leave it to them; you may comment on it.", c.ID, holder)
}

func resolved(c Card) error {
	return refusal.New(AlreadyResolved, "Card %s is %s, which is final. Create a new card for more work.", c.ID, c.Status)
}
