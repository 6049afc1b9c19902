package snapshot

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cadre/cadre/internal/base/ignore"
)

// previous returns what the run's last snapshot had at a path.
func (w *walker) previous(name string) Entry {
	entry, err := w.store.Lookup(w.Previous, name)
	w.fail(err)
	return entry
}

// omits reports whether a folder is an ignored dependency or build folder. One that
// is a repository is kept, and so is one that holds a repository which git would now enter.
func (w *walker) omits(n *node, at place, isDependency bool) bool {
	if at.depth > maxDepth {
		return true
	}
	if !isDependency && n.Kind != Omitted && !n.isOneOf(buildFolders, buildMarks) || n.child(gitName) != nil || strings.Contains(at.path+"/", "/"+gitName+"/") {
		return false
	}
	was := w.previous(at.path).Kind
	omitted := was == Omitted && (!w.ByAgents || w.isIgnored(at.path) || !w.mayHoldRepository(at.path)) ||
		was != Omitted && was != Dir && (isDependency || n.isOneOf(buildFolders, buildMarks)) && !w.Tracked(at.path) && w.isIgnored(at.path)
	if omitted && !isDependency {
		w.hideCopiedSettings(at.path, 1)
	}
	return omitted
}

func (w *walker) mayHoldRepository(dir string) bool {
	return fs.WalkDir(w.root.FS(), dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == gitName {
			return fs.ErrExist
		}
		return err
	}) != nil
}

// isIgnored also holds for a folder that ignores all inside it, as a virtual environment may.
func (w *walker) isIgnored(dir string) bool {
	for at := dir; at != "."; at = path.Dir(at) {
		if w.ignoreRules(path.Dir(at)).Match(at, true) {
			return true
		}
	}
	own := strings.Fields(string(w.readSmall(dir + "/.gitignore")))
	return slices.Contains(own, "*") && !slices.ContainsFunc(own, func(line string) bool { return line[0] == '!' && line != "!.gitignore" })
}

// ignoreRules returns those in force in a folder. A walk reads each ignore file once.
func (w *walker) ignoreRules(dir string) ignore.Rules {
	w.mu.Lock()
	rules, known := w.ignoring[dir]
	w.mu.Unlock()
	if known {
		return rules
	}
	if dir == "." {
		rules = rules.With(".", w.Excludes)
	} else {
		rules = w.ignoreRules(path.Dir(dir))
	}
	rules = rules.With(dir, string(w.readSmall(dir+"/.gitignore")))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ignoring[dir] = rules
	return rules
}

// readSmall returns nothing for a file that is missing or cannot be read.
func (w *walker) readSmall(name string) []byte {
	file, err := w.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(file, smallBytes))
	return content
}

// hides reports whether a file with a secret's name is the person's secret.
func (w *walker) hides(name string, seen stamp, in place) bool {
	was := w.previous(name)
	switch {
	case w.Reveals(name):
		return false
	case was.Kind == Secret:
		return true
	case in.inDependency, w.ByAgents && !w.AlsoByPerson && !in.wasOmitted, w.Tracked(name):
		return false
	}
	// One that agents made is theirs until the person writes in it.
	return was.Kind != File || was.Size != seen.Size || was.ID != sha256.Sum256(w.readSmall(name))
}

// Reveals reports whether Reveal covers a path.
func (r Rules) Reveals(name string) bool {
	return slices.ContainsFunc(r.Reveal, func(pattern string) bool {
		return pattern == "." || strings.HasPrefix(name+"/", pattern+"/") || doublestar.MatchUnvalidated(pattern, name)
	})
}

// hideCopiedSettings finds the .env files that a build has copied near the top of its folder.
func (w *walker) hideCopiedSettings(dir string, deeper int) {
	entries, _ := fs.ReadDir(w.root.FS(), dir) // what Cadre cannot list, no command can
	for _, e := range entries {
		switch name := dir + "/" + e.Name(); {
		case e.IsDir() && deeper > 0:
			w.hideCopiedSettings(name, deeper-1)
		case e.Type().IsRegular() && strings.HasPrefix(e.Name(), ".env") && HoldsSecrets(e.Name()) && !w.Reveals(name):
			w.note(&w.found.Secrets, name)
		}
	}
}

// hideLinkedSecrets hides the files that links with a secret's name lead to.
func (w *walker) hideLinkedSecrets(top *node) {
	for _, link := range w.secretLinks {
		folder, _ := filepath.EvalSymlinks(w.root.Name()) // on a failure, Rel fails
		target, _ := filepath.EvalSymlinks(filepath.Join(folder, link))
		name, err := filepath.Rel(folder, target)
		if err != nil || w.Reveals(link) || isExample(path.Base(name)) {
			continue
		}
		n := top
		for part := range strings.SplitSeq(name, "/") {
			if n = n.child(part); n == nil {
				break
			}
		}
		// A link of an agent's making must not take a file out of the snapshots.
		if n != nil && n.Kind == File && w.previous(name).Kind != File && w.hides(name, stamp{}, place{}) {
			n.become(Secret)
			w.note(&w.found.Secrets, name)
		}
	}
}

// isPersonsRepository reports whether a folder's .git was not made by the run's agents.
func (w *walker) isPersonsRepository(in place) bool {
	was := w.previous(in.join(gitName)).Kind
	return in.depth == 0 || was == Omitted || was == Absent && !w.ByAgents
}

func (w *walker) noteTooLarge(n *node, name string) {
	n.Made = w.ByAgents
	if was := w.previous(name); was.Kind == Unkept {
		n.Made = was.Made
	}
	if !n.Made {
		w.note(&w.found.TooLarge, name)
	}
}

// unlock gives the owner back a folder that agents have closed to them, as
// chmod -R 644 does. Or else what is in it would be neither kept nor guarded.
// It reports false for one that the person has closed, which stays so.
func (w *walker) unlock(name string, perm fs.FileMode) bool {
	if !w.ByAgents || w.previous(name).Kind == Secret {
		return false
	}
	if err := w.root.Chmod(name, perm|ownerEntry); !os.IsNotExist(err) {
		w.fail(err)
	}
	return true
}

// isPlaceholder knows what a sandbox makes in order to mount over it: a blank
// file or a folder of such, with the sticky bit.
func (w *walker) isPlaceholder(name string) bool {
	info, err := w.root.Lstat(name)
	switch {
	case err != nil:
		return os.IsNotExist(err)
	case info.Mode()&fs.ModeSticky == 0 || info.Mode()&0o002 != 0:
		return false
	case !info.IsDir():
		return info.Size() <= int64(len(".\n"))
	}
	entries, _ := fs.ReadDir(w.root.FS(), name) // it may have just been cleared
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !w.isPlaceholder(name + "/" + e.Name()) })
}
