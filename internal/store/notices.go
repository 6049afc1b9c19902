package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/cadre/cadre/api"
)

const (
	channel = "cadre"
	// pieceBytes leaves room for a header in PostgreSQL's 8,000.
	pieceBytes = 7900
	// deltaDelay is how long a piece of a reply waits for others to travel with.
	deltaDelay = 25 * time.Millisecond
	// maxDeltaBytes bounds those that wait. The rest are dropped: the whole reply follows.
	maxDeltaBytes = 1 << 20
	// listenerSilence is how long the listener waits before it checks its connection.
	listenerSilence = 5 * time.Second
)

// Notice tells every node what one node has committed. It only saves a look at
// the rows, so a node that has missed some looks at all that it waits for.
type Notice struct {
	// Deltas came before the rest.
	Deltas []Delta `json:"deltas,omitempty"`
	Spans  []Span  `json:"spans,omitempty"`
	// These are as in Effects.
	Runs     []string `json:"runs,omitempty"`
	Released []string `json:"released,omitempty"`
	Aborted  bool     `json:"aborted,omitempty"`
	Outbox   bool     `json:"outbox,omitempty"`
	// Missed is set, alone, when notices may have been lost.
	Missed bool `json:"-"`
}

// Delta is a piece of a reply, which is never stored.
type Delta struct {
	RootID    string `json:"root"`
	SessionID string `json:"session"`
	Content   string `json:"content"`
}

// Span is the events that a tree has gained: those after one tree_seq, up to another.
type Span struct {
	RootID string `json:"root"`
	RunID  string `json:"run"`
	After  int64  `json:"after"`
	Last   int64  `json:"last"`
	// Stopped is set if one is the root's session.idle.
	Stopped bool `json:"stopped,omitempty"`
}

// StopsRoot reports whether the event is the stop of a top-level session.
func (e TreeEvent) StopsRoot() bool { return e.Type == api.EventSessionIdle && e.SessionID == e.RootID }

func noticeOf(batch []*Effects) Notice {
	var n Notice
	for _, effects := range batch {
		for _, event := range effects.Events {
			i := slices.IndexFunc(n.Spans, func(s Span) bool { return s.RootID == event.RootID })
			if i < 0 {
				i, n.Spans = len(n.Spans), append(n.Spans, Span{RootID: event.RootID, RunID: event.RunID, After: event.TreeSeq - 1})
			}
			n.Spans[i].Last, n.Spans[i].Stopped = event.TreeSeq, n.Spans[i].Stopped || event.StopsRoot()
		}
		n.Runs, n.Released = append(n.Runs, effects.Runs...), append(n.Released, effects.Released...)
		n.Aborted, n.Outbox = n.Aborted || len(effects.Aborted) > 0, n.Outbox || effects.Outbox
	}
	n.Runs, n.Released = distinct(n.Runs), distinct(n.Released)
	return n
}

func distinct(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

// Hear adds a function that is told of each commit to a shared database, this
// node's too, in their order. It may read the store, and holds up later notices.
// With the embedded database it is never called.
func (db *DB) Hear(hearer func(*Notice)) {
	s := db.shared()
	if s == nil {
		return
	}
	var hearers []func(*Notice)
	if known := s.hearers.Load(); known != nil {
		hearers = slices.Clone(*known)
	}
	s.hearers.Store(new(append(hearers, hearer)))
}

// deltas wait for the writer, which sends them ahead of the commit that saves their reply.
type deltas struct {
	mu      sync.Mutex
	waiting []Delta
	bytes   int
	due     *time.Timer
}

func newDeltas() *deltas {
	d := &deltas{due: time.NewTimer(deltaDelay)}
	d.due.Stop()
	return d
}

// Broadcast sends a delta to every node of a shared database. It does not block.
func (db *DB) Broadcast(delta Delta) {
	d := db.shared().deltas
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.waiting) == 0 {
		d.due.Reset(deltaDelay)
	}
	if d.bytes += len(delta.Content); d.bytes > maxDeltaBytes {
		return
	}
	if i := slices.IndexFunc(d.waiting, func(other Delta) bool { return other.SessionID == delta.SessionID }); i >= 0 {
		d.waiting[i].Content += delta.Content
	} else {
		d.waiting = append(d.waiting, delta)
	}
}

func (d *deltas) take() (taken []Delta) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.due.Stop()
	taken, d.waiting, d.bytes = d.waiting, nil, 0
	return taken
}

func (s *shared) chores() <-chan time.Time { return s.deltas.due.C }

// tend sends deltas with no commit to carry them. In an outage they are lost.
func (s *shared) tend() {
	deltas := s.deltas.take()
	if len(deltas) == 0 || s.link.db == nil {
		return
	}
	_ = s.writer.exec("SELECT set_config('synchronous_commit', 'off', TRUE)")
	_ = s.notify(Notice{Deltas: deltas})
	_ = s.writer.flush()
}

// notify sends a notice in pieces, each headed by the number of those that follow.
// PostgreSQL delivers the pieces of one transaction together.
func (s *shared) notify(n Notice) error {
	data, err := Marshal(n)
	if err != nil {
		return err
	}
	var pieces []string
	for rest := strings.ReplaceAll(string(data), escapeMark, `\uffff`); rest != ""; {
		size := min(len(rest), pieceBytes)
		for size < len(rest) && !utf8.RuneStart(rest[size]) {
			size--
		}
		pieces, rest = append(pieces, rest[:size]), rest[size:]
	}
	for i := 0; i < len(pieces) && err == nil; i++ {
		err = s.writer.exec("SELECT pg_notify('"+channel+"', ?)", fmt.Sprint(len(pieces)-1-i, " ", pieces[i]))
	}
	return err
}

func (s *shared) listen(ctx context.Context) (*pgx.Conn, error) {
	listener, err := s.dial(ctx, nodePurpose)
	if err != nil {
		return nil, err
	}
	if _, err := listener.Exec(ctx, "LISTEN "+channel); err != nil {
		return nil, errors.Join(err, listener.Close(ctx))
	}
	return listener, nil
}

// relayNotices runs until the store closes. It calls announce after each notice.
func (s *shared) relayNotices(listener *pgx.Conn, announce func()) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-s.closing
		cancel()
	}()
	tell := func(n *Notice) {
		if hearers := s.hearers.Load(); hearers != nil {
			for _, hearer := range *hearers {
				hearer(n)
			}
		}
		announce()
	}
	for {
		receiveNotices(ctx, listener, tell)
		_ = listener.Close(ctx)                                            // it is closed either way
		for listener = nil; listener == nil; listener, _ = s.listen(ctx) { // the heartbeat reports an outage
			select {
			case <-time.After(redialDelay):
			case <-ctx.Done():
				return
			}
		}
		tell(&Notice{Missed: true})
	}
}

// receiveNotices returns when the connection has failed or ctx has ended.
func receiveNotices(ctx context.Context, listener *pgx.Conn, tell func(*Notice)) {
	var data []byte
	for ctx.Err() == nil {
		wait, cancel := context.WithTimeout(ctx, listenerSilence)
		piece, err := listener.WaitForNotification(wait)
		cancel()
		if err != nil {
			wait, cancel := context.WithTimeout(ctx, listenerSilence)
			err = listener.Ping(wait)
			cancel()
			if err != nil {
				return
			}
			continue
		}
		following, text, _ := strings.Cut(piece.Payload, " ")
		if data = append(data, text...); following == "0" {
			var n Notice
			n.Missed = json.Unmarshal(data, &n) != nil
			data = data[:0]
			tell(&n)
		}
	}
}
