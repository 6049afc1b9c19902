package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cadre/cadre/internal/store"
)

const (
	channel = "cadre"
	// listenerSilence is how long the listener waits before it checks its connection.
	listenerSilence = 5 * time.Second
)

// notice tells the other nodes what one has committed: see store.Effects. It only
// saves a look at the rows, so a node that has missed some looks at all that it waits for.
type notice struct {
	Deltas     []store.Delta `json:"deltas,omitempty"`
	Spans      []store.Span  `json:"spans,omitempty"`
	Runs       []string      `json:"runs,omitempty"`
	Released   []string      `json:"released,omitempty"`
	Aborts     []string      `json:"aborts,omitempty"`
	Outbox     bool          `json:"outbox,omitempty"`
	KeyDeleted bool          `json:"key_deleted,omitempty"`
	Missed     bool          `json:"missed,omitempty"`
}

// bulletin is the notices that travel together, in their order.
type bulletin struct {
	Process string   `json:"process"`
	Notices []notice `json:"notices"`
}

func noticeOf(effects *store.Effects) notice {
	n := notice{Runs: distinct(effects.Runs), Released: distinct(effects.Released), Aborts: effects.Aborted, Outbox: effects.Outbox, KeyDeleted: effects.KeyDeleted}
	for _, event := range effects.Events {
		i := slices.IndexFunc(n.Spans, func(s store.Span) bool { return s.RootID == event.RootID })
		if i < 0 {
			i, n.Spans = len(n.Spans), append(n.Spans, store.Span{RootID: event.RootID, RunID: event.RunID, After: event.TreeSeq - 1})
		}
		n.Spans[i].Last, n.Spans[i].Stopped = event.TreeSeq, n.Spans[i].Stopped || effects.MayQuieten(&event)
	}
	return n
}

func (n notice) effects() *store.Effects {
	return &store.Effects{Deltas: n.Deltas, Spans: n.Spans, Runs: n.Runs, Released: n.Released, Aborted: n.Aborts, Outbox: n.Outbox, KeyDeleted: n.KeyDeleted, Missed: n.Missed}
}

func distinct(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func (d *Driver) listen(ctx context.Context) (*pgx.Conn, error) {
	listener, err := d.dial(ctx, nodePurpose+d.process)
	if err != nil {
		return nil, err
	}
	if _, err := listener.Exec(ctx, "LISTEN "+channel); err != nil {
		return nil, errors.Join(err, listener.Close(ctx))
	}
	return listener, nil
}

// relayNotices runs until the store closes.
func (d *Driver) relayNotices(listener *pgx.Conn) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-d.closing
		cancel()
	}()
	for {
		d.receiveNotices(ctx, listener)
		_ = listener.Close(ctx)                                            // it is closed either way
		for listener = nil; listener == nil; listener, _ = d.listen(ctx) { // the heartbeat reports an outage
			select {
			case <-time.After(redialDelay):
			case <-ctx.Done():
				return
			}
		}
		d.publish(&store.Effects{Missed: true})
	}
}

// receiveNotices returns when the connection has failed or ctx has ended.
func (d *Driver) receiveNotices(ctx context.Context, listener *pgx.Conn) {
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
			var b bulletin
			if json.Unmarshal(data, &b) != nil {
				b = bulletin{Notices: []notice{{Missed: true}}}
			}
			for i := 0; i < len(b.Notices) && b.Process != d.process; i++ {
				d.publish(b.Notices[i].effects())
			}
			data = data[:0]
		}
	}
}
