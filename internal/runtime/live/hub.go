// Package live tells readers in this process what has just happened. It never
// blocks a writer: a reader that falls behind is sent back to the log.
package live

import (
	"slices"
	"sync"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/store"
)

// maxBacklog bounds the events that wait for one reader.
const maxBacklog = 1024

// Hub fans events out by topic: the id of a tree's root, of a run, or of a run's stops.
type Hub struct {
	db    *store.DB
	clock clock.Clock

	mu     sync.Mutex
	topics map[string][]*subscription
}

// NewHub returns a hub that hears of each commit to db.
func NewHub(db *store.DB, clk clock.Clock) *Hub {
	h := &Hub{db: db, clock: clk, topics: map[string][]*subscription{}}
	db.Listen(h.committed)
	return h
}

// subscription is one reader's interest in a topic.
type subscription struct {
	// scope selects what to queue. With nil, any news only signals.
	scope  *Scope
	signal chan struct{}
	// Guarded by the hub's lock.
	backlog []item
	lost    bool
	treeSeq int64 // of the last event that it has been told of
}

// item is an event, a delta, or a gap: events that the reader must fetch from the log.
type item struct {
	event api.Event
	gap   bool
	// first and last bound the tree_seq of what came at this place. They are 0 for a delta.
	first, last int64
}

func (h *Hub) subscribe(topic string, scope *Scope) (sub *subscription, cancel func()) {
	sub = &subscription{scope: scope, signal: make(chan struct{}, 1)}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.topics[topic] = append(h.topics[topic], sub)
	return sub, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.topics[topic] = slices.DeleteFunc(h.topics[topic], func(other *subscription) bool { return other == sub })
		if len(h.topics[topic]) == 0 {
			delete(h.topics, topic)
		}
	}
}

// take empties a subscription, and reports whether it has dropped any events.
func (h *Hub) take(sub *subscription) (items []item, lost bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	items, lost = sub.backlog, sub.lost
	sub.backlog, sub.lost = nil, false
	return items, lost
}

// WatchRun returns a channel that is signalled when a run may have changed.
func (h *Hub) WatchRun(runID string) (changed <-chan struct{}, cancel func()) {
	sub, cancel := h.subscribe(runID, nil)
	return sub.signal, cancel
}

// WatchStops is WatchRun for the changes that usually leave a run quiet: see
// store.Effects.MayQuieten. Those that have no event count too.
func (h *Hub) WatchStops(runID string) (stopped <-chan struct{}, cancel func()) {
	sub, cancel := h.subscribe(stopsOf(runID), nil)
	return sub.signal, cancel
}

func stopsOf(runID string) string { return runID + "/stops" }

// Delta streams a piece of a reply, which is never stored.
func (h *Hub) Delta(delta store.Delta) {
	h.db.Broadcast(delta)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.publishDelta(delta)
}

func (h *Hub) committed(effects *store.Effects) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.topics) == 0 {
		return
	}
	for _, delta := range effects.Deltas {
		h.publishDelta(delta)
	}
	for _, span := range effects.Spans {
		h.publish(span.RootID, item{gap: true, first: span.After + 1, last: span.Last})
		h.signalRun(span.RunID, span.Stopped)
	}
	for _, event := range effects.Events {
		h.publish(event.RootID, item{event: event.Event, first: event.TreeSeq, last: event.TreeSeq})
		h.signalRun(event.RunID, effects.MayQuieten(&event))
	}
	for _, runID := range effects.Runs {
		h.signalRun(runID, true)
	}
	if effects.Missed {
		for _, subs := range h.topics {
			for _, sub := range subs {
				sub.backlog, sub.lost = nil, true
				sub.ring()
			}
		}
	}
}

func (h *Hub) signalRun(runID string, stopped bool) {
	for _, sub := range h.topics[runID] {
		sub.ring()
	}
	if stopped {
		for _, sub := range h.topics[stopsOf(runID)] {
			sub.ring()
		}
	}
}

func (h *Hub) publishDelta(delta store.Delta) {
	if len(h.topics[delta.RootID]) == 0 {
		return
	}
	data := plainjson.Of(api.MessageDelta{Content: delta.Content})
	event := api.Event{Type: api.EventMessageDelta, SessionID: delta.SessionID, Data: data, CreatedAt: h.clock.Now()}
	for _, sub := range h.topics[delta.RootID] {
		if sub.scope.includes(delta.SessionID) {
			sub.add(item{event: event})
		}
	}
}

// publish tells a tree's readers of stored events. The commits of several nodes may
// be heard out of order, so an event that does not follow the last one becomes a gap.
func (h *Hub) publish(rootID string, news item) {
	for _, sub := range h.topics[rootID] {
		if news.last <= sub.treeSeq {
			continue
		}
		follows := news.first == sub.treeSeq+1
		sub.treeSeq = news.last
		switch {
		case !news.gap && follows && sub.scope.includes(news.event.SessionID):
			sub.add(news)
		case news.gap || !follows || sub.scope.Tree: // only the log knows which sessions lie below a thread
			sub.add(item{gap: true, first: news.first, last: news.last})
		}
	}
}

func (sub *subscription) add(news item) {
	switch n := len(sub.backlog); {
	case sub.lost || n == maxBacklog:
		sub.backlog, sub.lost = nil, true
	case news.gap && n > 0 && sub.backlog[n-1].gap:
		sub.backlog[n-1].last = news.last
	default:
		sub.backlog = append(sub.backlog, news)
	}
	sub.ring()
}

func (sub *subscription) ring() {
	select {
	case sub.signal <- struct{}{}:
	default:
	}
}
