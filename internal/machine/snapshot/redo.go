package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Alike reports whether a tree and one of another store have the same files. What
// snapshots have no content for makes no difference, and nor does Python's bytecode.
func (s *Store) Alike(tree ID, other *Store, otherTree ID) (bool, error) {
	if tree == otherTree {
		return true, nil
	}
	own, ownErr := s.List(tree)
	theirs, theirErr := other.List(otherTree)
	counts := func(entries []Entry) []Entry {
		return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return !e.Kept() || e.Name == BytecodeFolder })
	}
	err := cmp.Or(ownErr, theirErr)
	return slices.EqualFunc(counts(own), counts(theirs), func(a, b Entry) (alike bool) {
		if alike = err == nil && a.Name == b.Name && a.Same(b); alike {
			alike, err = s.Alike(a.below(), other, b.below())
		}
		return alike
	}) && err == nil, err
}

// Redo makes a span's changes in a folder. What no snapshot has the
// content of is copied from origin, and whole is false if that lacks some. A secret becomes an empty file.
func (s *Store) Redo(ctx context.Context, span Span, folder, origin string) (whole bool, err error) {
	changes, err := s.Diff(span.Before, span.After)
	if err != nil {
		return false, err
	}
	var kept, others []Change
	for _, c := range changes {
		if c.Before.Kept() && c.After.Kept() {
			kept = append(kept, c)
		} else if path.Base(c.Path) != gitName {
			others = append(others, c)
		}
	}
	if _, failed, err := s.apply(ctx, folder, kept); err != nil {
		return false, err
	} else if len(failed) > 0 {
		return false, fmt.Errorf("restore %q: %w", failed[0].Path, failed[0].Cause)
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return false, err
	}
	defer root.Close()
	whole = true
	for _, c := range others {
		_, absent := root.Lstat(c.Path)
		_, lost := os.Lstat(filepath.Join(origin, c.Path))
		switch {
		case c.Before.Kind != Absent, absent != nil && lost != nil && c.After.Kind != Secret:
			whole = whole && IsBytecode(c.Path)
		case absent == nil:
		case c.After.Kind == Secret:
			err = errors.Join(err, root.WriteFile(c.Path, nil, 0o600))
		default:
			err = errors.Join(err, copyInside(ctx, origin, c.Path, root))
		}
	}
	return whole, err
}

// Renew makes some paths of a folder as they are in origin, which may lack them.
func Renew(ctx context.Context, folder, origin string, names []string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if err = root.RemoveAll(name); err != nil {
			return err
		}
		if _, gone := os.Lstat(filepath.Join(origin, name)); gone == nil {
			if err = root.MkdirAll(path.Dir(name), 0o755); err == nil {
				err = copyInside(ctx, origin, name, root)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// copyInside is Copy to a folder in which agents may be making links, so the copy is made beside that and moved in.
func copyInside(ctx context.Context, origin, name string, root *os.Root) error {
	draft, err := os.MkdirTemp(filepath.Dir(root.Name()), "draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	if err := Copy(ctx, origin, name, draft, nil); err != nil {
		return err
	}
	parent, err := root.OpenFile(path.Dir(name), os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	defer parent.Close()
	return outOfReach(unix.Renameat(unix.AT_FDCWD, filepath.Join(draft, name), int(parent.Fd()), path.Base(name)))
}

// WrittenSince reports whether a file at or below a path, tools' caches aside, may have been written since a time.
func WrittenSince(ctx context.Context, folder, name string, since time.Time) bool {
	const tick = 5 * time.Millisecond // by which the file system's clock may be behind
	files, err := Files(ctx, folder, name, nil)
	return err != nil && !errors.Is(err, os.ErrNotExist) || slices.ContainsFunc(files, func(f Found) bool { return f.Changed.After(since.Add(-tick)) })
}
