package watch

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
)

const (
	// reconnectDelay follows the client's own, quicker retries.
	reconnectDelay = time.Second
	// backlog is how many of a session's past events are read.
	backlog = 2000
)

// Passing reports whether an outage may be over at the next try. A refusal, such
// as of a deleted key, will not be.
func Passing(err error) bool {
	refusal, refused := errors.AsType[*api.Error](err)
	return !refused || slices.Contains([]api.ErrorCode{api.CodeRateLimited, api.CodeInternal, api.CodeUnavailable}, refusal.Code)
}

// Runs is [client.Client.StreamRun], except that after it yields a Passing error
// it tries again. It ends silently with ctx.
func Runs(ctx context.Context, c *client.Client, id string) iter.Seq2[api.Run, error] {
	return persist(ctx, func() iter.Seq2[api.Run, error] { return c.StreamRun(ctx, id) })
}

// events yields a session's recent events and then its new ones, each stored one
// once, across any outage.
func events(ctx context.Context, c *client.Client, sessionID string) iter.Seq2[api.Event, error] {
	after := int64(-1)
	return persist(ctx, func() iter.Seq2[api.Event, error] {
		return func(yield func(api.Event, error) bool) {
			if after < 0 {
				session, err := c.Session(ctx, sessionID)
				if err != nil {
					yield(api.Event{}, err)
					return
				}
				after = max(session.LastSeq-backlog, 0)
			}
			for event, err := range c.StreamEvents(ctx, sessionID, client.EventFilter{AfterSeq: after}) {
				if after = max(after, event.Seq); !yield(event, err) {
					return
				}
			}
		}
	})
}

func persist[T any](ctx context.Context, open func() iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for {
			for item, err := range open() {
				if ctx.Err() != nil || !yield(item, err) || !Passing(err) {
					return
				}
			}
			select {
			case <-time.After(reconnectDelay):
			case <-ctx.Done():
				return
			}
		}
	}
}

// feed carries a stream to the view in batches, so that a long backlog costs a few
// frames instead of one for each item.
type feed[T any] struct {
	items chan item[T]
	stop  context.CancelFunc
}

type item[T any] struct {
	value T
	err   error
}

// batch is what a feed has had since its last one.
type batch[T any] struct {
	from  *feed[T]
	items []item[T]
}

func newFeed[T any](ctx context.Context, open func(context.Context) iter.Seq2[T, error]) *feed[T] {
	ctx, stop := context.WithCancel(ctx)
	f := &feed[T]{items: make(chan item[T], backlog), stop: stop}
	go func() {
		defer close(f.items)
		for value, err := range open(ctx) {
			select {
			case f.items <- item[T]{value, err}:
			case <-ctx.Done():
				return
			}
		}
	}()
	return f
}

// next waits for a batch. It is empty once the feed has ended.
func (f *feed[T]) next() batch[T] {
	b := batch[T]{from: f}
	for next := range f.items {
		if b.items = append(b.items, next); len(f.items) == 0 || len(b.items) == backlog {
			break
		}
	}
	return b
}
