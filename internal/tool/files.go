package tool

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/workspace"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/refusal"
	"github.com/cadre/cadre/internal/session"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/text"
)

// workspacePaths returns those of some names that are no documents of the run.
func workspacePaths(r *store.Reader, runID string, names []string) (paths []string, err error) {
	for _, name := range names {
		if _, err := r.RunFile(runID, name); errors.Is(err, store.ErrNotFound) {
			paths = append(paths, name)
		} else if err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// SendWithFiles reads the workspace files that a send names, outside any
// transaction, and returns the change that completes the send.
func (r Runner) SendWithFiles(ctx context.Context, db *store.DB, o Outside, runID string, set Set, spec machine.Spec, call model.ToolCall) (session.Change, error) {
	var args struct{ Files []string }
	if err := json.Unmarshal([]byte(call.Args), &args); err != nil {
		return nil, err
	}
	paths, err := store.Get(ctx, db, func(db *store.Reader) ([]string, error) { return workspacePaths(db, runID, args.Files) })
	if err != nil {
		return nil, err
	}
	embedded, err := o.embed(ctx, spec, paths)
	return func(t *session.Tree, s *store.Session) error {
		if err != nil {
			return t.Answer(s, call, session.Refused(refusal.New(refusal.UnknownFile,
				"Nothing was sent: %s. Name attached documents, or files in your workspace.", text.Clip(err.Error(), 500))))
		}
		return r.invoke(t, s, set, call, embedded)
	}, nil
}

func (o Outside) embed(ctx context.Context, spec machine.Spec, paths []string) (map[string]string, error) {
	files, err := o.Fleet.Open(spec)
	if err != nil {
		return nil, err
	}
	defer files.Close()
	embedded := map[string]string{}
	for _, path := range paths {
		worded, err := embedFile(files, path)
		if err != nil {
			return nil, err
		}
		embedded[path] = o.Redact(ctx, worded)
	}
	return embedded, nil
}

func embedFile(files *workspace.Workspace, path string) (string, error) {
	file, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	return document.Embed(path, info.Size(), file)
}

// PlaceDocuments copies a session's documents into its workspace, where a file of that name is not there yet.
func (o Outside) PlaceDocuments(ctx context.Context, db *store.DB, s *store.Session, spec machine.Spec) error {
	files, err := o.Fleet.Open(spec)
	if err != nil {
		return err
	}
	defer files.Close()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.Unplaced))) {
		path := document.Path(name)
		if _, err := files.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var content io.Reader
		if content, err = document.Open(ctx, db, s.RunID, name); err == nil {
			_, err = files.Write(path, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
