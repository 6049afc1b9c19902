package image

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	kernelPrefix = "vmlinuz-"
	kernelAdvice = "install one (apt-get install linux-image-cloud-amd64), or name one as machine.vm.kernel"
)

// neededModules are what a guest loads, in the order that usually works.
var neededModules = []string{
	"drivers/virtio/virtio_ring", "drivers/virtio/virtio", "drivers/virtio/virtio_mmio", "drivers/char/virtio_console", "fs/fuse/fuse",
}

// Kernel is a Linux kernel, laid out as its package is: boot/vmlinuz-VERSION
// beside lib/modules/VERSION.
type Kernel struct {
	Path string
	// modules are the files of the neededModules that are not built in.
	modules []string
}

// FindKernel returns the kernel at a path, or with no path the best in /boot.
func FindKernel(path string) (Kernel, error) {
	if path != "" {
		return readKernel(path)
	}
	return bestKernel("/boot")
}

// bestKernel prefers a cloud kernel, which boots sooner, and then the newest.
func bestKernel(dir string) (Kernel, error) {
	paths, _ := filepath.Glob(filepath.Join(dir, kernelPrefix+"*")) // the pattern is valid
	if len(paths) == 0 {
		return Kernel{}, fmt.Errorf("there is no kernel in %s: %s", dir, kernelAdvice)
	}
	slices.SortFunc(paths, func(a, b string) int { return slices.Compare(rank(b), rank(a)) })
	var first error
	for _, path := range paths {
		kernel, err := readKernel(path)
		if err == nil {
			return kernel, nil
		}
		first = cmp.Or(first, err)
	}
	return Kernel{}, first
}

func rank(path string) []int {
	name := filepath.Base(path)
	order := []int{strings.Count(name, "cloud")}
	for digits := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < '0' || r > '9' }) {
		var number int
		_, _ = fmt.Sscanf(digits, "%d", &number) // one that is too large ranks as 0
		order = append(order, number)
	}
	return order
}

func readKernel(path string) (Kernel, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		var file *os.File
		if file, err = os.Open(resolved); err == nil {
			file.Close()
		}
	}
	if err != nil {
		return Kernel{}, fmt.Errorf("cannot read the kernel %s (%w): make it readable, or %s", path, cmp.Or(errors.Unwrap(err), err), kernelAdvice)
	}
	version, named := strings.CutPrefix(filepath.Base(resolved), kernelPrefix)
	if !named {
		return Kernel{}, fmt.Errorf("%s is not named %sVERSION, so its modules cannot be found: use the file of a kernel package", resolved, kernelPrefix)
	}
	root := filepath.Dir(filepath.Dir(resolved))
	for _, lib := range []string{"lib", "usr/lib"} {
		dir := filepath.Join(root, lib, "modules", version)
		if builtIn, err := os.ReadFile(filepath.Join(dir, "modules.builtin")); err == nil {
			modules, err := findModules(dir, builtIn)
			return Kernel{resolved, modules}, err
		}
	}
	return Kernel{}, fmt.Errorf("the modules of %s are not in %s: install its package again", resolved, filepath.Join(root, "lib/modules", version))
}

func findModules(dir string, builtIn []byte) (files []string, err error) {
	for _, module := range neededModules {
		name := "kernel/" + module + ".ko"
		if bytes.Contains(builtIn, []byte(name+"\n")) {
			continue
		}
		forms := []string{name, name + ".xz", name + ".zst", name + ".gz"}
		found := slices.IndexFunc(forms, func(form string) bool {
			_, err := os.Stat(filepath.Join(dir, form))
			return !errors.Is(err, os.ErrNotExist)
		})
		if found < 0 {
			return nil, fmt.Errorf("the kernel of %s has no %s module: %s", dir, filepath.Base(module), kernelAdvice)
		}
		files = append(files, filepath.Join(dir, forms[found]))
	}
	return files, nil
}
