package card

import (
	"fmt"
	"slices"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/text"
)

// Limits on digests.
const (
	// MaxDigestRetries is how often a failed digest is offered again.
	MaxDigestRetries = 3
	// MaxDigestStreak is how many digests in a row may report only work that the board
	// gave itself. It stops an owner and its crew from keeping each other busy for ever.
	MaxDigestStreak = 50
)

// Board is one coordinator's board.
type Board struct {
	ID, AgentID string
	CreatedAt   time.Time
	BoardState
}

// BoardState is the part of a board that changes. It is stored as JSON.
type BoardState struct {
	Counts api.CardCounts `json:"counts"`
	// Seq counts the changes to its cards.
	Seq int64 `json:"seq"`
	// MachineID is the machine that its owner, crew and digests share, once one has needed it.
	MachineID string `json:"machine_id,omitempty"`
	// Listeners are the coordinator sessions that wait with wake_on_board.
	Listeners []Listener `json:"listeners,omitempty"`

	// Digest is the digest session that has not ended, if any.
	Digest string `json:"digest,omitempty"`
	// DigestAt is when the news that has gathered is reported. It is zero if there is none.
	DigestAt time.Time `json:"digest_at,omitzero"`
	// Streak counts the digests since a person spoke or a requested card was reported,
	// and Failures those in a row that failed.
	Streak   int `json:"streak,omitempty"`
	Failures int `json:"failures,omitempty"`
	// Attention says why the board needs a person.
	Attention string `json:"attention,omitempty"`
}

// Listener is a session that waits for news.
type Listener struct {
	SessionID string `json:"session_id"`
	RunID     string `json:"run_id"`
	// Item is as a card's. The listener hears only of cards that have the same.
	Item string `json:"item,omitempty"`
	// Reading is set while it works on the last news. It may wait again, so its
	// run's next news is kept from a digest until it stops. An item's is kept until it ends.
	Reading bool `json:"reading,omitempty"`
}

// Count adds n to a column's count.
func (b *BoardState) Count(status api.CardStatus, n int) {
	switch status {
	case api.CardTodo:
		b.Counts.Todo += n
	case api.CardDoing:
		b.Counts.Doing += n
	case api.CardBlocked:
		b.Counts.Blocked += n
	case api.CardDone:
		b.Counts.Done += n
	case api.CardCancelled:
		b.Counts.Cancelled += n
	}
}

// Paused reports whether the board starts nothing until a person speaks.
func (b *BoardState) Paused() bool { return b.Streak >= MaxDigestStreak && b.Digest == "" }

// GaveUp reports whether the board has stopped offering digests that fail.
func (b *BoardState) GaveUp() bool { return b.Failures > MaxDigestRetries }

// MayDigest reports whether a digest may start now.
func (b *BoardState) MayDigest() bool { return b.Digest == "" && !b.Paused() && !b.GaveUp() }

// PersonSpoke lifts the limits that stop a board until a person looks at it.
func (b *BoardState) PersonSpoke() { b.Streak, b.Failures, b.Attention = 0, 0, "" }

// EndDigest notes the end of the digest session. failure is empty if it succeeded.
// It reports whether the board has begun to need a person.
func (b *BoardState) EndDigest(failure string) bool {
	const fix = "To go on, send its owner a message, or edit or comment on a card."
	b.Digest, b.Attention = "", ""
	if b.Failures++; failure == "" {
		b.Failures = 0
	}
	switch {
	case b.GaveUp():
		b.Attention = fmt.Sprintf("The board's digest has failed %d times, so its owner has not heard its news. The last cause: %s %s", b.Failures, text.Line(failure, 400), fix)
	case b.Paused():
		b.Attention = fmt.Sprintf("The board is paused after %d digests with no word from a person. %s", b.Streak, fix)
	}
	return b.Attention != ""
}

// Listener returns the session that is told of a card in place of a digest: a listener
// of its run, else any, else "". The news is kept while one of its run is reading.
func (b *BoardState) Listener(c Card) string {
	found := ""
	for _, listener := range b.Listeners {
		switch own := listener.RunID == c.RunID; {
		case listener.Item != c.Item:
		case listener.Reading && own:
			return ""
		case !listener.Reading && (found == "" || own):
			found = listener.SessionID
		}
	}
	return found
}

// Keeps reports whether a run's news is kept for a listener that is still reading.
func (b *BoardState) Keeps(runID string) bool {
	return slices.ContainsFunc(b.Listeners, func(listener Listener) bool { return listener.Reading && listener.RunID == runID })
}

// SetListener adds a listener, in place of any for the same session.
func (b *BoardState) SetListener(listener Listener) {
	b.Listeners = append(slices.DeleteFunc(b.Listeners, func(other Listener) bool { return other.SessionID == listener.SessionID }), listener)
}
