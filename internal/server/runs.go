package server

import (
	"net/http"
	"reflect"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/ledger"
	"github.com/cadre/cadre/internal/session"
	"github.com/cadre/cadre/internal/store"
)

// snapshotEvery bounds the work that watching a busy run costs.
const snapshotEvery = 100 * time.Millisecond

func (s *Server) runRoutes() {
	read(s, route{pattern: "GET /v1/runs/{id}", id: "getRun", summary: "Get a run, by its id or one of its sessions'", scope: api.ScopeSessionsRead}, getRun)
	s.add(route{
		pattern: "GET /v1/runs/{id}/stream", id: "streamRun", summary: "Stream a run, whole, each time it changes",
		scope: api.ScopeSessionsRead, out: reflect.TypeFor[api.Run](), stream: true,
	}, s.streamRun)

	editRun(s, route{pattern: "PATCH /v1/runs/{id}/budget", id: "setRunBudget", summary: "Change a run's cap, and resume what it had paused"}, ledger.SetRunCap)
	editRun(s, route{pattern: "POST /v1/runs/{id}/pause", id: "pauseRun", summary: "Stop a run's spending until it is resumed"}, setStatus(api.RunPaused))
	editRun(s, route{pattern: "POST /v1/runs/{id}/resume", id: "resumeRun", summary: "Resume a run"}, setStatus(api.RunRunning))
	editRun(s, route{pattern: "POST /v1/runs/{id}/cancel", id: "cancelRun", summary: "End every unfinished session of a run"}, setStatus(api.RunCancelled))
}

func getRun(db *store.Reader, r *request) (api.Run, error) {
	run, err := session.FindRun(db, r.PathValue("id"))
	if err != nil {
		return api.Run{}, err
	}
	return session.ViewRun(db, run)
}

// editRun adds a route that changes the run in its path, and answers with it.
func editRun[In any](s *Server, rt route, change func(*store.Tx, *store.Run, In) error) {
	rt.scope = api.ScopeSessionsWrite
	write(s, rt, func(tx *store.Tx, r *request, in In) (api.Run, error) {
		run, err := session.FindRun(tx.Reader, r.PathValue("id"))
		if err == nil {
			err = change(tx, &run, in)
		}
		if err != nil {
			return api.Run{}, err
		}
		return session.ViewRun(tx.Reader, run)
	})
}

func setStatus(status api.RunStatus) func(*store.Tx, *store.Run, none) error {
	return func(tx *store.Tx, run *store.Run, _ none) error { return session.SetRunStatus(tx, run, status) }
}

func (s *Server) streamRun(w http.ResponseWriter, r *request) error {
	run, err := store.Get(r.Context(), s.DB, func(db *store.Reader) (store.Run, error) { return session.FindRun(db, r.PathValue("id")) })
	if err != nil {
		return err
	}
	s.Engine.Adopt(run.ID)
	changed, cancel := s.Hub.WatchRun(run.ID)
	defer cancel()
	var sent api.Run
	var next time.Time
	s.stream(w, r, changed, func(out *frames) error {
		time.Sleep(time.Until(next)) // real time: this paces the server's own work
		view, err := store.Get(out.ctx, s.DB, func(db *store.Reader) (api.Run, error) { return getRun(db, r) })
		if err != nil || reflect.DeepEqual(view, sent) {
			return err
		}
		sent, next = view, time.Now().Add(snapshotEvery)
		return out.send(0, view)
	})
	return nil
}
