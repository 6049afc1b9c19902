package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/config/catalog"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/runtime/engine"
	"github.com/cadre/cadre/internal/serve/server"
	"github.com/cadre/cadre/internal/store"
)

// Terminal is what a command brings to the process that holds its data folder,
// so that its runs behave as they would if it held the folder itself.
type Terminal struct {
	Config config.Sources
	// Keys are its provider keys, and Env the other variables that its
	// configuration reads. They are kept only in memory.
	Keys, Env map[string]string
	// Toolchains are the variables that say where its programs are.
	Toolchains []string

	// models is set only in the process that made the terminal.
	models *catalog.Catalog
}

// NewTerminal takes from an environment only what cfg needs of it.
func NewTerminal(cfg *config.Config, getenv func(string) string, environ []string) (Terminal, error) {
	t := Terminal{Config: cfg.Sources(), Keys: map[string]string{}, Env: map[string]string{}, Toolchains: machine.ToolchainEnviron(environ)}
	noting := func(name string) string { t.Env[name] = getenv(name); return t.Env[name] }
	noting("HOME") // with PATH, for the commands of MCP servers
	noting("PATH")
	maps.Copy(t.Env, cfg.Variables())
	var err error
	if t.models, err = catalog.New(cfg, noting); err != nil {
		return t, err
	}
	for _, name := range t.models.KeyVariables() {
		t.Keys[name] = getenv(name)
		delete(t.Env, name)
	}
	return t, nil
}

func (t Terminal) getenv(name string) string { return cmp.Or(t.Keys[name], t.Env[name]) }

// profileID is equal for terminals that can share a profile.
func (t Terminal) profileID() string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", t.Config, t.Keys, t.Env)))
}

// over returns t as a server takes it: its files lie over the server's, and it
// supplies only the keys that the server lacks. One that adds no file is the server.
func (t Terminal) over(server Terminal) Terminal {
	files := slices.Clone(server.Config.Files)
	for _, file := range t.Config.Files {
		if i := slices.IndexFunc(files, func(f config.File) bool { return f.Path == file.Path }); i >= 0 {
			files[i] = file
		} else {
			files = append(files, file)
		}
	}
	if len(t.Config.Servers) == 0 && slices.EqualFunc(files, server.Config.Files, func(a, b config.File) bool { return slices.Equal(a.Data, b.Data) }) {
		return server
	}
	keys := maps.Clone(server.Keys)
	for name, key := range t.Keys {
		keys[name] = cmp.Or(keys[name], key)
	}
	t.Config.Files, t.Keys, t.Env = files, keys, maps.Clone(t.Env)
	maps.Copy(t.Env, server.Env)
	return t
}

// ServeLocal serves a request of the data folder's own user, who may mount any
// folder, and whose toolchains the run's sandboxes see.
func (a *App) ServeLocal(w http.ResponseWriter, r *http.Request, from Terminal) {
	origin := store.Origin{Toolchains: from.Toolchains}
	if files := from.Config.Files; len(files) > 0 {
		origin.Config = files[len(files)-1].Path
	}
	switch {
	case a.options.Node != nil || from.Env == nil: // any node may take a run, so all must have one configuration
		from = Terminal{}
	case !a.options.OnDemand:
		from = from.over(a.terminal)
	}
	if origin.Profile = a.ownProfileID; from.Env != nil {
		origin.Profile = from.profileID()
	}
	handler := a.Handler()
	if origin.Profile != a.ownProfileID {
		p, err := a.profileOf(from)
		if err != nil {
			a.own.server.Refuse(w, r, fault.New(api.CodeValidationFailed, "the configuration does not go with that of the process which holds the data folder: %v", err))
			return
		}
		handler = a.watch.Watch(p.server)
	}
	handler.ServeHTTP(w, server.Local(r, origin))
}

// profileOf returns a terminal's profile, which lasts as long as the app.
func (a *App) profileOf(t Terminal) (*profile, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if p := a.guests[t.profileID()]; p != nil {
		return p, nil
	}
	cfg, err := t.Config.Parse(t.getenv)
	if err != nil {
		return nil, err
	}
	models, err := catalog.New(cfg, t.getenv)
	if err != nil {
		return nil, err
	}
	p, err := a.newProfile(cfg, models, t.getenv)
	if err != nil {
		return nil, err
	}
	a.serve(p)
	a.guests = maps.Clone(a.guests)
	a.guests[t.profileID()] = p
	return p, nil
}

// advance works on a session under the profile that its run was started with. If
// that terminal has not come to this process, it is the app's own.
func (a *App) advance(ctx context.Context, job engine.Job) error {
	a.mu.Lock()
	guests := a.guests
	a.mu.Unlock()
	if len(guests) == 0 {
		return a.own.loop.Advance(ctx, job)
	}
	var run store.Run
	err := a.db.WriteParallel(ctx, func(tx *store.Tx) (err error) { // a snapshot may not have the session yet
		run, err = sessions.FindRun(tx.Reader, job.SessionID)
		return err
	})
	if fault.Is(err, api.CodeNotFound) || err != nil && errors.Is(err, ctx.Err()) {
		return nil
	} else if err != nil {
		return err
	}
	return cmp.Or(guests[run.Origin.Profile], a.own).loop.Advance(ctx, job)
}
