package client

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/cadre/cadre/api"
)

// CreateBatch makes a draft, which spends nothing until [Client.StartBatch].
func (c *Client) CreateBatch(ctx context.Context, create api.BatchCreate) (api.Batch, error) {
	return write[api.Batch](ctx, c, http.MethodPost, route("batches"), create)
}

// AddBatchItems adds up to 1,000 items to the end of a draft.
func (c *Client) AddBatchItems(ctx context.Context, id string, items []api.BatchItem) (api.Batch, error) {
	return write[api.Batch](ctx, c, http.MethodPost, route("batches", id, "items"), api.BatchItems{Items: items})
}

// DeleteBatch discards a draft, and returns it as it was.
func (c *Client) DeleteBatch(ctx context.Context, id string) (api.Batch, error) {
	return write[api.Batch](ctx, c, http.MethodDelete, route("batches", id), nil)
}

// Batch returns a batch. Here and in the methods below, id may also be that of its run.
func (c *Client) Batch(ctx context.Context, id string) (api.Batch, error) {
	return get[api.Batch](ctx, c, route("batches", id), nil)
}

// Batches lists the batches that have been started, newest first.
func (c *Client) Batches() List[api.Batch] { return List[api.Batch]{c, route("batches"), nil} }

// EstimateBatch prices what [Client.StartBatch] would run. It calls no model.
func (c *Client) EstimateBatch(ctx context.Context, id string) (api.BatchEstimate, error) {
	return get[api.BatchEstimate](ctx, c, route("batches", id, "estimate"), nil)
}

// StartBatch runs the items that are pending or have failed. For a draft that
// resumes a batch, it returns that batch, and the draft is gone.
func (c *Client) StartBatch(ctx context.Context, id string, start api.BatchStart) (api.Batch, error) {
	return write[api.Batch](ctx, c, http.MethodPost, route("batches", id, "start"), start)
}

// BatchRows lists a batch's table, in the order of its items.
func (c *Client) BatchRows(id string) List[api.BatchRow] {
	return List[api.BatchRow]{c, route("batches", id, "rows"), nil}
}

// ExportBatch streams a batch's table as a file. The caller must close it. A
// connection that breaks midway is an error of Read.
func (c *Client) ExportBatch(ctx context.Context, id string, format api.ExportFormat) (io.ReadCloser, error) {
	return c.download(ctx, request{method: http.MethodGet, path: route("batches", id, "export"), query: url.Values{"format": {string(format)}}})
}

// FindFile returns the latest readable upload with that name and SHA-256, in
// hexadecimal, so that it need not be sent again.
func (c *Client) FindFile(ctx context.Context, name, sha256 string) (file api.File, found bool, err error) {
	page, err := get[api.Page[api.File]](ctx, c, route("files"), url.Values{"name": {name}, "sha256": {sha256}})
	if err != nil || len(page.Data) == 0 {
		return file, false, err
	}
	return page.Data[0], true, nil
}
