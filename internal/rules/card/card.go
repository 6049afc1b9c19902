// Package card holds the rules of a board: who may move a card where, when it
// starts its assignee, and when its owner must be told.
package card

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/rules/outcome"
)

// Limits on cards.
const (
	MaxTitleChars = 200
	MaxTextChars  = 20_000
	MaxBlockers   = 50
	MaxWakes      = 3
	MaxKeyBytes   = 255
)

// The refusals of the board's tools.
const (
	AlreadyClaimed    refusal.Code = "already_claimed"
	AlreadyWorking    refusal.Code = "already_working"
	Changed           refusal.Code = "card_changed"
	Blocked           refusal.Code = "blocked"
	AlreadyResolved   refusal.Code = "already_resolved"
	MissingNote       refusal.Code = "missing_note"
	UnknownMember     refusal.Code = "unknown_member"
	UnknownCard       refusal.Code = "unknown_card"
	MissingTitle      refusal.Code = "missing_title"
	MissingCard       refusal.Code = "missing_card"
	MissingAssignee   refusal.Code = "missing_assignee"
	UnsupportedUpdate refusal.Code = "unsupported_update"
	NoBoard           refusal.Code = "no_board"
	ValidationFailed  refusal.Code = "validation_failed"
)

// Statuses lists the columns.
var Statuses = []string{string(api.CardTodo), string(api.CardDoing), string(api.CardBlocked), string(api.CardDone), string(api.CardCancelled)}

// Card is one piece of work.
type Card struct {
	ID, BoardID string
	// Key makes its creation idempotent.
	Key               string
	Title, Body, Note string
	Status            api.CardStatus
	Assignee          Member
	// RunID is the run that pays for its sessions. It is empty for a person's
	// card that has started none.
	RunID string
	// Item is the document scope of the batch's item that it works for, if any. Only that item hears of it.
	Item string
	// Holder is the session at work on the card: the crew that it started, or
	// whichever claimed it.
	Holder string
	// Unreported is set from the moment it leaves todo and doing until its
	// owner has read that. Recipient is the session that is being told.
	Unreported bool
	Recipient  string
	State
	CreatedAt, UpdatedAt time.Time
}

// State is the part of a card that no query looks into. It is stored as JSON.
type State struct {
	BlockedBy []string `json:"blocked_by,omitempty"`
	// Files names documents of its run or its item, which its crew is given.
	Files          []string       `json:"files,omitempty"`
	Woken          string         `json:"woken,omitempty"`
	WakeCount      int            `json:"wake_count,omitempty"`
	ReportedStatus api.CardStatus `json:"reported_status,omitempty"`
	// Dispossessed holds the sessions that have lost the card, and so can never move it again.
	Dispossessed []string `json:"dispossessed,omitempty"`
	// Changes counts the changes since its creation that make a new version.
	Changes int `json:"changes,omitempty"`
	// RunBudget, if set, is the cap of a run that it starts.
	RunBudget *int64 `json:"run_budget,omitempty"`
	// Branch is where its work is, if its crew has a worktree.
	Branch string `json:"branch,omitempty"`
	// PullRequest is the one that its crew has opened. AwaitsMerge is set while only that blocks the card.
	PullRequest *api.PullRequest `json:"pull_request,omitempty"`
	AwaitsMerge bool             `json:"awaits_merge,omitempty"`
	// Untrusted is set once text from outside has reached it.
	Untrusted bool `json:"untrusted,omitempty"`
	// Requested is set from when a Requester writes it until its owner is next told of it.
	Requested bool `json:"requested,omitempty"`
	// Goal is what its work must pass, and Origin the first crew session that was held to one.
	Goal   outcome.Goal `json:"goal,omitzero"`
	Origin string       `json:"origin,omitempty"`
	// Submitted is the session that has asked for it to be done, and Verdict what came of that.
	Submitted string       `json:"submitted,omitempty"`
	Verdict   *api.Verdict `json:"verdict,omitempty"`
}

// Member is a seated agent. The zero value is nobody.
type Member struct{ ID, Name string }

// Actor is who changes a card.
type Actor struct {
	// Author is a session's id, a key's id or "system".
	Author string
	// Member and RunID are set for a session, and Item for one that works for a batch's item.
	Member      Member
	RunID, Item string
	// Owner is set for a session that coordinates the board.
	Owner bool
	// SubmitsOnly is the card whose crew it is, if that card is done only once the
	// session has ended: its outcome must be checked, or its branch handed over.
	SubmitsOnly string
	// Requester is set for a person, a trigger, a batch's item and the first session of a run. It is
	// not for crew, digests and what they start, which the board itself set going.
	Requester bool
	// Untrusted is set for a trigger, and for a session of an untrusted run.
	Untrusted bool
}

// System is the board itself.
var System = Actor{Author: "system"}

// Facts are the state of the board that bears on one card.
type Facts struct {
	OpenBlockers, CancelledBlockers []string
	// Doing is another card that the actor must finish before it claims this one, if any.
	Doing string
}

// Open reports whether the card is in a column from which it can move on by itself.
func (c *Card) Open() bool { return c.Status == api.CardTodo || c.Status == api.CardDoing }

// Closed reports whether the card is done or cancelled. Only a person can reopen it.
func (c *Card) Closed() bool { return IsClosed(c.Status) }

// IsClosed reports whether a status is done or cancelled.
func IsClosed(status api.CardStatus) bool {
	return status == api.CardDone || status == api.CardCancelled
}

// Version is what an edit names to say which state of the card it saw.
func (c *Card) Version() int { return c.Changes + 1 }

// SubmittedBy reports whether the card will be done if a session's answer passes.
func (c *Card) SubmittedBy(sessionID string) bool {
	return c.Status == api.CardDoing && c.Holder == sessionID && c.Submitted == sessionID
}

// move puts the card in a column. To leave todo and doing is news for the
// owner, unless the owner did it.
func (c *Card) move(to api.CardStatus, by Actor) {
	if c.Status == to {
		return
	}
	c.Status, c.Recipient, c.ReportedStatus, c.Submitted, c.Verdict, c.AwaitsMerge = to, "", "", "", nil, false
	if c.Unreported = !c.Open() && !by.Owner; !c.Open() && by.Owner {
		c.ReportedStatus = to
	}
	if c.Closed() {
		c.Holder = ""
	}
}

// awaitBlockers blocks the card on others. That was planned, so its owner is not told.
func (c *Card) awaitBlockers() { c.move(api.CardBlocked, Actor{Owner: true}) }

// dispossess takes the card from its holder, unless that is the actor.
func (c *Card) dispossess(by Actor) {
	if c.Holder != "" && c.Holder != by.Author {
		c.Dispossessed = append(slices.Clip(c.Dispossessed), c.Holder)
	}
	c.Holder = ""
}

// causedBy moves the card to the actor's run, which then pays for its crew, and to its item.
// A digest of the same run leaves the card with its item, and so with its files.
func (c *Card) causedBy(by Actor) {
	if by.RunID != "" && by.RunID != c.RunID || by.Item != "" {
		c.RunID, c.Item = by.RunID, by.Item
	}
}

// LeaveRun has the card's next crew start a run of its own.
func (c *Card) LeaveRun() { c.RunID, c.Item = "", "" }

// CheckText refuses a body, note or comment that is too long.
func CheckText(name, text string) error {
	if count := utf8.RuneCountInString(text); count > MaxTextChars {
		return refusal.New(ValidationFailed, "The %s has %d characters. Shorten it to %d.", name, count, MaxTextChars)
	}
	return nil
}

func checkTitle(title string) error {
	if blank(title) {
		return refusal.New(MissingTitle, "A card needs a title. Give one of 1 to %d characters.", MaxTitleChars)
	}
	if count := utf8.RuneCountInString(title); count > MaxTitleChars {
		return refusal.New(ValidationFailed, "The title has %d characters. Shorten it to %d, and put the rest in the body.", count, MaxTitleChars)
	}
	return nil
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
