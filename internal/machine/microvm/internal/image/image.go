// Package image builds what a micro-VM boots from: a copy of an installed
// kernel, and an initial file system that holds Cadre's own binary, bwrap, their
// libraries and a few modules. All else comes from the host while the VM runs.
package image

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cavaliergopher/cpio"

	"github.com/cadre/cadre/internal/machine/microvm/internal/guest"
)

// The files in an image's folder.
const (
	KernelFile = "kernel"
	InitrdFile = "initrd"
)

const folderPrefix = "image-"

// Build returns the folder, in dir, of the image whose first process is init. It
// builds one only if a part has changed, and then removes the others.
func Build(ctx context.Context, dir string, kernel Kernel, init, bwrap string) (string, error) {
	parts := map[string]string{guest.Init: init, guest.Bwrap: bwrap}
	for _, program := range []string{init, bwrap} {
		needed, err := libraries(ctx, program)
		if err != nil {
			return "", err
		}
		for _, library := range needed {
			parts[library] = library
		}
	}
	for i, module := range kernel.modules {
		parts[fmt.Sprintf("%s/%d-%s", guest.Modules, i, filepath.Base(module))] = module
	}
	name, err := nameFor(kernel, parts)
	if err != nil {
		return "", err
	}
	folder := filepath.Join(dir, name)
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	if err := assemble(folder, kernel, parts); err != nil {
		return "", fmt.Errorf("build the VM's image in %s: %w", dir, err)
	}
	others, _ := os.ReadDir(dir) // what is not removed now is at the next build
	for _, other := range others {
		if strings.HasPrefix(other.Name(), folderPrefix) && !strings.HasPrefix(other.Name(), name) {
			_ = os.RemoveAll(filepath.Join(dir, other.Name()))
		}
	}
	return folder, nil
}

func nameFor(kernel Kernel, parts map[string]string) (string, error) {
	sources := maps.Clone(parts)
	sources[kernel.Path] = kernel.Path
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		info, err := os.Stat(sources[name])
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, name, info.Size(), info.ModTime().UnixNano())
	}
	return fmt.Sprintf("%s%.8x", folderPrefix, hash.Sum(nil)), nil
}

// assemble makes the folder appear whole or not at all.
func assemble(folder string, kernel Kernel, parts map[string]string) error {
	if err := os.MkdirAll(filepath.Dir(folder), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(folder), filepath.Base(folder)+"-draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	err = errors.Join(
		create(filepath.Join(draft, InitrdFile), func(w io.Writer) error { return archive(w, parts) }),
		create(filepath.Join(draft, KernelFile), func(w io.Writer) error {
			content, err := os.ReadFile(kernel.Path)
			if err == nil {
				_, err = w.Write(content)
			}
			return err
		}),
	)
	if err == nil {
		err = os.Rename(draft, folder)
	}
	if errors.Is(err, os.ErrExist) {
		return nil // another process has built the same
	}
	return err
}

func create(name string, write func(io.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<20)
	return errors.Join(write(buffered), buffered.Flush(), file.Sync(), file.Close())
}

// archive writes the parts, each of which maps a name in the guest to a host file.
func archive(w io.Writer, parts map[string]string) error {
	out := cpio.NewWriter(w)
	entries := maps.Clone(parts)
	for name := range parts {
		for dir := path.Dir(name); dir != "/"; dir = path.Dir(dir) {
			entries[dir] = ""
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) { // parents first
		var err error
		if source := entries[name]; source == "" {
			err = out.WriteHeader(&cpio.Header{Name: name[1:], Mode: cpio.TypeDir | 0o755})
		} else {
			err = addFile(out, name, source)
		}
		if err != nil {
			return err
		}
	}
	return out.Close()
}

func addFile(out *cpio.Writer, name, source string) error {
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := neededBytes(file)
	if err != nil {
		return err
	}
	if err := out.WriteHeader(&cpio.Header{Name: name[1:], Mode: cpio.TypeReg | 0o755, Size: size}); err != nil {
		return err
	}
	_, err = io.Copy(out, io.NewSectionReader(file, 0, size))
	return err
}
