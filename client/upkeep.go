package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/cadre/cadre/api"
)

// BackupOptions vary a backup.
type BackupOptions struct {
	// DatabaseOnly leaves out workspaces and homes.
	DatabaseOnly bool
}

// OpenBackup streams a backup of the data folder, as a gzipped tar archive. The
// caller must close it. A backup that fails midway is an error of Read.
func (c *Client) OpenBackup(ctx context.Context, options BackupOptions) (io.ReadCloser, error) {
	req := request{method: http.MethodGet, path: route("backup"), query: url.Values{}}
	if options.DatabaseOnly {
		req.query.Set("database_only", "true")
	}
	return c.download(ctx, req)
}

// Prune deletes finished runs with their workspaces, and keeps the ledger.
func (c *Client) Prune(ctx context.Context, prune api.Prune) (api.Pruned, error) {
	return write[api.Pruned](ctx, c, http.MethodPost, route("prune"), prune)
}
