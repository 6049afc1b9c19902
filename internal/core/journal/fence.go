package journal

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/gitdir"
)

const (
	gitName = ".git"
	// maxRepositories is how many of a folder's repositories agents can commit in. The rest are read-only.
	maxRepositories = 32
	// A read-only path costs a mount. So a folder with more than maxInFolder is
	// read-only as a whole, and the deepest give way to their parents until maxMounts are left.
	maxInFolder = 16
	maxMounts   = 128
)

func (v *visit) git() gitdir.Host {
	if !v.run.Local {
		return gitdir.Host{Folder: v.folder.path}
	}
	return gitdir.Host{Folder: v.folder.path, Environ: v.spec.UserEnviron(v.Environ)}
}

// findRepositories starts afresh with the repository that is the folder, or holds it.
func (v *visit) findRepositories(ctx context.Context) {
	v.folder.repositories, v.folder.repositoriesOf = map[string]*gitdir.Repository{}, v.run.ID
	for dir, name := v.folder.path, "."; dir != filepath.Dir(dir); dir, name = filepath.Dir(dir), path.Join(name, "..") {
		if _, err := os.Lstat(filepath.Join(dir, gitName)); err != nil {
			continue
		}
		if found, err := v.git().Open(ctx, name); err == nil {
			v.folder.repositories[name] = found
			return
		}
	}
}

// updateRepositories follows the last snapshot, and reports whether that found a new one.
func (v *visit) updateRepositories(ctx context.Context) (opened bool) {
	known := v.folder.repositories
	maps.DeleteFunc(known, func(name string, _ *gitdir.Repository) bool {
		return filepath.IsLocal(name) && !slices.Contains(v.now.Repositories, name)
	})
	for _, name := range v.now.Repositories {
		if _, tried := known[name]; !tried && len(known) < maxRepositories {
			known[name], _ = v.git().Open(ctx, name) // the fence makes it read-only instead
			opened = opened || known[name] != nil
		}
	}
	if ctx.Err() != nil {
		v.folder.repositoriesOf = ""
	}
	return opened
}

func (v *visit) repositories() (open []*gitdir.Repository) {
	for _, name := range slices.Sorted(maps.Keys(v.folder.repositories)) {
		if r := v.folder.repositories[name]; r != nil {
			open = append(open, r)
		}
	}
	return open
}

func (v *visit) tracked(ctx context.Context) func(string) bool {
	repositories := v.repositories()
	for _, r := range repositories {
		_ = r.ReadIndex(ctx) // a broken index tracks what it last did
	}
	return func(name string) bool {
		return slices.ContainsFunc(repositories, func(r *gitdir.Repository) bool { return r.Tracks(name) })
	}
}

// excludes are those of the outermost repository. For one that holds the folder,
// the patterns of the ignore files on the way count as if they stood at its top.
func (v *visit) excludes() string {
	for _, r := range v.repositories() {
		if r.Path != "." && filepath.IsLocal(r.Path) {
			continue
		}
		patterns := []string{r.Excludes}
		for dir := r.Path; dir != "."; dir = path.Dir(dir) {
			content, _ := os.ReadFile(filepath.Join(v.folder.path, dir, ".gitignore")) // it need not exist
			patterns = append(patterns, string(content))
		}
		return strings.Join(patterns, "\n")
	}
	return ""
}

// gitDirsInside returns the real git directories that lie in the folder under other names than .git.
func (v *visit) gitDirsInside() (inside []string) {
	for _, r := range v.repositories() {
		if name, err := filepath.Rel(v.folder.path, r.Common); err == nil && name != "." && filepath.IsLocal(name) && !inGitDir(name) {
			inside = append(inside, name)
		}
	}
	return inside
}

func inGitDir(name string) bool { return strings.Contains("/"+name+"/", "/"+gitName+"/") }

// standins are the agents' git directories. Without a sandbox nothing could show them.
func (v *visit) standins() (standins []gitdir.Standin) {
	for _, r := range v.repositories() {
		if v.isSandboxed() && filepath.IsLocal(r.Path) && !isLink(filepath.Join(v.folder.path, r.Path, gitName)) {
			standins = append(standins, r.Standin(v.spec.Home))
		}
	}
	return standins
}

func isLink(name string) bool { _, err := os.Readlink(name); return err == nil }

func (v *visit) fence() machine.Fence {
	fence := machine.Fence{Secrets: v.now.Secrets, ReadOnly: slices.Concat(cover(v.now.TooLarge), v.gitDirsInside()), Excludes: v.excludes()}
	fence.NoRecordings = v.run.Reuse.Record || v.run.Reuse.Replay != "" || v.run.Reuse.File != ""
	for _, name := range v.now.Repositories {
		if name = path.Join(name, gitName); !isLink(filepath.Join(v.folder.path, name)) {
			fence.ReadOnly = append(fence.ReadOnly, name) // unless a stand-in replaces it
		}
	}
	for _, standin := range v.standins() {
		fence.GitDirs = append(fence.GitDirs, standin.Mount())
	}
	return fence
}

// cover returns a short, sorted list of paths that holds all those given.
func cover(paths []string) []string {
	depth := 0
	for _, name := range paths {
		depth = max(depth, strings.Count(name, "/"))
	}
	for ; depth > 0; depth-- {
		inFolder := map[string]int{}
		for _, name := range paths {
			if strings.Count(name, "/") == depth {
				inFolder[path.Dir(name)]++
			}
		}
		var kept []string
		for _, name := range paths {
			if dir := path.Dir(name); inFolder[dir] > maxInFolder || inFolder[dir] > 0 && len(paths) > maxMounts {
				name = dir
			}
			kept = append(kept, name)
		}
		slices.Sort(kept)
		paths = slices.Compact(kept)
	}
	return paths
}
