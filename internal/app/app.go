// Package app wires the parts of Cadre into one process.
package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/core/batch"
	"github.com/cadre/cadre/internal/core/board"
	"github.com/cadre/cadre/internal/core/journal"
	"github.com/cadre/cadre/internal/core/schedule"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/machine/microvm"
	"github.com/cadre/cadre/internal/reach/vault"
	"github.com/cadre/cadre/internal/runtime/cluster"
	"github.com/cadre/cadre/internal/runtime/engine"
	"github.com/cadre/cadre/internal/runtime/gate"
	"github.com/cadre/cadre/internal/runtime/harness"
	"github.com/cadre/cadre/internal/runtime/inbound"
	"github.com/cadre/cadre/internal/runtime/live"
	"github.com/cadre/cadre/internal/runtime/telemetry"
	"github.com/cadre/cadre/internal/runtime/webhook"
	"github.com/cadre/cadre/internal/serve/console"
	"github.com/cadre/cadre/internal/store"
)

// ErrLocked means that another process holds the data folder.
var ErrLocked = store.ErrLocked

// Options configure an App. Only DataDir is required.
type Options struct {
	DataDir string
	Config  *config.Config
	// Terminal is what NewTerminal made of Config and Getenv, if the caller has it already.
	Terminal *Terminal
	// Node is nil for the embedded database.
	Node *Node
	// AdminKey is accepted beside the stored keys.
	AdminKey string
	// OnDemand leaves older work alone until a request resumes or streams it.
	OnDemand bool
	Getenv   func(string) string
	Logger   *slog.Logger
	Clock    clock.Clock
}

// App is Cadre running on one data folder.
type App struct {
	options Options // with its defaults
	db      *store.DB
	vault   *vault.Vault
	gate    *gate.Gate
	hub     *live.Hub
	parked  harness.Parked
	boards  board.Manager
	outbox  *webhook.Outbox
	sender  *webhook.Sender
	inbound *inbound.Worker
	watch   *telemetry.Telemetry
	engine  *engine.Engine
	node    *cluster.Node // nil with the embedded database
	front   *console.Console
	folders journal.Folders

	terminal     Terminal // this process's
	ownProfileID string
	own          *profile

	mu     sync.Mutex
	guests map[string]*profile // other terminals', by id; replaced, and never changed
	vms    *microvm.Pool       // nil until a profile needs it
}

// Open takes the data folder, repairs what a crash left there, and starts work.
func Open(ctx context.Context, o Options) (_ *App, err error) {
	o.Config, o.Logger, o.Clock = cmp.Or(o.Config, config.Default()), cmp.Or(o.Logger, slog.Default()), cmp.Or[clock.Clock](o.Clock, clock.System{})
	if o.Getenv == nil {
		o.Getenv = os.Getenv
	}
	cfg := o.Config
	a := &App{options: o, boards: board.Manager{Tick: cfg.Board.Tick}, guests: map[string]*profile{}}
	if o.Terminal != nil {
		a.terminal = *o.Terminal
	} else if a.terminal, err = NewTerminal(cfg, o.Getenv, nil); err != nil {
		return nil, err
	}
	a.ownProfileID = a.terminal.profileID()
	if a.db, err = openStore(ctx, o.DataDir, o.Node, o.Clock, o.Logger); err != nil {
		return nil, err
	}
	a.vault, a.gate, a.hub = vault.New(a.db, vaultKey(cfg, o)), gate.New(a.db, o.Getenv, cfg.Retries.IdleTimeout), live.NewHub(a.db, o.Clock)
	a.parked = harness.NewParked(a.db)
	if a.own, err = a.newProfile(cfg, a.terminal.models, o.Getenv); err != nil {
		return nil, errors.Join(err, a.db.Close())
	}
	// Telemetry starts before the repair, so that it counts the calls that a crash has lost.
	a.watch = telemetry.Start(telemetry.Options{DB: a.db, Models: a.own.models, Logger: o.Logger, Getenv: o.Getenv, Redact: a.own.loop.Outside.Redact})
	// The outbox listens before it too, as the repair may finish a run.
	a.outbox, a.sender, err = newWebhooks(ctx, a.db, cfg, a.own.reach, o.Clock, o.Logger)
	if err == nil && !a.db.Shared() { // a node recovers only the work of those that are gone, as it joins
		err = a.db.Write(ctx, reconcile)
	}
	if err != nil {
		a.watch.Close()
		return nil, errors.Join(err, a.db.Close())
	}
	var queue engine.Queue
	if o.Node != nil {
		a.node = cluster.New(nodeOptions(cfg, o, a.sender))
		queue = a.node
	}
	a.engine = engine.New(engine.Options{
		DB: a.db, Clock: o.Clock, Logger: o.Logger, Queue: queue, Advance: notingFullDisk(o.Logger, a.advance), Fire: fire(a.boards, newSchedules(a.own.runs, a.outbox)),
		Workers: cfg.Limits.RunningSessions, OnDemand: o.OnDemand,
	})
	a.inbound = a.newInbound()
	a.serve(a.own)
	a.front = console.New(console.Options{API: a.own.server, DB: a.db, Clock: o.Clock, AdminKey: o.AdminKey, PublicURL: cfg.PublicURL})
	a.sender.Start(o.OnDemand)
	if o.Node != nil {
		err = a.vault.Load(ctx)
	}
	if err == nil {
		err = a.engine.Start(ctx)
	}
	a.inbound.Start(o.OnDemand)
	if err != nil {
		return nil, errors.Join(err, a.Close(ctx))
	}
	return a, nil
}

// fire gives each wake to the package that owns its subject.
func fire(boards board.Manager, schedules schedule.Scheduler) func(*store.Tx, store.Wake) error {
	return func(tx *store.Tx, wake store.Wake) error {
		if id.Board.Names(wake.Subject) {
			return boards.Fire(tx, wake)
		}
		if id.Batch.Names(wake.Subject) {
			return batch.Fire(tx, wake)
		}
		if id.Schedule.Names(wake.Subject) {
			return schedules.Fire(tx, wake)
		}
		return sessions.Fire(tx, wake)
	}
}

// reconcile closes what the folder's last holder left open. The lock proves
// that it is gone.
func reconcile(tx *store.Tx) error {
	if err := tx.ForgetLines(); err != nil {
		return err
	}
	held, err := tx.HeldSessions()
	for i := 0; i < len(held) && err == nil; i++ {
		err = sessions.Edit(tx, held[i], harness.Recover)
	}
	if err != nil {
		return err
	}
	return tx.DropUnfinishedUploads("")
}

// Handler serves the HTTP API and the web console.
func (a *App) Handler() http.Handler { return a.watch.Watch(a.front) }

// ConsoleLink returns the path of a link that signs in to the console once, and opens a page.
func (a *App) ConsoleLink(page string) string { return a.front.Link(page) }

// Busy reports whether work that this process took on is queued or running.
func (a *App) Busy() bool {
	busy, _ := a.engine.Busy(context.Background()) // a store that cannot be read runs nothing
	return busy
}

// WaitIdle returns once the app is not busy, and has tried each webhook delivery that is due.
func (a *App) WaitIdle(ctx context.Context) error {
	if err := a.inbound.WaitIdle(ctx); err != nil {
		return err
	}
	if err := a.engine.WaitIdle(ctx); err != nil {
		return err
	}
	if err := a.inbound.WaitIdle(ctx); err != nil { // for the verdicts of that work
		return err
	}
	return a.sender.WaitIdle(ctx)
}

// Close ends the open streams, lets model calls in flight finish until ctx ends,
// aborts the rest, and frees the folder. Unfinished sessions go on at the next start.
func (a *App) Close(ctx context.Context) error {
	a.mu.Lock()
	profiles := append(slices.Collect(maps.Values(a.guests)), a.own)
	a.mu.Unlock()
	for _, p := range profiles {
		p.server.Close()
	}
	a.inbound.Stop()
	a.engine.Stop(ctx)
	a.sender.Stop(ctx)
	if a.node != nil {
		a.node.Leave()
	}
	for _, p := range profiles {
		p.loop.Outside.Background.Close()
	}
	if a.vms != nil {
		a.vms.Close()
	}
	a.watch.Close()
	for _, p := range profiles {
		p.reach.close()
	}
	return a.db.Close()
}
