package gate

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cadre/cadre/internal/model"
)

// A server of the user's own may read a prompt for readingTimeouts idle timeouts,
// and one more for each tokensPerTimeout. By default that is 30 minutes, plus 5 tokens a second.
const (
	readingTimeouts  = 6
	tokensPerTimeout = 1500
)

// traffic is this process's calls to one provider. It tells a call that waits in
// the server's own queue, or whose prompt is being read, from one that is lost.
type traffic struct {
	local bool // the server is the user's own

	mu      sync.Mutex
	flights map[*flight]bool
}

// flight is one call. It is a model.Pace.
type flight struct {
	traffic     *traffic
	sentAt      time.Time
	idleTimeout time.Duration
	// patience is the silence that is excused once no call is ahead of it.
	patience time.Duration
	// firstByte is how long after sentAt that came, or 0.
	firstByte atomic.Int64
	begun     atomic.Bool
	// frontAt is when the last call ahead of it was answered. traffic.mu guards it.
	frontAt time.Time
}

func (g *Gate) trafficOf(q queue, provider model.Provider) *traffic {
	known, ok := g.traffic.Load(q.id)
	if !ok {
		known, _ = g.traffic.LoadOrStore(q.id, &traffic{flights: map[*flight]bool{}, local: provider.Local()})
	}
	return known.(*traffic)
}

func (t *traffic) depart(idleTimeout time.Duration, inputTokens int64) *flight {
	now := time.Now()
	f := &flight{traffic: t, sentAt: now, frontAt: now, idleTimeout: idleTimeout, patience: idleTimeout}
	if t.local {
		f.patience *= time.Duration(readingTimeouts + inputTokens/tokensPerTimeout)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flights[f] = true
	return f
}

// land ends a call, and reports whether its first byte was slow.
func (f *flight) land() (slow bool) {
	t, now := f.traffic, time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.flights, f)
	waited := time.Duration(f.firstByte.Load())
	if waited == 0 {
		waited = now.Sub(f.sentAt)
	} else {
		for other := range t.flights {
			if f.isAheadOf(other) {
				other.frontAt = now
			}
		}
	}
	return f.idleTimeout > 0 && waited > f.idleTimeout/2
}

// isAheadOf allows for calls that are sent together, which may arrive in any order.
// Later ones do not count, so a busy provider cannot excuse a lost call for ever.
func (f *flight) isAheadOf(other *flight) bool {
	return f != other && f.sentAt.Before(other.sentAt.Add(other.idleTimeout/10))
}

func (f *flight) Heard() {
	if f.firstByte.Load() == 0 {
		f.firstByte.Store(int64(max(time.Since(f.sentAt), 1)))
	}
}

func (f *flight) Begun() { f.begun.Store(true) }

func (f *flight) Extension() time.Duration {
	if f.begun.Load() {
		return 0
	}
	t := f.traffic
	t.mu.Lock()
	defer t.mu.Unlock()
	left := f.patienceLeft()
	for other := range t.flights {
		switch {
		case !other.isAheadOf(f):
		case other.begun.Load(): // the server is busy with that one, which has a timeout of its own
			left = max(left, f.idleTimeout)
		default:
			left = max(left, other.patienceLeft())
		}
	}
	return max(left, 0)
}

func (f *flight) patienceLeft() time.Duration { return time.Until(f.frontAt.Add(f.patience)) }
