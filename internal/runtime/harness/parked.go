package harness

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/store"
)

// Together these bound a Parked to about 16 MiB.
const (
	maxParked       = 256
	maxParkedTokens = 16_000
)

// Parked has the conversations of the latest sessions that wait for their threads,
// so that the worker which gathers the results need not read them again.
type Parked struct {
	bySession *lru.Cache[string, conversation]
}

// NewParked returns an empty Parked, which is safe for concurrent use.
func NewParked() Parked {
	bySession, _ := lru.New[string, conversation](maxParked) // fails only for a size below 1
	return Parked{bySession}
}

// conversation is a run of a session's committed messages. Those never change, though more may follow.
type conversation struct {
	start    int // the ordinal of the first
	messages []model.Message
}

// waitsForThreads reports whether a session's conversation is soon needed again.
func waitsForThreads(s *store.Session) bool { return s.StopReason == api.StopAwaitingDelegation }

// leave is for a worker whose last transaction has committed.
func (p Parked) leave(s *store.Session, h history) {
	if waitsForThreads(s) && estimate(history{messages: h.messages}) <= maxParkedTokens {
		p.bySession.Add(s.ID, conversation{h.start, h.messages})
	}
}

// take returns what was left of a session, or the zero value.
func (p Parked) take(sessionID string) conversation {
	left, _ := p.bySession.Peek(sessionID)
	p.bySession.Remove(sessionID)
	return left
}
