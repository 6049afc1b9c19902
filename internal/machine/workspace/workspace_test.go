package workspace_test

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/workspace"
)

// open lays out a workspace beside a file named secret. A content that starts
// with "-> " makes a link.
func open(t *testing.T, mounted bool, files map[string]string, hidden ...string) *workspace.Workspace {
	t.Helper()
	parent := t.TempDir()
	dir := filepath.Join(parent, "workspace")
	must(t, os.Mkdir(dir, 0o700))
	must(t, os.WriteFile(filepath.Join(parent, "secret"), []byte("hush"), 0o600))
	for name, content := range files {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(t, os.Symlink(strings.ReplaceAll(target, "PARENT", parent), name))
		} else {
			must(t, os.WriteFile(name, []byte(content), 0o750))
		}
	}
	for i, name := range hidden {
		hidden[i] = filepath.Join(dir, name)
	}
	w, err := workspace.Open(machine.Spec{Workspace: dir, Mounted: mounted}, append(hidden, parent))
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(w *workspace.Workspace, name string) (string, error) {
	file, err := w.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	return string(content), err
}

func write(w *workspace.Workspace, name string) error {
	_, err := w.Write(name, strings.NewReader("new"))
	return err
}

func TestNamesThatStayInside(t *testing.T) {
	w := open(t, false, map[string]string{"a/b/file": "x", "near": "-> a/b", "a/absolute": "-> /workspace/a/b/file"})
	for _, name := range []string{"a/b/file", "/workspace/a/b/file", "./a//b/../b/file", "near/file", "near/../b/file", "a/absolute", w.Dir() + "/a/b/file"} {
		if got, err := read(w, name); got != "x" {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	w := open(t, false, map[string]string{
		"up": "-> ..", "out": "-> PARENT/secret", "loop": "-> loop", "data/db": "hush", "alias": "-> data", "dir/file": "",
		"config": "-> dir/real", "dir/real": "hush",
	}, "data", "absent.key", "config")
	must(t, syscall.Mkfifo(filepath.Join(w.Dir(), "fifo"), 0o600))
	for name, want := range map[string]error{
		"../secret": workspace.ErrOutside, "/workspace/../secret": workspace.ErrOutside, "/workspaces/x": workspace.ErrOutside,
		"up/secret": workspace.ErrOutside, "out": workspace.ErrOutside, "new/../../secret": workspace.ErrOutside,
		"data/db": workspace.ErrHidden, "alias/db": workspace.ErrHidden, "absent.key": workspace.ErrHidden, "dir/real": workspace.ErrHidden,
		"fifo": workspace.ErrNotRegular, "dir": workspace.ErrNotRegular, "": workspace.ErrNotRegular,
		"fifo/x": syscall.ENOTDIR, "loop": syscall.ELOOP, "a\x00b": syscall.EINVAL,
	} {
		_, readErr := read(w, name)
		for _, err := range []error{readErr, write(w, name), w.Update(name, func(b []byte) ([]byte, error) { return b, nil })} {
			if !errors.Is(err, want) || strings.Contains(err.Error(), w.Dir()) {
				t.Errorf("%q: got %v, want %v", name, err, want)
			}
		}
	}
	if _, err := workspace.Open(machine.Spec{Workspace: w.Dir()}, []string{w.Dir()}); !errors.Is(err, workspace.ErrHidden) {
		t.Errorf("a hidden folder as the workspace: %v", err)
	}
}

func TestALinkSwappedInGainsNothing(t *testing.T) {
	w := open(t, false, map[string]string{"data/file": "hush", "real/file": "plain", "link": "-> data"}, "data")
	stop, stopped := make(chan struct{}), make(chan error)
	go func() {
		at := func(name string) string { return filepath.Join(w.Dir(), name) }
		var err error
		for {
			select {
			case <-stop:
				stopped <- err
				return
			default:
			}
			for _, name := range []string{"real", "link"} {
				err = errors.Join(err, os.Rename(at(name), at("door")), os.Rename(at("door"), at(name)))
			}
		}
	}()
	for range 5000 {
		if got, _ := read(w, "door/file"); got == "hush" {
			t.Error("read a hidden file")
			break
		}
	}
	close(stop)
	must(t, <-stopped)
}

func TestWriteIsAtomic(t *testing.T) {
	w := open(t, false, map[string]string{"script": "old", "link": "-> script"})
	broken := errors.New("broken")
	if _, err := w.Write("script", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	entries, _ := os.ReadDir(w.Dir())
	if got, _ := read(w, "script"); got != "old" || len(entries) != 2 {
		t.Errorf("a failed write left %q among %v", got, entries)
	}
	must(t, write(w, "link"))
	must(t, write(w, "new/parents/.git/config"))
	if entry, err := w.Stat("script"); err != nil || entry.Size != 3 || entry.Mode&0o100 == 0 {
		t.Errorf("got %+v, %v", entry, err)
	}
	if got, _ := read(w, "script"); got != "new" {
		t.Errorf("a write through a link left %q", got)
	}
}

func TestMountedFoldersProtectWhatRunsOnTheHost(t *testing.T) {
	w := open(t, true, map[string]string{
		".git/config": "[include]\npath = ../extra.cfg\n[Core] hooksPath = \"my hooks\" ; note\n", "door": "-> .git", ".claude": "-> settings",
		"sub/.git": "gitdir: ../store\n", "store/HEAD": "",
	})
	for _, name := range []string{
		".git/config", ".GIT/hooks/x", "door/hooks/x", "extra.cfg", "my hooks/pre-commit", ".claude/x", "settings/x", ".pi/x", ".cadre/x",
		"cadre.yaml", "new/cadre.yaml", "new/.git/config", "sub/.git", "store/config", "store/commondir",
	} {
		if err := write(w, name); !errors.Is(err, workspace.ErrProtected) {
			t.Errorf("%s: %v", name, err)
		}
	}
	for _, name := range []string{".gitignore", "sub/file", "my hooks.txt"} {
		must(t, write(w, name))
	}
	if _, err := read(w, ".git/config"); err != nil {
		t.Error(err)
	}
}

func TestListPagesInPathOrder(t *testing.T) {
	want := []string{"a-b", "a.txt", "a/b/c", "a/z", "a0", "b"}
	files := map[string]string{"data/db": "", "link": "-> a"}
	for _, name := range want {
		files[name] = ""
	}
	w := open(t, false, files, "data")
	for limit := range 8 {
		var got []string
		for cursor, more := "", true; more; more = cursor != "" {
			page, next, err := w.List(t.Context(), "", cursor, limit)
			must(t, err)
			if len(page) == 0 || limit > 0 && len(page) > limit {
				t.Fatalf("a page of %d at limit %d", len(page), limit)
			}
			for _, entry := range page {
				got = append(got, entry.Path)
			}
			cursor = next
		}
		if !slices.Equal(got, want) {
			t.Errorf("limit %d: %v", limit, got)
		}
	}
	if _, _, err := w.List(t.Context(), "absent", "", 0); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
