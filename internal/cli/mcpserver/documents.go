package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cadre/cadre/internal/cli/attach"
)

const (
	maxDocuments = 1000
	// maxDocumentBytes is the most of a document that a model is shown. Agents that
	// can use a larger file find it in the workspace.
	maxDocumentBytes = 128 << 10
)

// findDocuments returns the files that patterns name, as paths from the
// workspace. No pattern or link leads out of it.
func (s *server) findDocuments(patterns []string) (paths []string, err error) {
	if len(patterns) == 0 {
		return nil, nil
	}
	if s.Workspace == "" {
		return nil, errors.New("files: there is no workspace to read them from. Put their text in the task, or ask the person to start `cadre mcp` with --workspace")
	}
	root, err := os.OpenRoot(s.Workspace)
	if err != nil {
		return nil, fmt.Errorf("files: %w", err)
	}
	defer root.Close()
	for _, pattern := range patterns {
		matches, err := match(root, pattern)
		if err != nil {
			return nil, fmt.Errorf("files: %s: %w", pattern, err)
		}
		paths = append(paths, matches...)
		slices.Sort(paths)
		if paths = slices.Compact(paths); len(paths) > maxDocuments {
			return nil, fmt.Errorf("files names more than the %d that a run takes: narrow it, or split the work", maxDocuments)
		}
	}
	return paths, nil
}

// match takes pattern as a path if there is one, and as a glob otherwise.
func match(root *os.Root, pattern string) (paths []string, err error) {
	if within, err := filepath.Rel(root.Name(), pattern); err == nil {
		pattern = within
	}
	if !filepath.IsLocal(pattern) {
		return nil, fmt.Errorf("it is outside the workspace, %s", root.Name())
	}
	paths = []string{filepath.ToSlash(filepath.Clean(pattern))}
	if _, err := root.Lstat(pattern); err != nil {
		if paths, err = doublestar.Glob(root.FS(), paths[0], doublestar.WithNoHidden(), doublestar.WithNoFollow(), doublestar.WithFilesOnly()); err != nil {
			return nil, err
		}
		paths = slices.DeleteFunc(paths, func(path string) bool { return attach.IsUnaskedSecret(pattern, path) })
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no file in %s matches", root.Name())
	}
	for _, path := range paths {
		switch info, err := root.Stat(path); {
		case err != nil:
			return nil, err
		case !info.Mode().IsRegular():
			return nil, fmt.Errorf("%s is not a file: for a folder's files, give %s/**", path, path)
		case info.Size() > maxDocumentBytes:
			return nil, fmt.Errorf("%s is over %d KiB: name its path in the task instead, for an agent that has file tools", path, maxDocumentBytes>>10)
		}
	}
	return paths, nil
}

// upload stores documents, and returns the same ids whenever it is repeated for
// the start that identity names.
func (s *server) upload(ctx context.Context, c call, paths []string, identity any) (ids, warnings []string, err error) {
	if len(paths) == 0 {
		return nil, nil, nil
	}
	root, err := os.OpenRoot(s.Workspace)
	if err != nil {
		return nil, nil, err
	}
	defer root.Close()
	for _, path := range paths {
		content, err := fs.ReadFile(root.FS(), path)
		if err != nil {
			return nil, nil, fmt.Errorf("files: %w", err)
		}
		ctx, _ := once(ctx, identity, path)
		file, err := c.UploadFile(ctx, path, content)
		if err != nil {
			return nil, nil, fmt.Errorf("files: %s: %w", path, err)
		}
		if ids = append(ids, file.ID); !file.Embedded {
			warnings = append(warnings, "No model will see the content of "+path+", which is not text.")
		}
	}
	return ids, warnings, nil
}
