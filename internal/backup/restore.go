package backup

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/store"
)

const (
	maxManifestBytes = 1 << 20
	// unfinishedName is the database's name until all else is in place.
	unfinishedName = store.FileName + ".restoring"
	// lostAndFound is all that a new volume holds.
	lostAndFound = "lost+found"
)

// Verify reads an archive to its end, and returns its manifest if it is whole.
func Verify(archive io.Reader) (Manifest, error) {
	return read(archive, func(*tar.Header, io.Reader) error { return nil })
}

// read gives each entry but the manifest to visit.
func read(archive io.Reader, visit func(*tar.Header, io.Reader) error) (manifest Manifest, err error) {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return manifest, damaged(err)
	}
	entries := tar.NewReader(unzipped)
	for first := true; ; first = false {
		header, err := entries.Next()
		switch {
		case err != nil:
			return manifest, damaged(err)
		case first != (header.Name == store.FileName):
			return manifest, damaged(fmt.Errorf("it must begin with its only %s", store.FileName))
		case header.Name != manifestName:
			if err := visit(header, content{entries}); err != nil {
				return manifest, err
			}
			continue
		}
		if err = json.NewDecoder(io.LimitReader(entries, maxManifestBytes)).Decode(&manifest); err == nil {
			_, err = io.Copy(io.Discard, unzipped) // the checksum is at the very end
		}
		return manifest, damaged(err)
	}
}

// content tells the faults of an archive from those of the disk that it is copied to.
type content struct{ io.Reader }

func (c content) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	if errors.Is(err, io.EOF) {
		return n, err
	}
	return n, damaged(err)
}

func damaged(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("it is not a whole backup (%w); take another with `cadre backup`", cause)
}

// Restore makes a data folder of an archive. The folder must be empty or absent,
// and is left empty after an error.
func Restore(ctx context.Context, archive io.Reader, dir string) (Manifest, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Manifest{}, err
	}
	present, err := os.ReadDir(dir)
	if err != nil {
		return Manifest{}, err
	}
	if slices.ContainsFunc(present, func(entry fs.DirEntry) bool { return entry.Name() != lostAndFound }) {
		return Manifest{}, fmt.Errorf("the data folder %s is not empty, and nothing is ever overwritten; move it aside, or name a new one with --data", dir)
	}
	manifest, err := unpack(ctx, archive, dir)
	if err != nil {
		for _, name := range append([]string{unfinishedName}, folders...) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
		}
	}
	return manifest, err
}

func unpack(ctx context.Context, archive io.Reader, dir string) (Manifest, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Manifest{}, err
	}
	defer root.Close()
	manifest, err := read(archive, func(header *tar.Header, content io.Reader) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if header.Name == store.FileName {
			return writeFile(root, unfinishedName, 0o600, content)
		}
		return unpackEntry(root, header, content)
	})
	if err != nil {
		return manifest, err
	}
	if _, err := root.Lstat(store.FileName); err == nil {
		return manifest, fmt.Errorf("another process began to use %s; stop it, and restore into an empty folder", dir)
	}
	if err := root.Rename(unfinishedName, store.FileName); err != nil {
		return manifest, err
	}
	return manifest, syncFolder(dir)
}

// unpackEntry writes an entry inside its own workspace or home, whatever links the archive holds.
func unpackEntry(data *os.Root, header *tar.Header, content io.Reader) error {
	parts := strings.SplitN(path.Clean(header.Name), "/", 3)
	if len(parts) < 2 || !slices.Contains(folders, parts[0]) {
		return damaged(fmt.Errorf("%q has no place in a data folder", header.Name))
	}
	owner, name := path.Join(parts[:2]...), append(parts, ".")[2]
	if err := data.MkdirAll(owner, 0o700); err != nil {
		return err
	}
	root, err := data.OpenRoot(owner)
	if err != nil {
		return err
	}
	defer root.Close()
	mode := header.FileInfo().Mode().Perm()
	switch header.Typeflag {
	case tar.TypeDir:
		if err := root.MkdirAll(name, 0o700); err != nil {
			return err
		}
		return root.Chmod(name, mode|0o700) // its files are still to come
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, name)
	case tar.TypeReg:
		if err := writeFile(root, name, mode, content); err != nil {
			return err
		}
		return root.Chtimes(name, header.ModTime, header.ModTime)
	}
	return damaged(fmt.Errorf("%q is no file, folder or link", header.Name))
}

func writeFile(root *os.Root, name string, mode fs.FileMode, content io.Reader) error {
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Sync(), file.Close())
}

func syncFolder(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
