package microvm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cadre/cadre/internal/machine"
)

// Accelerator is what runs a guest's instructions.
type Accelerator string

// The accelerators.
const (
	KVM       Accelerator = "kvm"
	Emulation Accelerator = "emulation"
)

const (
	kvmDevice = "/dev/kvm"
	// verdictFile holds the reason why KVM is not to be tried.
	verdictFile = "no-kvm"
)

// chooser settles the accelerator at the first boot. KVM can be there and still
// hang, as it may within another VM, so only a boot shows whether it works.
type chooser struct {
	config Config
	device string

	mu     sync.Mutex
	chosen Accelerator
	// whyNot says why Emulation is chosen.
	whyNot string
}

func newChooser(config Config) *chooser {
	c := &chooser{config: config, device: kvmDevice, chosen: config.Accelerator, whyNot: "machine.vm.accelerator asks for it"}
	if verdict, err := os.ReadFile(filepath.Join(config.Dir, verdictFile)); err == nil && c.chosen == "" {
		c.chosen, c.whyNot = Emulation, string(verdict)+" when `cadre machine prepare` last ran"
	}
	return c
}

func (c *chooser) choice() (chosen Accelerator, whyNot string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.chosen, c.whyNot
}

// boot calls try once or twice. Only a boot that succeeds settles the choice,
// since one that fails under emulation too says nothing about KVM.
func (c *chooser) boot(ctx context.Context, try func(Accelerator, time.Duration) error) error {
	chosen, _ := c.choice()
	if chosen == Emulation {
		return try(Emulation, c.config.BootTimeout)
	}
	err := c.openDevice()
	if chosen == KVM {
		if err != nil {
			return fmt.Errorf("%w: let this user use it (group kvm), or remove machine.vm.accelerator", err)
		}
		return try(KVM, c.config.BootTimeout)
	}
	chosen, whyNot := KVM, ""
	if err == nil {
		if err = try(KVM, c.config.KVMTimeout); errors.Is(err, errSlowBoot) {
			err = fmt.Errorf("a guest under KVM did not boot within %s", c.config.KVMTimeout)
		}
	}
	if err != nil && ctx.Err() == nil {
		chosen, whyNot = Emulation, err.Error()
		err = try(Emulation, c.config.BootTimeout)
	}
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.chosen, c.whyNot = chosen, whyNot
	}
	return err
}

func (c *chooser) openDevice() error {
	device, err := os.OpenFile(c.device, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return device.Close()
}

// Prepared is what Prepare built and found.
type Prepared struct {
	Image       string      `json:"image"`
	Kernel      string      `json:"kernel"`
	Accelerator Accelerator `json:"accelerator"`
	// Detail is what the driver's Describe says.
	Detail string `json:"detail"`
}

// Prepare builds the image and tries it, and KVM with it. If KVM is there but
// does not work, it notes that, to spare later processes the wait.
func Prepare(ctx context.Context, config Config) (Prepared, error) {
	verdict := filepath.Join(config.Dir, verdictFile)
	if err := os.Remove(verdict); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return Prepared{}, err
	}
	pool := NewPool(config)
	defer pool.Close()
	found, folder, err := pool.build(ctx)
	if err == nil {
		err = pool.Driver(machine.Options{}).Check(ctx)
	}
	if err != nil {
		return Prepared{}, err
	}
	chosen, whyNot := pool.chooser.choice()
	if chosen == Emulation && config.Accelerator == "" && pool.chooser.openDevice() == nil {
		err = os.WriteFile(verdict, []byte(whyNot), 0o600)
	}
	return Prepared{Image: folder, Kernel: found.kernel.Path, Accelerator: chosen, Detail: pool.describe()}, err
}
