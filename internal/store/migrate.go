package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// A released migration is never edited: add another.
//
//go:embed migrations/*.sql
var migrations embed.FS

func migrate(ctx context.Context, pool *sql.DB) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, pool, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return fmt.Errorf("%w; if the file is damaged, restore a backup or choose another data folder", err)
	case current > known:
		closeUntouched(ctx, pool)
		return fmt.Errorf("a newer Cadre wrote it (format %d; this one reads up to %d): upgrade Cadre, or choose another data folder", current, known)
	}
	if err = makeShrinkable(ctx, pool); err == nil && current < known {
		_, err = provider.Up(ctx)
	}
	return err
}
