// Package attach turns the paths, folders and globs of --file and --each into documents
// with unique, readable names.
package attach

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/cadre/cadre/internal/format/recording"
	"github.com/cadre/cadre/internal/machine/snapshot"
)

// The server's limits, checked here so that nothing is sent if one is passed.
const (
	maxDocuments = 1000
	maxItems     = 100_000
	maxSize      = 100 << 20
)

// Document is something to attach to a run. Its content is read on demand, so
// that a large set is never in memory at once.
type Document struct {
	Name string
	// Path is absolute, or empty for a document that is no file.
	Path string
	Read func() ([]byte, error)
}

// Warnf tells a person of something, as fmt.Printf does.
type Warnf = func(format string, args ...any)

// Collect returns the files that patterns name, each once, having checked that all can be read.
// Folders and wildcards leave out hidden files and recordings, and with a warning secret files.
func Collect(patterns []string, warnf Warnf) ([]Document, error) {
	return CollectExcept(patterns, func(string) bool { return false }, warnf)
}

// CollectExcept is Collect without the files whose absolute paths skip accepts.
func CollectExcept(patterns []string, skip func(path string) bool, warnf Warnf) ([]Document, error) {
	return collect("--file", patterns, maxDocuments, skip, warnf)
}

// Each is Collect for the items of a batch. It leaves out the file at the path
// except, to which their results go.
func Each(flag, pattern, except string, warnf Warnf) ([]Document, error) {
	except, err := filepath.Abs(except)
	if err != nil {
		return nil, err
	}
	return collect(flag, []string{pattern}, maxItems, func(path string) bool { return path == except }, warnf)
}

// Exists reports whether a pattern names any file.
func Exists(pattern string) bool { _, err := expand(pattern); return err == nil }

// Covers reports whether a pattern would name a file at a path. Both are absolute.
func Covers(pattern, path string) bool {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if matched, _ := doublestar.PathMatch(pattern, path); matched || path == pattern { // a bad pattern is refused elsewhere
			return true
		}
	}
	return false
}

func collect(flag string, patterns []string, limit int, skip func(string) bool, warnf Warnf) ([]Document, error) {
	var paths, secrets []string
	seen := map[string]bool{}
	for _, pattern := range patterns {
		matches, err := expand(pattern)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, pattern, err)
		}
		for _, match := range matches {
			path, err := filepath.Abs(match)
			if err != nil {
				return nil, err
			}
			if seen[path] || skip(path) || match != pattern && isRecording(path) {
				continue
			}
			if IsUnaskedSecret(pattern, path) {
				secrets = append(secrets, path)
				continue
			}
			if err := check(match); err != nil {
				return nil, fmt.Errorf("%s %s: %w", flag, pattern, err)
			}
			seen[path] = true
			paths = append(paths, path)
		}
	}
	if secrets = slices.DeleteFunc(secrets, func(path string) bool { return seen[path] }); len(secrets) > 0 {
		warnf("%s leaves out files whose names suggest secrets, such as %q (%d in all). To send one, name it by itself.", flag, secrets[0], len(secrets))
	}
	if len(paths) > limit {
		return nil, fmt.Errorf("%s names %d files, and a run takes %d: narrow it, or split the work", flag, len(paths), limit)
	}
	documents := make([]Document, len(paths))
	for i, name := range ShortestNames(paths) {
		if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
			return nil, fmt.Errorf("%s: the name %q is not plain text: rename the file", flag, name)
		}
		documents[i] = Document{Name: name, Path: paths[i], Read: func() ([]byte, error) { return os.ReadFile(paths[i]) }}
	}
	return documents, nil
}

// expand takes pattern as a path if there is one, and as a glob otherwise.
func expand(pattern string) ([]string, error) {
	roots := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		if !strings.ContainsAny(pattern, "*?[{") {
			return nil, fmt.Errorf("%w: check the path", errors.Unwrap(err))
		}
		roots, err = doublestar.FilepathGlob(pattern, doublestar.WithNoHidden(), doublestar.WithNoFollow())
		if err != nil {
			return nil, fmt.Errorf("%w: close each [ and {", err)
		}
	}
	var files []string
	for _, root := range roots {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			files = append(files, root)
			continue
		}
		within, err := visibleFiles(root)
		if err != nil {
			return nil, err
		}
		files = append(files, within...)
	}
	if len(files) == 0 {
		return nil, errors.New("no file matches: check the path, and name hidden files one by one")
	}
	return files, nil
}

// visibleFiles walks dir. It follows links to files but not to folders.
func visibleFiles(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			within, err := visibleFiles(path)
			if err != nil {
				return nil, err
			}
			files = append(files, within...)
		default:
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				files = append(files, path)
			}
		}
	}
	return files, nil
}

// IsUnaskedSecret reports whether a pattern has swept up a secret file, and did not ask for one as prod.env or *.pem does.
func IsUnaskedSecret(pattern, path string) bool {
	name, asked := filepath.Base(path), filepath.Base(pattern)
	matched, _ := doublestar.Match(asked, name)
	return snapshot.HoldsSecrets(name) && name != asked && (!matched || !snapshot.HoldsSecrets(asked))
}

// isRecording reports whether --record wrote a file. Among documents, it would keep its own replay from passing.
func isRecording(path string) bool {
	if filepath.Ext(path) != recording.Extension || check(path) != nil {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return recording.Is(file)
}

func check(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file: save its content to one", path)
	case info.Size() > maxSize:
		return fmt.Errorf("%s is over %d MiB: split it, or leave it out", path, maxSize>>20)
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w: make it readable, or leave it out", err)
	} else if err != nil {
		return err
	}
	return file.Close()
}

// ShortestNames names each of the distinct, absolute paths by its base name,
// with as many of its folders as it takes to tell it from the others.
func ShortestNames(paths []string) []string {
	suffixes := make([][]string, len(paths))
	uses := map[string]int{}
	for i, path := range paths {
		parts := strings.Split(filepath.ToSlash(path), "/")
		for start := range slices.Backward(parts) {
			suffix := strings.Join(parts[start:], "/")
			suffixes[i] = append(suffixes[i], suffix)
			uses[suffix]++
		}
	}
	names := make([]string, len(paths))
	for i := range paths {
		for _, names[i] = range suffixes[i] {
			if uses[names[i]] == 1 {
				break
			}
		}
	}
	return names
}

// FromFS returns the files at the top of fsys.
func FromFS(fsys fs.FS) ([]Document, error) {
	names, err := fs.Glob(fsys, "*")
	documents := make([]Document, len(names))
	for i, name := range names {
		documents[i] = Document{Name: name, Read: func() ([]byte, error) { return fs.ReadFile(fsys, name) }}
	}
	return documents, err
}
