package machine

import (
	"path"
	"path/filepath"
)

// GitRoot is where a sandbox has the parts of a GitDir that lie outside the workspace.
const GitRoot = "/run/git"

// Fence is what a mounted folder keeps from agents, beyond the fixed rules of
// package workspace. Its paths are relative to the folder.
type Fence struct {
	// Secrets can be neither read nor changed.
	Secrets []string
	// ReadOnly has what no snapshot could bring back.
	ReadOnly []string
	// GitDirs replace the folder's own, in a sandbox.
	GitDirs []GitDir
	// Excludes are the ignore patterns that hold before those of the folder's files.
	Excludes string
	// NoRecordings keeps walks of the folder from coming to what `cadre run --record` has written.
	NoRecordings bool
}

// GitDir is a git directory that a sandbox has in place of a real one.
type GitDir struct {
	// Path is the .git that it replaces, which may be a folder or a file.
	Path string
	// Standin is the host folder to show. The name of its parent is unique in a Fence.
	Standin string
	// Objects is the real one's object folder, which is seen read-only at
	// SeenObjects. Alternates are those from which that borrows in turn.
	Objects    string
	Alternates []string
}

// SeenStandin is where a sandbox has Standin, if Path is a file.
func (g GitDir) SeenStandin() string {
	return path.Join(GitRoot, filepath.Base(filepath.Dir(g.Standin)), "git")
}

// SeenObjects is where a sandbox has Objects.
func (g GitDir) SeenObjects() string { return path.Join(path.Dir(g.SeenStandin()), "objects") }
