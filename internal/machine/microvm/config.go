package microvm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/machine/bubblewrap"
	"github.com/cadre/cadre/internal/machine/microvm/internal/image"
)

// Config configures a Pool. Only Dir is required.
type Config struct {
	// Dir is a private folder for the image.
	Dir string
	// Kernel is the path of a vmlinuz. By default it is the best in /boot.
	Kernel      string
	MemoryBytes int64
	CPUs        int64
	// Accelerator is by default KVM if that boots within KVMTimeout, and else Emulation.
	Accelerator Accelerator
	KVMTimeout  time.Duration
	BootTimeout time.Duration
	// StopTimeout is how long a guest has to end a command before its VM is killed.
	StopTimeout time.Duration
	// Needed says whether the session with a Spec's Home may soon run more commands.
	// Each time that a VM has been idle for Linger, it is stopped unless one of its
	// sessions may. If Needed is nil, VMs last until Close.
	Needed func(ctx context.Context, home string) bool
	Linger time.Duration
	// Guest is a binary for tests to run as process 1, in place of the running one.
	Guest string
	// OneForAll makes all workspaces share a VM, to spare tests the boots.
	OneForAll bool
	Logger    *slog.Logger
}

func (c Config) withDefaults() Config {
	c.MemoryBytes = cmp.Or(c.MemoryBytes, 2<<30)
	c.CPUs = cmp.Or(c.CPUs, 2)
	c.KVMTimeout = cmp.Or(c.KVMTimeout, 10*time.Second)
	c.BootTimeout = cmp.Or(c.BootTimeout, 3*time.Minute)
	c.StopTimeout = cmp.Or(c.StopTimeout, 30*time.Second)
	// By this name it is the running version even after an upgrade, and to a child too.
	c.Guest = cmp.Or(c.Guest, fmt.Sprintf("/proc/%d/exe", os.Getpid()))
	c.Linger = cmp.Or(c.Linger, 2*time.Second)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	return c
}

// parts are what the driver needs to be installed.
type parts struct {
	qemu, bwrap string
	kernel      image.Kernel
}

const qemuName = "qemu-system-x86_64"

// Missing names all that must be installed before a VM can boot, or returns nil.
func Missing(config Config) error {
	_, err := findParts(config)
	return err
}

func findParts(config Config) (p parts, err error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return p, fmt.Errorf("micro-VMs need Linux on amd64, and this is %s on %s: choose another machine.driver", runtime.GOOS, runtime.GOARCH)
	}
	var missing []string
	// Only the system's folders, which are all that QEMU's sandbox has.
	if p.qemu, err = exec.LookPath("/usr/bin/" + qemuName); err != nil {
		if p.qemu, err = exec.LookPath("/usr/local/bin/" + qemuName); err != nil {
			missing = append(missing, "QEMU is not installed: install it (apt-get install qemu-system-x86)")
		}
	}
	if p.bwrap, err = bubblewrap.Path(); err != nil {
		missing = append(missing, err.Error())
	}
	if p.kernel, err = image.FindKernel(config.Kernel); err != nil {
		missing = append(missing, err.Error())
	}
	if len(missing) > 0 {
		return p, errors.New(strings.Join(missing, "; "))
	}
	return p, nil
}
