package worktree

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cadre/cadre/internal/text"
)

// The kinds of Change.
const (
	Added    = "added"
	Modified = "modified"
	Deleted  = "deleted"
)

const (
	// maxHashedBytes is the size past which a file is judged by its size and time.
	maxHashedBytes = 1 << 20
	// listTimeout ends a git that waits for ever, as on a .gitignore that is a FIFO.
	listTimeout = 30 * time.Second
)

// Change is a file that differs from a snapshot.
type Change struct {
	// Path is relative to the snapshot's folder. An agent may have chosen it, so it
	// can hold control characters.
	Path string
	Kind string
}

// State is the files of a folder at one moment.
type State struct {
	dir string
	// repository holds the options that tie git to the repository first found, so
	// that one made since cannot take its place.
	repository []string
	files      map[string]fingerprint
}

// fingerprint is equal for files that git would take to be the same.
type fingerprint struct {
	mode           fs.FileMode
	content        [sha256.Size]byte
	size, modified int64 // only where content is not known
}

// Snapshot records the files below dir that git tracks or does not ignore. A
// nested repository or a submodule counts as one entry, and is not looked into.
// It fails if dir is not in a git working tree.
func Snapshot(ctx context.Context, dir string) (State, error) {
	s := State{dir: dir}
	found, err := s.git(ctx, "rev-parse", "--absolute-git-dir", "--show-toplevel")
	if err != nil {
		return State{}, err
	}
	gitDir, top, _ := strings.Cut(strings.TrimSuffix(found, "\n"), "\n")
	s.repository = []string{"--git-dir", gitDir, "--work-tree", top}
	if s.files, err = s.scan(ctx); err != nil {
		return State{}, err
	}
	return s, nil
}

// Changes compares the files now with the snapshot, in order of path. Commits
// made in between make no difference.
func (s State) Changes(ctx context.Context) ([]Change, error) {
	now, err := s.scan(ctx)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for name, is := range now {
		if was, existed := s.files[name]; !existed {
			changes = append(changes, Change{name, Added})
		} else if was != is {
			changes = append(changes, Change{name, Modified})
		}
	}
	for name := range s.files {
		if _, exists := now[name]; !exists {
			changes = append(changes, Change{name, Deleted})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

// scan looks at the files that git lists, and at those of the snapshot, which it
// may since have been told to ignore.
func (s State) scan(ctx context.Context) (map[string]fingerprint, error) {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	list, err := s.git(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return nil, err
	}
	files := map[string]fingerprint{}
	for _, name := range slices.AppendSeq(splitPaths(list), maps.Keys(s.files)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		name = strings.TrimSuffix(name, "/")
		if _, done := files[name]; done {
			continue
		}
		info, err := root.Lstat(name)
		if err == nil { // or else it is gone, or behind a link that leads out
			files[name] = takeFingerprint(root, name, info)
		}
	}
	return files, nil
}

func takeFingerprint(root *os.Root, name string, info fs.FileInfo) fingerprint {
	f := fingerprint{mode: info.Mode() & (fs.ModeType | 0o100)}
	if info.IsDir() {
		return f
	}
	if content, ok := readSmall(root, name, info); ok {
		f.content = sha256.Sum256(content)
	} else {
		f.size, f.modified = info.Size(), info.ModTime().UnixNano()
	}
	return f
}

// readSmall returns a link's target, or a small regular file's content.
func readSmall(root *os.Root, name string, info fs.FileInfo) (content []byte, ok bool) {
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := root.Readlink(name)
		return []byte(target), err == nil
	}
	if !info.Mode().IsRegular() || info.Size() > maxHashedBytes {
		return nil, false
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	content = make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err == nil
}

// git runs git on the host. It is safe only for commands that read no file's
// content and enter no submodule, where fsmonitor is the one program to turn off.
func (s State) git(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"-c", "core.fsmonitor="}, s.repository, args)...)
	cmd.Dir = s.dir
	// A partial clone would fetch what it lacks, through whatever program its settings name.
	cmd.Env = append(cmd.Environ(), "GIT_ALLOW_PROTOCOL=")
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = cmp.Or(ctx.Err(), errors.New(text.Line(string(exit.Stderr), 500)))
	}
	if err != nil {
		return "", fmt.Errorf("list the files of %s: %w", s.dir, err)
	}
	return string(output), nil
}
