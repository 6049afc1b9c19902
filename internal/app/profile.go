package app

import (
	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/config/catalog"
	"github.com/cadre/cadre/internal/core/delegation"
	"github.com/cadre/cadre/internal/core/intake"
	"github.com/cadre/cadre/internal/core/registry"
	"github.com/cadre/cadre/internal/core/triggers"
	"github.com/cadre/cadre/internal/machine/host"
	"github.com/cadre/cadre/internal/runtime/harness"
	"github.com/cadre/cadre/internal/runtime/tool"
	"github.com/cadre/cadre/internal/serve/server"
)

// profile is the parts that follow from one configuration and its keys. An app has
// its own, and one for each terminal that differs. They share the store and the engine.
type profile struct {
	cfg    *config.Config
	models *catalog.Catalog
	reach  reach
	runs   intake.Intake
	loop   *harness.Loop
	server *server.Server
}

func (a *App) newProfile(cfg *config.Config, models *catalog.Catalog, getenv func(string) string) (_ *profile, err error) {
	p, meter := &profile{cfg: cfg, models: models}, a.gate.With(getenv, cfg.Retries.IdleTimeout)
	if p.reach, err = a.newReach(cfg, getenv); err != nil {
		return nil, err
	}
	outside, err := a.newOutside(cfg, models, meter, p.reach)
	if err != nil {
		return nil, err
	}
	p.runs = intake.Intake{Models: models, Fleet: outside.Fleet, StoragePerGiB: cfg.Prices.StoragePerGiB}
	askBash := outside.Fleet.Driver.Name() == host.Name && cfg.Machine.HostBash != string(api.PermissionAllow)
	router := delegation.Router{Models: models, Concurrency: cfg.Limits.TeamConcurrency}
	p.loop = &harness.Loop{
		DB: a.db, Gate: meter, Models: models, Outside: outside,
		Tools:   tool.Runner{Router: router, Boards: a.boards, Price: cfg.Prices.ToolCall, AskBash: askBash},
		Retries: cfg.Retries, MaxSteps: cfg.Limits.MaxSteps, Parked: a.parked, OnDelta: a.hub.Delta,
	}
	return p, nil
}

// serve gives a profile its API. It needs the engine.
func (a *App) serve(p *profile) {
	o, models, outside := a.options, p.models, p.loop.Outside
	p.server = server.New(server.Options{
		DB: a.db, Engine: a.engine, Hub: a.hub, Catalog: models, Router: p.loop.Tools.Router, Boards: a.boards, Outside: outside, Clock: o.Clock, Logger: o.Logger,
		Agents: registry.Registry{Models: models, Boards: a.boards, CheckTools: outside.Check},
		Intake: p.runs, Outbox: a.outbox, Metrics: a.watch.Metrics(),
		Triggers: triggers.Manager{DB: a.db, Vault: a.vault, PublicURL: o.Config.PublicURL, Received: a.inbound.Ring},
		Vault:    a.vault, AdminKey: o.AdminKey, RequestsPerMinute: o.Config.Limits.RequestsPerMinute,
	})
	p.server.ServeManagedAgents(p.cfg.ManagedBudget, p.cfg.Prices.ToolCall)
}
