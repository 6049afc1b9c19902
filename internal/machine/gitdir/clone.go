package gitdir

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// startDir has the stand-in as it was first made. No sandbox sees it, so git may run on a copy.
func (s Standin) startDir() string { return filepath.Join(s.home, "start") }

func (s Standin) keepStart(refs map[string]string, head string) error {
	if _, err := os.Lstat(s.startDir()); err == nil {
		return nil
	}
	draft := s.startDir() + ".draft"
	if err := os.MkdirAll(draft, 0o700); err != nil {
		return err
	}
	dir, err := os.OpenRoot(draft)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := s.seed(dir, refs, head); err != nil {
		return err
	}
	return os.Rename(draft, s.startDir())
}

// Clone gives a work tree that no agent has yet seen a repository of its own, as the real one was when
// the stand-in was made. Its HEAD was then at start. refs replaces some refs, and "" deletes one.
func (s Standin) Clone(ctx context.Context, workTree string, start Move, refs map[string]string) error {
	r := s.real
	clone := &Repository{host: Host{Folder: workTree, Environ: r.host.Environ}, Path: ".", Dir: filepath.Join(workTree, ".git")}
	_, err := r.host.run(ctx, "/", []string{"GIT_ALLOW_PROTOCOL=file", "GIT_DEFAULT_REF_FORMAT=files"}, nil,
		"clone", "--quiet", "--mirror", "--template=", "--", r.Common, clone.Dir)
	if err != nil {
		return err
	}
	dir, err := os.OpenRoot(clone.Dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	place := "ref: " + start.Ref
	if start.Ref == detached {
		place = refs[detached]
	}
	err = errors.Join(write(dir, "config", r.standinSettings()), write(dir, "HEAD", place+"\n"), copyIn(dir, r.Common, "hooks", "info/exclude", "info/attributes"))
	if _, absent := dir.Lstat("shallow"); absent == nil { // git has then cloned no object that is only staged or stashed
		err = errors.Join(err, copyIn(dir, r.Common, "objects", "shallow"))
	}
	kept, keptErr := os.ReadFile(filepath.Join(s.startDir(), "packed-refs")) // a repository that is read-only to agents has no stand-in
	if err == nil && keptErr == nil {
		err = errors.Join(clone.restoreRefs(ctx, dir, string(kept)), copyIn(dir, s.startDir(), "logs", "info/sparse-checkout"))
	}
	for ref, commit := range refs {
		args := []string{"update-ref", "--no-deref", ref, commit}
		if commit == "" {
			args = []string{"update-ref", "-d", ref}
		}
		if err == nil {
			_, err = clone.git(ctx, args...)
		}
	}
	switch {
	case err != nil:
	case keptErr == nil && refs[start.Ref] == start.To:
		err = copyIndex(dir, s.startDir())
	case refs[start.Ref] != "":
		_, err = clone.git(ctx, "read-tree", "HEAD")
	}
	return err
}

var missingObject = regexp.MustCompile(`(?m)^\w+ missing\n`)

// restoreRefs replaces the packed refs, but leaves out those whose objects git has since collected.
func (r *Repository) restoreRefs(ctx context.Context, dir *os.Root, packed string) error {
	present, err := r.feed(ctx, strings.NewReader(packed), "cat-file", "--batch-check=%(objectname) %(rest)")
	if err != nil {
		return err
	}
	return write(dir, "packed-refs", missingObject.ReplaceAllString(present+"\n", ""))
}
