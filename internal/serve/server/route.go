package server

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"strconv"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/format/schema"
	"github.com/cadre/cadre/internal/format/strictjson"
	"github.com/cadre/cadre/internal/store"
)

// route is one operation of the API.
type route struct {
	pattern string // as http.ServeMux takes it
	id      string
	summary string
	scope   api.Scope // empty: any key
	public  bool      // no key at all
	status  int       // of success; 0 means 200
	query   []param
	// parallel is set if its change is one for store.DB.WriteParallel.
	parallel bool

	in, out reflect.Type
	rawIn   bool // the body is a document, not JSON
	rawOut  bool // the answer is
	// mediaTypes are those of a raw answer, if it is not just bytes.
	mediaTypes []string
	// Whether the body or the answer holds a secret.
	secretIn, secretOut bool
	stream              bool // the answer is server-sent events, each an out
}

// param is a query parameter.
type param struct {
	name, kind, doc string
}

// none is the body of a request that needs none.
type none struct{}

func (s *Server) add(rt route, serve func(http.ResponseWriter, *request) error) {
	s.routes = append(s.routes, rt)
	s.mux.Handle(rt.pattern, s.handler(rt, serve))
}

// read adds a route that answers from one snapshot.
func read[Out any](s *Server, rt route, fn func(*store.Reader, *request) (Out, error)) {
	rt.out = reflect.TypeFor[Out]()
	s.add(rt, func(w http.ResponseWriter, r *request) error {
		out, err := store.Get(r.Context(), s.DB, func(db *store.Reader) (Out, error) { return fn(db, r) })
		if err != nil {
			return err
		}
		return writeJSON(w, http.StatusOK, out)
	})
}

// write adds a route that takes JSON and is one transaction.
func write[In, Out any](s *Server, rt route, fn func(*store.Tx, *request, In) (Out, error)) {
	rt.in, rt.out = reflect.TypeFor[In](), reflect.TypeFor[Out]()
	s.add(rt, func(w http.ResponseWriter, r *request) error {
		if err := r.readBody(w); err != nil {
			return err
		}
		var in In
		if err := strictjson.Decode(r.body, &in); err != nil {
			return err
		}
		schema.CompileAhead(r.body)
		return s.commit(w, r, rt, func(tx *store.Tx) (any, error) { return fn(tx, r, in) })
	})
}

// commit runs a change, at most once for an Idempotency-Key, and answers when
// it is durable and the wakes that it made due have been fired.
func (s *Server) commit(w http.ResponseWriter, r *request, rt route, change func(*store.Tx) (any, error)) error {
	once, err := idempotencyOf(r, rt)
	if err != nil {
		return err
	}
	var answer json.RawMessage
	var replayed, hasWakes bool
	transact := s.DB.Write
	if rt.parallel {
		transact = s.DB.WriteParallel
	}
	err = transact(r.Context(), func(tx *store.Tx) (err error) {
		if answer, replayed, err = once.recall(tx); replayed || err != nil {
			return err
		}
		if rt.status == http.StatusCreated {
			if err := s.checkRoom(); err != nil {
				return err
			}
		}
		out, err := change(tx)
		if err != nil {
			return err
		}
		if answer, err = plainjson.Marshal(out); err != nil {
			return err
		}
		hasWakes = tx.HasWakes()
		return once.record(tx, answer)
	})
	if err != nil {
		return err
	}
	if hasWakes {
		// So that the caller's next read sees their effect. They are durable, so
		// on a failure here the engine fires them by itself.
		_, _ = s.Engine.FireDue(context.WithoutCancel(r.Context()))
	}
	if replayed {
		w.Header().Set("Idempotent-Replayed", "true")
	}
	return writeJSON(w, cmp.Or(rt.status, http.StatusOK), answer)
}

// writeJSON fails only before it has written anything.
func writeJSON(w http.ResponseWriter, status int, body any) error {
	data, err := plainjson.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)+1))
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // a caller that has gone needs no answer
	return nil
}
