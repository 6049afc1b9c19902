package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"slices"
	"strconv"

	"github.com/cadre/cadre/internal/base/refusal"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/batch"
	"github.com/cadre/cadre/internal/core/document"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/workspace"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/rules/session"
	"github.com/cadre/cadre/internal/store"
)

// errUnread sends a call out of its transaction to have its workspace files
// read. WithFiles then runs its handler again.
var errUnread = errors.New("the call's files are yet to be read")

var resultRef = regexp.MustCompile(`^result:([a-z][a-z0-9_-]*)(?:#([0-9]{1,6}))?$`)

// compose makes the input for another session of a call's text and files:
// documents of the run, workspace paths, and refs of results.
func (in invocation) compose(words string, files []string) (session.Message, error) {
	r, s := in.tree.Tx.Reader, in.session
	input := session.Message{Text: words, From: s.ID}
	row, files, err := in.takeRow(files)
	if err != nil {
		return input, err
	} else if row != "" {
		input.Paths, input.Embedded = []string{batch.ItemName}, row
	}
	paths, err := workspacePaths(r, s.DocumentScope(), files)
	if err != nil {
		return input, err
	}
	if len(paths) > 0 && s.MachineID != "" && !s.OnlyChecks && in.embedded == nil {
		return input, errUnread
	}
	for _, name := range files {
		worded, isEmbedded := in.embedded[name]
		if ref := resultRef.FindStringSubmatch(name); ref != nil {
			if worded, err = in.embedResult(name, ref[1], ref[2]); err != nil {
				return input, err
			}
		} else if !isEmbedded {
			input.Files = append(input.Files, name)
			continue
		}
		if !slices.Contains(input.Paths, name) {
			input.Paths, input.Embedded = append(input.Paths, name), input.Embedded+worded
		}
	}
	input.Files, err = document.Known(r, s.DocumentScope(), input.Files)
	return input, err
}

// takeRow returns a batch's row in place of its name, if that is among some files. To a model it looks like any document.
func (in invocation) takeRow(files []string) (row string, others []string, err error) {
	s := in.session
	if s.Options.BatchID == "" || !slices.Contains(files, batch.ItemName) {
		return "", files, nil
	}
	item, err := in.tree.Tx.RunningItem(s.Options.BatchID, s.ID)
	if err != nil || item.Input == "" {
		return "", files, err
	}
	return document.Tagged(batch.ItemName, item.Input), slices.DeleteFunc(slices.Clone(files), func(name string) bool { return name == batch.ItemName }), nil
}

func (in invocation) embedResult(name, label, number string) (string, error) {
	n, _ := strconv.Atoi(number) // 0 where there is none
	result, err := in.runner.Owner(in.tree, in.session, in.set).Result(label, n)
	return document.Tagged(name, cmp.Or(result.Text, string(result.StructuredOutput), result.Error)), err
}

// workspacePaths returns those of some names that are neither documents of the run nor results.
func workspacePaths(r *store.Reader, scope string, names []string) (paths []string, err error) {
	for _, name := range names {
		switch _, err := r.RunFile(scope, name); {
		case err == nil || resultRef.MatchString(name):
		case errors.Is(err, store.ErrNotFound):
			paths = append(paths, name)
		default:
			return nil, err
		}
	}
	return paths, nil
}

// WithFiles reads the workspace files that a call names, outside any
// transaction, and returns the change that completes the call.
func (r Runner) WithFiles(ctx context.Context, db *store.DB, o Outside, scope string, set Set, spec machine.Spec, call model.ToolCall) (sessions.Change, error) {
	var args struct{ Files []string }
	if err := json.Unmarshal([]byte(call.Args), &args); err != nil {
		return nil, err
	}
	paths, err := store.Get(ctx, db, func(db *store.Reader) ([]string, error) { return workspacePaths(db, scope, args.Files) })
	if err != nil {
		return nil, err
	}
	embedded, err := o.embed(ctx, spec, paths)
	return func(t *sessions.Tree, s *store.Session) error {
		if err != nil {
			return refuse(t, s, call, refusal.New(refusal.UnknownFile,
				"Nothing was sent: %s. Name attached documents, or files in your workspace.", text.Clip(err.Error(), 500)))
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
		if content, err = document.Open(ctx, db, s.DocumentScope(), name); err == nil {
			_, err = files.Write(path, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
