package client

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/cadre/cadre/api"
)

// Machine returns the machine that an [api.Session.ComputerID] names.
func (c *Client) Machine(ctx context.Context, id string) (api.Machine, error) {
	return get[api.Machine](ctx, c, route("machines", id), nil)
}

// WorkspaceFiles lists the files under dir in a session's workspace. An empty
// dir is the whole workspace.
func (c *Client) WorkspaceFiles(sessionID, dir string) List[api.WorkspaceFile] {
	query := url.Values{}
	set(query, "path", dir)
	return List[api.WorkspaceFile]{c, route("sessions", sessionID, "files"), query}
}

// OpenWorkspaceFile streams a file of a session's workspace. The caller must
// close it. A connection that breaks midway is an error of Read.
func (c *Client) OpenWorkspaceFile(ctx context.Context, sessionID, path string) (io.ReadCloser, error) {
	return c.download(ctx, request{method: http.MethodGet, path: fileRoute(sessionID, path)})
}

// download sends req until an answer begins, and returns its body.
func (c *Client) download(ctx context.Context, req request) (io.ReadCloser, error) {
	for failures := 0; ; failures++ {
		body, err := c.open(ctx, req)
		if err == nil {
			return body, nil
		}
		if err := c.backOff(ctx, err, failures); err != nil {
			return nil, err
		}
	}
}

// PutWorkspaceFile streams the first size bytes of content to path in a session's
// workspace, replacing any file there. A repeated request reads content again.
func (c *Client) PutWorkspaceFile(ctx context.Context, sessionID, path string, content io.ReaderAt, size int64) (api.WorkspaceFile, error) {
	return call[api.WorkspaceFile](ctx, c, request{
		method:      http.MethodPut,
		path:        fileRoute(sessionID, path),
		body:        io.NewSectionReader(content, 0, size),
		contentType: "application/octet-stream",
	})
}

// fileRoute sends a path that is not clean as one segment, so that the server
// judges it as written and no router resolves it to another route.
func fileRoute(sessionID, path string) string {
	segments := []string{path}
	if fs.ValidPath(path) {
		segments = strings.Split(path, "/")
	}
	return route(append([]string{"sessions", sessionID, "files"}, segments...)...)
}
