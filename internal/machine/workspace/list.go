package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/format/recording"
)

// MaxList is the most files that one call of List returns.
const MaxList = 1000

// Entry describes a file, a folder or a link.
type Entry struct {
	// Path is relative to the workspace.
	Path     string
	Mode     fs.FileMode
	Size     int64
	Modified time.Time
}

func newEntry(resolved string, info fs.FileInfo) Entry {
	return Entry{Path: resolved, Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime()}
}

// sortKey orders a folder where the paths below it belong.
func (e Entry) sortKey() string {
	if e.Mode.IsDir() {
		return e.Path + "/"
	}
	return e.Path
}

// List returns up to limit regular files below a folder whose paths sort after
// the cursor, and the cursor of the next page, which is empty after the last.
// A limit out of range means MaxList. It enters git's own folder only if dir is in that.
func (w *Workspace) List(ctx context.Context, dir, cursor string, limit int) (files []Entry, next string, err error) {
	return w.list(ctx, dir, cursor, limit, false)
}

// ListShallow is List for the files and folders that are directly in a folder.
func (w *Workspace) ListShallow(ctx context.Context, dir, cursor string, limit int) (entries []Entry, next string, err error) {
	return w.list(ctx, dir, cursor, limit, true)
}

func (w *Workspace) list(ctx context.Context, dir, cursor string, limit int, shallow bool) (files []Entry, next string, err error) {
	if limit <= 0 || limit > MaxList {
		limit = MaxList
	}
	err = w.Walk(ctx, dir, func(e Entry) error {
		key, isDir := e.sortKey(), e.Mode.IsDir()
		switch listed := e.Mode.IsRegular() || isDir && shallow; {
		case isDir && (path.Base(e.Path) == gitName || key < cursor && !strings.HasPrefix(cursor, key)):
			return fs.SkipDir
		case !listed || key <= cursor:
		case len(files) == limit:
			next = files[limit-1].sortKey()
			return fs.SkipAll
		default:
			files = append(files, e)
		}
		if isDir && shallow {
			return fs.SkipDir
		}
		return nil
	})
	return files, next, err
}

// Walk visits all that is below a folder, in the byte order of the paths. It
// follows no link, and passes over what is hidden or cannot be read. Visit may
// return fs.SkipDir to stay out of a folder, or fs.SkipAll to end the walk.
func (w *Workspace) Walk(ctx context.Context, name string, visit func(Entry) error) error {
	resolved, err := w.resolve(name)
	if err != nil {
		return pathError("list", name, err)
	}
	dir, err := w.openDir(resolved, nil)
	if err != nil {
		return pathError("list", name, err)
	}
	defer dir.Close()
	if err := w.walk(ctx, dir, resolved, visit); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

func (w *Workspace) walk(ctx context.Context, dir *os.Root, resolved string, visit func(Entry) error) error {
	for _, entry := range w.entries(dir, resolved) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := visit(entry); errors.Is(err, fs.SkipDir) {
			continue
		} else if err != nil {
			return err
		}
		if !entry.Mode.IsDir() || strings.Count(entry.Path, "/") >= maxDepth {
			continue
		}
		child, err := openChild(dir, path.Base(entry.Path))
		if err != nil {
			continue
		}
		err = w.walk(ctx, child, entry.Path, visit)
		child.Close()
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// entries returns what can be seen of a folder, sorted.
func (w *Workspace) entries(dir *os.Root, resolved string) []Entry {
	file, err := dir.Open(".")
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(-1) // what was read before a failure is still of use
	var entries []Entry
	for _, name := range names {
		child := path.Join(resolved, name)
		if info, err := dir.Lstat(name); err == nil && !w.isHidden(child) && !w.isUnlistedRecording(child) {
			entries = append(entries, newEntry(child, info))
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.sortKey(), b.sortKey()) })
	return entries
}

func (w *Workspace) isUnlistedRecording(resolved string) bool {
	if !w.fence.NoRecordings || path.Ext(resolved) != recording.Extension {
		return false
	}
	file, _, err := w.openExact(resolved)
	if err != nil {
		return false
	}
	defer file.Close()
	return recording.Is(file)
}
