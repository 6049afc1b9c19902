package snapshot

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cadre/cadre/internal/base/ignore"
	"github.com/cadre/cadre/internal/machine/internal/drafts"
)

// maxDepth bounds the descriptors that a walk holds. A deeper folder is Omitted.
const maxDepth = 200

// ownerEntry is the permission by which a folder's owner lists it and reaches what it holds.
const ownerEntry = 0o500

// walker brings the nodes of the last Take up to date, and finds the files to read.
type walker struct {
	Rules
	store *Store
	root  *os.Root
	began time.Time
	// helpers has a token for each goroutine at work beside the first.
	helpers chan struct{}
	running sync.WaitGroup

	mu          sync.Mutex
	changed     []changedFile
	secretLinks []string
	ignoring    map[string]ignore.Rules
	found       Snapshot
	failure     error
}

// place is where a walk has come to.
type place struct {
	path         string
	depth        int
	inDependency bool
	// wasOmitted is set where the last snapshot did not look, so that anything may be the person's.
	wasOmitted bool
}

func (p place) join(name string) string {
	if p.depth == 0 {
		return name
	}
	return p.path + "/" + name
}

func (w *walker) walk(ctx context.Context, top *node) error {
	dir, err := w.root.Open(".")
	if err != nil {
		return err
	}
	w.folder(ctx, dir, top, place{path: "."})
	w.running.Wait()
	w.hideLinkedSecrets(top)
	return cmp.Or(ctx.Err(), w.failure)
}

// folder visits an open folder, and closes it.
func (w *walker) folder(ctx context.Context, dir *os.File, n *node, at place) {
	defer dir.Close()
	fd := int(dir.Fd())
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil || ctx.Err() != nil {
		w.fail(err)
		return
	}
	if seen := stampOf(&st); seen != n.Stamp {
		names, err := dir.Readdirnames(-1)
		if !isGone(err) {
			w.fail(err)
		}
		n.relist(names)
		n.Stamp = seen.settledBy(w.began)
	}
	isDependency := n.isOneOf(dependencyFolders, dependencyMarks)
	if at.depth > 0 && w.omits(n, at, isDependency) {
		n.Entry = Entry{Name: n.Name, Kind: Omitted}
		return
	}
	at.wasOmitted = at.wasOmitted || w.ByAgents && n.Kind == Omitted
	n.Kind = Dir
	// An environment made in a folder of the project's own does not make that a dependency.
	at.inDependency = at.inDependency || isDependency && at.depth > 0 && (slices.Contains(dependencyFolders, n.Name) || !w.Tracked(at.path))
	for _, child := range n.Children {
		w.entry(ctx, fd, child, at)
	}
}

// relist keeps what is known of the names that are still there.
func (n *node) relist(names []string) {
	slices.Sort(names)
	children := make([]*node, len(names))
	for i, name := range names {
		if children[i] = n.child(name); children[i] == nil {
			children[i] = &node{Entry: Entry{Name: name}}
		}
	}
	n.Children, n.relisted = children, true
}

// become forgets all that was known of a node, but how its folder's tree has it.
func (n *node) become(kind Kind) {
	*n = node{Entry: Entry{Name: n.Name, Kind: kind}, sealed: n.sealed}
}

func isGone(err error) bool { return os.IsNotExist(err) || err == unix.ENOTDIR || err == unix.ELOOP } //nolint:errorlint // bare from the system call

func (w *walker) entry(ctx context.Context, parent int, n *node, in place) {
	var st unix.Stat_t
	if err := unix.Fstatat(parent, n.Name, &st, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		if n.become(Absent); !isGone(err) && !os.IsPermission(err) {
			w.fail(&fs.PathError{Op: "stat", Path: in.join(n.Name), Err: err})
		}
		return
	}
	switch format := st.Mode & unix.S_IFMT; {
	case st.Mode&unix.S_ISVTX != 0 && w.isPlaceholder(in.join(n.Name)), len(w.Skip) > 0 && slices.Contains(w.Skip, in.join(n.Name)):
		n.become(Absent)
	case format == unix.S_IFREG && drafts.IsName(n.Name): // a write is under way
		n.become(Absent)
	case n.Name == gitName && w.isPersonsRepository(in):
		n.become(Omitted)
		w.note(&w.found.Repositories, in.path)
	case format == unix.S_IFDIR:
		w.descend(ctx, parent, n, &st, place{in.join(n.Name), in.depth + 1, in.inDependency, in.wasOmitted})
	case format == unix.S_IFREG, format == unix.S_IFLNK:
		w.file(n, &st, in)
	default:
		n.become(Absent)
	}
}

func (w *walker) descend(ctx context.Context, parent int, n *node, st *unix.Stat_t, at place) {
	perm := fs.FileMode(st.Mode).Perm()
	if perm&ownerEntry != ownerEntry && int(st.Uid) == os.Geteuid() {
		if !w.unlock(at.path, perm) {
			n.become(Secret)
			w.note(&w.found.Secrets, at.path)
			return
		}
		perm |= ownerEntry
	}
	if n.Kind != Dir && n.Kind != Omitted {
		n.become(Dir)
	}
	fd, err := unix.Openat(parent, n.Name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	switch {
	case isGone(err):
		n.become(Absent)
		return
	case os.IsPermission(err):
		n.become(Dir)
	case err != nil:
		w.fail(&fs.PathError{Op: "open", Path: at.path, Err: err})
	}
	if n.Perm = perm; err != nil {
		return
	}
	dir := os.NewFile(uintptr(fd), at.path)
	select {
	case w.helpers <- struct{}{}:
		w.running.Go(func() {
			w.folder(ctx, dir, n, at)
			<-w.helpers
		})
	default:
		w.folder(ctx, dir, n, at)
	}
}

func (w *walker) file(n *node, st *unix.Stat_t, in place) {
	seen, isLink := stampOf(st), st.Mode&unix.S_IFMT == unix.S_IFLNK
	if HoldsSecrets(n.Name) {
		if name := in.join(n.Name); isLink && !in.inDependency {
			w.note(&w.secretLinks, name)
		} else if !isLink && w.hides(name, seen, in) {
			n.become(Secret)
			w.note(&w.found.Secrets, name)
			return
		}
	}
	if seen == n.Stamp && (n.Kind != Unkept || !w.Tracked(in.join(n.Name))) {
		if n.Kind == Unkept {
			w.noteTooLarge(n, in.join(n.Name))
		}
		return
	}
	if isLink {
		n.become(Link)
	} else {
		n.become(File)
		n.Perm = fs.FileMode(st.Mode).Perm()
	}
	n.Size, n.Stamp = seen.Size, seen.settledBy(w.began)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.changed = append(w.changed, changedFile{n, in.join(n.Name), seen})
}

func (w *walker) note(list *[]string, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	*list = append(*list, name)
}

func (w *walker) fail(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure = cmp.Or(w.failure, err)
}
