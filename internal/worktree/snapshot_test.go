package worktree_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/cadre/cadre/internal/worktree"
)

// changesOf returns what a script changes below a folder of the repository that setUp makes.
func changesOf(t *testing.T, setUp, folder, script string) string {
	t.Helper()
	dir := t.TempDir()
	onHost(t, dir, setUp)
	state, err := worktree.Snapshot(t.Context(), filepath.Join(dir, folder))
	must(t, err)
	onHost(t, dir, script)
	changes, err := state.Changes(t.Context())
	must(t, err)
	return fmt.Sprint(changes)
}

func TestChanges(t *testing.T) {
	const setUp = "mkdir d; touch d/e; echo '*.log' >.gitignore; ln -s a link; truncate -s 2M big;" + firstCommit + "echo draft >>b; touch loose"
	for name, c := range map[string]struct{ folder, script, want string }{
		"none":           {".", "touch a x.log; git add -A; git commit -qm same; echo loose >.git/info/exclude; git rm -q --cached loose", "[]"},
		"uncommitted":    {".", "echo eno >a; rm loose; touch 'n ew'", "[{a modified} {loose deleted} {n ew added}]"},
		"committed":      {".", "git mv a c; git commit -qm moved", "[{a deleted} {c added}]"},
		"draft undone":   {".", "git checkout -q b", "[{b modified}]"},
		"not content":    {".", "chmod +x a; ln -sf b link; rm b; mkfifo b", "[{a modified} {b modified} {link modified}]"},
		"large":          {".", "echo x >>big", "[{big modified}]"},
		"link leads out": {".", "mv d ../out; ln -s ../out d", "[{d added} {d/e deleted}]"},
		"subfolder":      {"d", "echo x >a; echo x >d/e; git init -q d", "[{e modified}]"},
	} {
		t.Run(name, func(t *testing.T) { equal(t, changesOf(t, setUp, c.folder, c.script), c.want) })
	}
}

func TestChangesRunsNoProgramOfARepository(t *testing.T) {
	marker := filepath.Join(t.TempDir(), "marker")
	script := "mkdir sub loose; (cd sub;" + firstCommit + "); git add sub 2>/dev/null; git init -q loose\n" +
		"for dir in . sub loose; do (cd $dir; echo eno >a;" + arm(marker) + "); done"
	equal(t, changesOf(t, firstCommit, ".", script), "[{.gitattributes added} {a modified} {included added} {loose added} {sub added}]")
	if exists(marker) {
		t.Error("git ran a repository's program")
	}
}

func TestSnapshotNeedsARepository(t *testing.T) {
	dir := t.TempDir()
	onHost(t, dir, "touch file")
	t.Setenv("LC_ALL", "C")
	_, err := worktree.Snapshot(t.Context(), dir)
	failsWith(t, err, "not a git repository")
}
