package client

import (
	"container/list"
	"sync"

	"github.com/cadre/cadre/api"
)

// toolCall is what a runner remembers of a call.
type toolCall struct {
	id string
	// holders and place belong to the callMemory. place is set while there are no holders.
	holders int
	place   *list.Element

	// turn is held by whoever works on the call, and guards the rest.
	turn    chan struct{}
	result  *api.ToolResult // from the function's end until the call is settled
	settled bool
}

// callMemory has every call that is held, and up to a limit of the others, the
// latest first. A settled call stays, as an older state of its run may still list it.
type callMemory struct {
	limit int

	mu    sync.Mutex
	calls map[string]*toolCall
	idle  list.List // of ids, the oldest in front
}

func newCallMemory(limit int) *callMemory {
	return &callMemory{limit: limit, calls: map[string]*toolCall{}}
}

// hold returns a call, which is not forgotten before its release.
func (m *callMemory) hold(callID string) *toolCall {
	m.mu.Lock()
	defer m.mu.Unlock()
	call := m.calls[callID]
	if call == nil {
		call = &toolCall{id: callID, turn: make(chan struct{}, 1)}
		m.calls[callID] = call
	} else if call.holders == 0 {
		m.idle.Remove(call.place)
	}
	call.holders++
	return call
}

func (m *callMemory) release(call *toolCall) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if call.holders--; call.holders > 0 {
		return
	}
	call.place = m.idle.PushBack(call.id)
	if m.idle.Len() > m.limit {
		oldest, _ := m.idle.Remove(m.idle.Front()).(string)
		delete(m.calls, oldest)
	}
}
