package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"

	"github.com/tmaxmax/go-sse"

	"github.com/cadre/cadre/api"
)

// maxFrame leaves room for the results of a wide fan-out in one event.
const maxFrame = 256 << 20

// EventFilter selects events of a session.
type EventFilter struct {
	// AfterSeq skips the events up to and including this one. It counts Seq, or
	// TreeSeq if Tree is set.
	AfterSeq int64
	// Tree adds the events of the session's descendants.
	Tree bool
}

func (f *EventFilter) query() url.Values {
	query := url.Values{}
	set(query, "after_seq", f.AfterSeq)
	set(query, "tree", f.Tree)
	return query
}

// Events lists the stored events of a session, oldest first.
func (c *Client) Events(sessionID string, filter EventFilter) List[api.Event] {
	return List[api.Event]{c, route("sessions", sessionID, "events"), filter.query()}
}

// StreamEvents yields a session's stored events and then its new ones, until
// the loop ends or an error does. A broken connection is resumed, with no
// stored event lost or repeated; message deltas sent meanwhile are missed.
func (c *Client) StreamEvents(ctx context.Context, sessionID string, filter EventFilter) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		cursor := new(filter) // each reconnection reads it afresh
		for event, err := range stream[api.Event](ctx, c, route("sessions", sessionID, "stream"), cursor.query) {
			if cursor.Tree {
				cursor.AfterSeq = max(cursor.AfterSeq, event.TreeSeq)
			} else {
				cursor.AfterSeq = max(cursor.AfterSeq, event.Seq)
			}
			if !yield(event, err) {
				return
			}
		}
	}
}

// StreamRun yields a run as it is now and again whenever it changes, until the
// loop ends or an error does. Break on Quiet to wait for the run to stop.
func (c *Client) StreamRun(ctx context.Context, id string) iter.Seq2[api.Run, error] {
	return stream[api.Run](ctx, c, route("runs", id, "stream"), func() url.Values { return nil })
}

// stream yields the frames at path, and reconnects with a fresh query when the
// connection ends. Only failures in a row, with no frame between, spend retries.
func stream[T any](ctx context.Context, c *Client, path string, query func() url.Values) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for failures := 0; ; failures++ {
			body, err := c.open(ctx, request{method: http.MethodGet, path: path, query: query()})
			if err == nil {
				err = readFrames(body, func(frame T) bool {
					failures = 0
					return yield(frame, nil)
				})
			}
			if err == nil {
				return
			}
			if err := c.backOff(ctx, err, failures); err != nil {
				var none T
				yield(none, err)
				return
			}
		}
	}
}

// readFrames passes each frame of body to accept, and closes body. It returns
// nil only if accept asked it to stop, since no stream has a proper end.
func readFrames[T any](body io.ReadCloser, accept func(T) bool) error {
	defer body.Close()
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxFrame}) {
		if err != nil {
			return &transientError{cause: fmt.Errorf("read the stream: %w", err)}
		}
		if event.Data == "" {
			continue
		}
		var frame T
		if err := json.Unmarshal([]byte(event.Data), &frame); err != nil {
			return fmt.Errorf("decode a frame of the stream: %w", err)
		}
		if !accept(frame) {
			return nil
		}
	}
	return &transientError{cause: fmt.Errorf("the server closed the stream: %w", io.ErrUnexpectedEOF)}
}
