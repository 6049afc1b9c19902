package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/store"
)

const (
	keepAliveEvery = 15 * time.Second
	// writeTimeout drops a reader that has stopped reading. It can resume from its cursor.
	writeTimeout = 30 * time.Second
)

var errReaderGone = errors.New("the reader has gone")

// frames writes server-sent events.
type frames struct {
	ctx     context.Context // ends with the request or the server
	w       http.ResponseWriter
	control *http.ResponseController
}

// send writes one event, with an id line unless cursor is 0. JSON has no raw
// line breaks, so no value can end its frame early.
func (f *frames) send(cursor int64, value any) error {
	data, err := plainjson.Marshal(value)
	if err != nil {
		return err
	}
	if cursor == 0 {
		return f.printf("data: %s\n\n", data)
	}
	return f.printf("id: %d\ndata: %s\n\n", cursor, data)
}

func (f *frames) printf(format string, args ...any) error {
	_ = f.control.SetWriteDeadline(time.Now().Add(writeTimeout)) // not every ResponseWriter has deadlines
	if _, err := fmt.Fprintf(f.w, format, args...); err != nil {
		return errReaderGone
	}
	return nil
}

func (f *frames) flush() error {
	if f.control.Flush() != nil {
		return errReaderGone
	}
	return nil
}

func keepAlive(out *frames) error { return out.printf(": keep-alive\n\n") }

// stream answers with server-sent events until the reader leaves, its key is
// deleted or the server closes. It calls produce at once, and again after each signal on news.
func (s *Server) stream(w http.ResponseWriter, r *request, news <-chan struct{}, produce func(*frames) error) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()
	out := &frames{ctx: ctx, w: w, control: http.NewResponseController(w)}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")

	checkedAt := int64(-1) // the count of deletions when the key was last found
	err := produce(out)
	for err == nil && out.flush() == nil {
		quiet, stop := s.Clock.At(s.Clock.Now().Add(keepAliveEvery))
		next := produce
		select {
		case <-news:
		case <-quiet:
			next, checkedAt = keepAlive, -1
		case <-ctx.Done():
		}
		stop()
		if deletions := s.DB.KeyDeletions(); deletions != checkedAt {
			if _, revoked := s.identify(r); revoked != nil {
				return
			}
			checkedAt = deletions
		}
		if ctx.Err() != nil {
			return
		}
		err = next(out)
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, errReaderGone) {
		s.Logger.Log(ctx, store.Severity(err), "a stream failed", "request_id", r.id, "route", r.Pattern, "error", err)
	}
}
