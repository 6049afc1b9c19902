// Package hostpath compares paths on the host.
package hostpath

import "path/filepath"

// Real returns the absolute form of a path with no symbolic link in it, as far
// as the path exists.
func Real(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// Within returns path relative to dir, if by their names it is dir or lies below it.
func Within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Contains reports whether, by their names, path is dir or lies below it.
func Contains(dir, path string) bool {
	_, ok := Within(dir, path)
	return ok
}

// PassesThrough reports whether an absolute path, or any of its parents, really
// lies in dir, which must be a real path.
func PassesThrough(dir, path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if Contains(dir, Real(path)) {
			return true
		}
	}
	return false
}
