package server

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/store"
)

const (
	// lookEvery bounds the work that watching a run costs.
	lookEvery = 100 * time.Millisecond
	// lookEveryWhileBusy is for a wait, and only backs up the news of a stop.
	lookEveryWhileBusy = time.Second
)

const (
	defaultWaitSeconds = 25 // below the usual timeouts of proxies
	maxWaitSeconds     = 600
)

var waitParams = []param{{"timeout_seconds", "integer", "From 0 to 600. Default: 25."}}

// runWatch follows the run in a request's path.
type runWatch struct {
	db               *store.DB
	runID            string
	changed, stopped <-chan struct{}
	close            func()
	nextLook         time.Time // real time: this paces the server's own work
}

func (s *Server) watchRun(r *request) (*runWatch, error) {
	run, err := store.Get(r.Context(), s.DB, func(db *store.Reader) (store.Run, error) { return sessions.FindRun(db, r.PathValue("id")) })
	if err != nil {
		return nil, err
	}
	s.Engine.Adopt(run.ID)
	changed, endChanges := s.Hub.WatchRun(run.ID)
	stopped, endStops := s.Hub.WatchStops(run.ID)
	return &runWatch{db: s.DB, runID: run.ID, changed: changed, stopped: stopped, close: func() { endChanges(); endStops() }}, nil
}

// pace returns when the next look is due, or sooner once the run has stopped work.
func (w *runWatch) pace(ctx context.Context) error {
	due := time.NewTimer(time.Until(w.nextLook))
	defer due.Stop()
	for {
		select {
		case <-due.C:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-w.stopped:
			if busy, err := w.busy(ctx); !busy || err != nil {
				return err
			}
		}
	}
}

func (w *runWatch) busy(ctx context.Context) (bool, error) {
	return store.Get(ctx, w.db, func(db *store.Reader) (bool, error) { return db.Busy(w.runID) })
}

func (s *Server) streamRun(w http.ResponseWriter, r *request) error {
	watch, err := s.watchRun(r)
	if err != nil {
		return err
	}
	defer watch.close()
	var sent api.Run
	s.stream(w, r, watch.changed, func(out *frames) error {
		if err := watch.pace(out.ctx); err != nil {
			return err
		}
		view, err := store.Get(out.ctx, s.DB, func(db *store.Reader) (api.Run, error) { return getRun(db, r) })
		if err != nil || reflect.DeepEqual(view, sent) {
			return err
		}
		sent, watch.nextLook = view, time.Now().Add(lookEvery)
		return out.send(0, view)
	})
	return nil
}

func (s *Server) waitForRun(w http.ResponseWriter, r *request) error {
	seconds, err := number("timeout_seconds", r.query("timeout_seconds"), defaultWaitSeconds, 0, maxWaitSeconds)
	if err != nil {
		return err
	}
	watch, err := s.watchRun(r)
	if err != nil {
		return err
	}
	defer watch.close()
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(seconds)*time.Second)
	defer cancel()
	defer context.AfterFunc(s.open, cancel)()

	view, err := watch.quiet(ctx, r)
	switch {
	case err == nil || ctx.Err() == nil:
	case s.open.Err() != nil:
		return errClosing
	default:
		view, err = store.Get(r.Context(), s.DB, func(db *store.Reader) (api.Run, error) { return getRun(db, r) })
	}
	if err == nil {
		_, err = s.identify(r) // the key may have been deleted meanwhile
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, view)
}

// quiet returns the run once it is quiet. Until then it reads none of its sessions.
func (w *runWatch) quiet(ctx context.Context, r *request) (api.Run, error) {
	for {
		pause := lookEvery
		view, err := store.Get(ctx, w.db, func(db *store.Reader) (api.Run, error) {
			if busy, err := db.Busy(w.runID); busy || err != nil {
				pause = lookEveryWhileBusy
				return api.Run{}, err
			}
			return getRun(db, r)
		})
		if view.Quiet || err != nil {
			return view, err
		}
		nextLook := time.Now().Add(pause)
		select {
		case <-w.changed:
		case <-ctx.Done():
		}
		select {
		case <-time.After(time.Until(nextLook)):
		case <-w.stopped:
		case <-ctx.Done():
			return view, ctx.Err()
		}
	}
}
