package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"sync"

	"golang.org/x/sys/unix"
)

// placing keeps a command from starting while another's placeholder is half written.
var placing sync.Mutex

// holdPlace creates a placeholder if nothing is at a path: a file that holds
// filler, or else a folder.
func (w *Workspace) holdPlace(resolved, filler string) error {
	dir, err := w.openDir(path.Dir(resolved), nil)
	if err != nil {
		return err
	}
	defer dir.Close()
	// A Root refuses the sticky bit, which must be there from the start.
	parent, err := dir.Open(".")
	if err != nil {
		return err
	}
	defer parent.Close()
	name := path.Base(resolved)
	if filler == "" {
		return unix.Mkdirat(int(parent.Fd()), name, unix.S_ISVTX|0o755)
	}
	placing.Lock()
	defer placing.Unlock()
	fd, err := unix.Openat(int(parent.Fd()), name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, unix.S_ISVTX|0o644)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), resolved)
	defer file.Close()
	if _, err = file.WriteString(filler); err != nil {
		_ = dir.Remove(name) // the first failure is the one to report
	}
	return err
}

// needsNoPlaceholder reports whether holdPlace failed because the path exists,
// or because a command could not create it either.
func (w *Workspace) needsNoPlaceholder(resolved string, err error) bool {
	if errors.Is(err, fs.ErrPermission) {
		// A command could make a folder of the user's own writable again.
		var parent unix.Stat_t
		return unix.Stat(path.Join(w.dir, path.Dir(resolved)), &parent) == nil && int(parent.Uid) != os.Geteuid()
	}
	return errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EROFS)
}

// clearPlace removes a path's placeholder, and those made as its parents. One
// that the user has since filled is theirs, and stays.
func (w *Workspace) clearPlace(p protectedPath) {
	for name := p.path; name != "."; name = path.Dir(name) {
		info, err := w.root.Lstat(name)
		if err != nil {
			continue
		}
		if info.Mode()&fs.ModeSticky == 0 {
			return
		}
		if !info.IsDir() {
			if content, err := w.readAll(name, maxGitFileBytes); err != nil || p.filler == "" || string(content) != p.filler {
				return
			}
		}
		if w.root.Remove(name) != nil {
			return
		}
	}
}
