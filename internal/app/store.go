package app

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/base/disk"
	"github.com/cadre/cadre/internal/core/backup"
	"github.com/cadre/cadre/internal/runtime/engine"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/postgres"
	"github.com/cadre/cadre/internal/store/sqlite"
)

// openStore opens a data folder, with the help of its reserve if the disk is full.
func openStore(ctx context.Context, dir string, node *Node, clk clock.Clock, logger *slog.Logger) (*store.DB, error) {
	if err := backup.CheckRestored(dir); err != nil {
		return nil, err
	}
	if node != nil {
		return postgres.Open(ctx, dir, clk, postgres.Options{URL: node.DatabaseURL, Volume: node.Volume, Logger: logger})
	}
	db, err := sqlite.Open(ctx, dir, clk)
	if store.IsFull(err) && disk.Folder(dir).Release() {
		db, err = sqlite.Open(ctx, dir, clk)
	}
	switch {
	case store.IsFull(err):
		return nil, fmt.Errorf("the data folder's disk is full, or refuses writes as past a quota or when it fails; free some space there, and start again (%w)", err)
	case err == nil:
		disk.Folder(dir).Balance()
	}
	return db, err
}

type advance = func(context.Context, engine.Job) error

// notingFullDisk has a worker say why it stands still, and wait until there is room or the engine stops.
func notingFullDisk(logger *slog.Logger, next advance) advance {
	return func(ctx context.Context, job engine.Job) error {
		return next(store.OnFull(ctx, job.Drain, func(cause error) {
			if store.IsFull(cause) {
				logger.Error("the disk is full; a result waits for room", "session_id", job.SessionID)
			} else {
				logger.Error("the disk is failing; a result waits until it can be written", "session_id", job.SessionID, "error", cause)
			}
		}), job)
	}
}
