package server

import (
	"net/http"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/core/eval"
	"github.com/cadre/cadre/internal/store"
)

func (s *Server) evalRoutes() {
	write(s, route{
		pattern: "POST /v1/evals", id: "createEval", summary: "Make an eval of some drafts, one for each variant", scope: api.ScopeSessionsWrite, status: http.StatusCreated,
	}, func(tx *store.Tx, _ *request, req api.EvalCreate) (api.Eval, error) {
		evalID, err := eval.Create(tx, req)
		if err != nil {
			return api.Eval{}, err
		}
		return eval.View(tx.Reader, evalID)
	})
	list(s, route{pattern: "GET /v1/evals", id: "listEvals", summary: "List evals, newest first", scope: api.ScopeSessionsRead}, byID, listEvals)
	read(s, route{pattern: "GET /v1/evals/{id}", id: "getEval", summary: "Get an eval's pass rates, costs and differences", scope: api.ScopeSessionsRead},
		func(db *store.Reader, r *request) (api.Eval, error) { return eval.View(db, r.PathValue("id")) })
}

func listEvals(db *store.Reader, _ *request, cursor store.Cursor) ([]api.Eval, error) {
	ids, err := db.Evals(cursor)
	views := make([]api.Eval, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		views[i], err = eval.View(db, ids[i])
		views[i].Differences, views[i].Failures = []api.EvalDifference{}, []api.EvalDifference{}
	}
	return views, err
}
