package harness

import (
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/store"
)

// Together these bound a Parked to about 16 MiB.
const (
	maxParked      = 256
	maxParkedBytes = 64 << 10
)

// Parked has the conversations of the latest sessions that wait for their threads,
// so that the worker which gathers the results need not read them again.
// It is safe for concurrent use. The zero value keeps none.
type Parked struct {
	bySession *lru.Cache[string, conversation]
}

// NewParked returns one for a database. It keeps nothing for PostgreSQL, where a
// failover can undo commits and another node can then store other messages in their place.
func NewParked(db *store.DB) Parked {
	if db.Shared() {
		return Parked{}
	}
	bySession, _ := lru.New[string, conversation](maxParked) // fails only for a size below 1
	return Parked{bySession}
}

// conversation is a run of a session's committed messages. Those never change, though more may follow.
type conversation struct {
	start    int // the ordinal of the first
	messages []model.Message
}

// lacks counts the messages of a session's context that are yet to be read.
func (c conversation) lacks(s *store.Session) int {
	if c.start != s.ContextStart {
		return s.Messages - s.ContextStart
	}
	return s.Messages - c.start - len(c.messages)
}

func (c conversation) bytes() (total int) {
	for _, message := range c.messages {
		if total += len(message.Text); message.Native != nil {
			total += len(message.Native.Data)
		}
		for _, call := range message.Calls {
			total += len(call.Args)
		}
	}
	return total
}

// wants reports whether a session's conversation is soon needed again.
func (p Parked) wants(s *store.Session) bool {
	return p.bySession != nil && s.StopReason == api.StopAwaitingDelegation
}

// leave is for a worker whose last transaction has committed.
func (p Parked) leave(s *store.Session, messages []model.Message) {
	if left := (conversation{s.ContextStart, messages}); p.wants(s) && left.bytes() <= maxParkedBytes {
		p.bySession.Add(s.ID, left)
	}
}

// take returns what was left of a session, or the zero value.
func (p Parked) take(sessionID string) (left conversation) {
	if p.bySession != nil {
		left, _ = p.bySession.Peek(sessionID)
		p.bySession.Remove(sessionID)
	}
	return left
}
