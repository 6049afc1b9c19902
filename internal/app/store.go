package app

import (
	"context"
	"fmt"

	"github.com/cadre/cadre/internal/clock"
	"github.com/cadre/cadre/internal/disk"
	"github.com/cadre/cadre/internal/store"
)

// openStore opens a data folder, with the help of its reserve if the disk is full.
func openStore(ctx context.Context, dir string, clk clock.Clock) (*store.DB, error) {
	db, err := store.Open(ctx, dir, clk)
	if store.IsFull(err) && disk.Folder(dir).Release() {
		db, err = store.Open(ctx, dir, clk)
	}
	switch {
	case store.IsFull(err):
		return nil, fmt.Errorf("the data folder's disk is full; free some space there, and start again (%w)", err)
	case err == nil:
		disk.Folder(dir).Balance()
	}
	return db, err
}
