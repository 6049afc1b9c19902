package gitdir

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/cadre/cadre/internal/machine"
)

const alternatesFile = "objects/info/alternates"

// operations are the files that show a merge, a rebase or the like to be under way.
var operations = []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer", "BISECT_LOG"}

// Standin is the git directory that one run's agents have in place of a
// repository's own. Agents write in it, so the host never runs git there, and
// reaches its files only through an os.Root.
type Standin struct {
	real *Repository
	home string
}

// Standin returns the one that is kept below a folder, which no sandbox may see.
func (r *Repository) Standin(dir string) Standin {
	return Standin{r, filepath.Join(dir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(r.Path))))}
}

// Mount says how a sandbox shows it.
func (s Standin) Mount() machine.GitDir {
	mount := machine.GitDir{Path: path.Join(s.real.Path, ".git"), Standin: filepath.Join(s.home, "git"), Objects: filepath.Join(s.real.Common, "objects")}
	for queue := []string{mount.Objects}; len(queue) > 0 && len(mount.Alternates) < 8; queue = queue[1:] {
		list, _ := os.ReadFile(filepath.Join(queue[0], "info", "alternates")) // most repositories have none
		for name := range strings.SplitSeq(string(list), "\n") {
			if filepath.IsAbs(name) && filepath.Base(name) == "objects" {
				mount.Alternates, queue = append(mount.Alternates, name), append(queue, name)
			}
		}
	}
	return mount
}

// record is how the two directories stood when they were last compared.
type record struct {
	// RealStamp and OwnStamp are their fingerprints.
	RealStamp, OwnStamp string
	// Head, Index and Refs are the real repository's.
	Head, Index string
	Refs        map[string]string
	// Own has the stand-in's branches.
	Own map[string]string
	// Given says where each of those that agents have moved went.
	Given map[string]delivery
}

type delivery struct {
	Ref, Tip string
	// Base is the last commit that the person has had a hand in. Agents may rewrite what follows it.
	Base string
}

func (s Standin) load() (rec record, err error) {
	content, err := os.ReadFile(filepath.Join(s.home, "record.json"))
	if err == nil {
		err = json.Unmarshal(content, &rec)
	}
	return rec, err
}

func (s Standin) save(rec record) error {
	content, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	name := filepath.Join(s.home, "record.json")
	if err := os.WriteFile(name+".draft", content, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".draft", name)
}

// Reset has the next Refresh start again from the real repository.
func (s Standin) Reset() error {
	if err := os.Remove(filepath.Join(s.home, "record.json")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s Standin) open() (*os.Root, error) {
	dir := filepath.Join(s.home, "git")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	_ = os.Chmod(dir, 0o700) // a command may have changed it, and a failure shows next
	return os.OpenRoot(dir)
}

func ownStamp(dir *os.Root) string {
	return fingerprint(dir.FS(), "HEAD", "packed-refs", "refs", "logs/HEAD")
}

// Refresh makes the stand-in, or passes on what the person has since done with
// git. One that agents have wrecked is made again.
func (s Standin) Refresh(ctx context.Context) error {
	dir, err := s.open()
	if err != nil {
		return err
	}
	defer dir.Close()
	rec, err := s.load()
	whole := err == nil && !slices.ContainsFunc([]string{"HEAD", "refs", "config", alternatesFile}, func(name string) bool {
		_, err := dir.Lstat(name)
		return err != nil
	})
	stamp := fingerprint(os.DirFS(s.real.Dir), "HEAD", "index") + fingerprint(os.DirFS(s.real.Common), "packed-refs", "refs", "reftable")
	if whole && stamp == rec.RealStamp {
		return nil
	}
	refs, head, err := s.real.refs(ctx)
	if err := errors.Join(err, s.real.ReadIndex(ctx)); err != nil {
		return err
	}
	if !whole || s.follow(dir, &rec, refs, head) != nil {
		if err := errors.Join(s.seed(dir, refs, head), s.keepStart(refs, head)); err != nil {
			return fmt.Errorf("make the agents' git directory: %w", err)
		}
		rec = record{Own: maps.Clone(refs), Given: map[string]delivery{}, OwnStamp: ownStamp(dir)}
	}
	rec.RealStamp, rec.Refs, rec.Head, rec.Index = stamp, refs, head, s.real.indexDigest
	return s.save(rec)
}

// seed empties the directory in place, since a sandbox may have it mounted.
func (s Standin) seed(dir *os.Root, refs map[string]string, head string) error {
	entries, err := fs.ReadDir(dir.FS(), ".")
	for _, entry := range entries {
		err = errors.Join(err, dir.RemoveAll(entry.Name()))
	}
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(refs)) {
		if name != detached {
			packed.WriteString(refs[name] + " " + name + "\n")
		}
	}
	return errors.Join(err, dir.MkdirAll("refs/heads", 0o755), dir.MkdirAll("objects/pack", 0o755),
		write(dir, "packed-refs", packed.String()), write(dir, "config", s.real.standinSettings()), write(dir, "info/exclude", s.real.Excludes),
		copyIn(dir, s.real.Common, "hooks", "shallow", "info/attributes", "logs/refs/stash"), copyIn(dir, s.real.Dir, "info/sparse-checkout"), s.copyReflog(dir),
		s.checkOut(dir, head, refs[head]), write(dir, alternatesFile, s.Mount().SeenObjects()+"\n"))
}

// login matches the user and password of a URL.
var login = regexp.MustCompile(`://[^/\s]*@`)

// copyReflog leaves out logins, which `git pull URL` records.
func (s Standin) copyReflog(dir *os.Root) error {
	log, _ := os.ReadFile(filepath.Join(s.real.Dir, "logs", "HEAD")) // a repository need not keep one
	return write(dir, "logs/HEAD", login.ReplaceAllString(string(log), "://"))
}

// follow passes on the refs that the person has moved, and what they have checked out or staged.
func (s Standin) follow(dir *os.Root, rec *record, refs map[string]string, head string) (err error) {
	for name, id := range refs {
		if id == rec.Refs[name] {
			continue
		}
		if rec.Own[name] = id; name != detached {
			err = errors.Join(err, write(dir, name, id+"\n"))
		}
		delete(rec.Given, name)
		for own, given := range rec.Given { // the person may have pushed them, or built on them
			given.Base = given.Tip
			rec.Given[own] = given
		}
	}
	elsewhere := slices.ContainsFunc(slices.Collect(maps.Values(rec.Given)), func(given delivery) bool { return given.Ref != head })
	if head != rec.Head || refs[head] != rec.Refs[head] || s.real.indexDigest != rec.Index && !elsewhere {
		err = errors.Join(err, s.checkOut(dir, head, refs[head]))
	}
	return err
}

// checkOut gives the stand-in the real HEAD and index, and any operation that is under way.
func (s Standin) checkOut(dir *os.Root, head, commit string) error {
	err := copyIndex(dir, s.real.Dir)
	if head == detached {
		return errors.Join(err, write(dir, "HEAD", commit+"\n"))
	}
	return errors.Join(err, write(dir, "HEAD", "ref: "+head+"\n"), write(dir, head, commit+"\n"))
}

func copyIndex(dir *os.Root, from string) error {
	shared, _ := fs.Glob(os.DirFS(from), "sharedindex.*") // the pattern is valid
	return copyIn(dir, from, slices.Concat(operations, shared, []string{"index", "MERGE_MSG", "MERGE_MODE", "ORIG_HEAD", "REBASE_HEAD"})...)
}

// write replaces a file. A blank line removes it, as for a branch with no commit yet.
func write(dir *os.Root, name, content string) error {
	if content == "\n" {
		return dir.RemoveAll(name)
	}
	return create(dir, name, 0o644, strings.NewReader(content))
}

// create never opens what is there, which a command could have made a FIFO.
func create(dir *os.Root, name string, perm fs.FileMode, content io.Reader) error {
	if err := errors.Join(dir.MkdirAll(path.Dir(name), 0o755), dir.RemoveAll(name)); err != nil {
		return err
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// copyIn makes some files and folders of a real git directory the same in the stand-in.
func copyIn(dir *os.Root, from string, names ...string) (err error) {
	for _, name := range names {
		err = errors.Join(err, dir.RemoveAll(name), copyPath(dir, from, name))
	}
	return err
}

func copyPath(dir *os.Root, from, name string) error {
	source := filepath.Join(from, name)
	if target, err := os.Readlink(source); err == nil {
		return errors.Join(dir.MkdirAll(path.Dir(name), 0o755), dir.Symlink(target, name))
	}
	file, err := os.OpenFile(source, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() { // git judges by an index's time which entries it can trust
		return errors.Join(create(dir, name, info.Mode().Perm(), file), dir.Chtimes(name, info.ModTime(), info.ModTime()))
	}
	children, err := file.Readdirnames(-1)
	for _, child := range children {
		err = errors.Join(err, copyPath(dir, from, path.Join(name, child)))
	}
	return err
}
