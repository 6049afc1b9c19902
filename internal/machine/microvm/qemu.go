package microvm

import (
	"context"
	"fmt"
	"io"
	"path"
	"strconv"
	"sync"
	"time"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/bubblewrap"
	"github.com/cadre/cadre/internal/machine/microvm/internal/guest"
	"github.com/cadre/cadre/internal/machine/microvm/internal/image"
)

// qemuOverhead is the memory that QEMU may use beside its guest's.
const qemuOverhead = 1 << 30

// qemu is a way to start QEMU.
type qemu struct {
	path, image string
	accelerator Accelerator
	config      Config
}

// run runs QEMU under a warden, which ends it when the server dies. Its sandbox
// has the system's folders and the image, and no network. Its standard streams
// are the guest's port, and the Result's output is the guest's console.
func (q qemu) run(ctx context.Context, spec machine.Spec, stdin io.Reader, stdout io.Writer) (machine.Result, error) {
	var devices []string
	if q.accelerator == KVM {
		devices = []string{kvmDevice}
	}
	sandbox := bubblewrap.NewWithDevices(machine.Options{MemoryBytes: q.config.MemoryBytes + qemuOverhead}, devices...)
	return sandbox.Launch(ctx, spec, machine.Program{
		Command: func(view machine.View) ([]string, map[string]string, error) { return q.argv(view.Install), nil, nil },
		Install: q.image, Stdin: stdin, Stdout: stdout,
	})
}

func (q qemu) argv(folder string) []string {
	// A panic, as when process 1 ends, is a reboot, at which QEMU exits.
	kernel := "console=ttyS0 quiet loglevel=3 panic=-1 reboot=t cryptomgr.notests no_timer_check"
	accelerator, cpu := "kvm", "host"
	if q.accelerator == Emulation {
		// Deeper page tables, and copying by single bytes, are slow to emulate.
		accelerator, cpu = "tcg,tb-size=256", "max,la57=off,erms=off,fsrm=off"
		// So are fine timers, and guards against speculation, which is not emulated.
		kernel += " highres=off mitigations=off"
		// The guest's counter is the host's. Left to measure it on a busy host, the kernel can hang.
		kernel += fmt.Sprintf(" tsc_early_khz=%d tsc=reliable", counterKHz())
	}
	return []string{
		q.path, "-nodefaults", "-no-user-config", "-no-reboot", "-display", "none",
		"-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
		"-machine", "microvm,acpi=on,pit=on,pic=on,rtc=on", "-accel", accelerator, "-cpu", cpu,
		"-m", fmt.Sprintf("%dM", q.config.MemoryBytes>>20), "-smp", strconv.FormatInt(q.config.CPUs, 10),
		"-kernel", path.Join(folder, image.KernelFile), "-initrd", path.Join(folder, image.InitrdFile),
		"-append", kernel + " rdinit=" + guest.Init + " -- " + guest.Flag,
		"-chardev", "file,id=console,path=/dev/stderr,append=on", "-serial", "chardev:console",
		"-chardev", "stdio,id=host,signal=off",
		"-device", "virtio-serial-device,max_ports=2", "-device", "virtserialport,chardev=host,nr=1",
	}
}

// counterKHz measures the rate of the processor's time-stamp counter.
var counterKHz = sync.OnceValue(func() int64 {
	first, began := sampleCounter()
	time.Sleep(20 * time.Millisecond)
	last, ended := sampleCounter()
	return int64(float64(last-first) / ended.Sub(began).Seconds() / 1000)
})

// sampleCounter returns, of several readings, the one that was least interrupted.
func sampleCounter() (ticks uint64, at time.Time) {
	shortest := time.Hour
	for range 16 {
		before, reading := time.Now(), readCounter()
		if took := time.Since(before); took < shortest {
			shortest, ticks, at = took, reading, before
		}
	}
	return ticks, at
}
