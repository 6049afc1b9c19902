package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cadre/cadre/internal/machine/microvm/internal/mux"
)

const (
	systemDir = "/system"
	maxFiles  = 1 << 20
)

// Hooking in here, not in main, makes test binaries guests too. The end of
// process 1 is the end of the VM.
func init() {
	if os.Getpid() != 1 || len(os.Args) != 2 || os.Args[1] != Flag {
		return
	}
	fmt.Fprintln(os.Stderr, "cadre guest:", serve())
	unix.Sync()
	_ = unix.Reboot(unix.LINUX_REBOOT_CMD_RESTART) // QEMU exits instead
	syscall.Exit(1)
}

func serve() error {
	if err := setUp(); err != nil {
		return err
	}
	port, err := openPort()
	if err != nil {
		return err
	}
	session := mux.NewAcceptor(port)
	streams, err := session.Accept(2)
	if err != nil {
		return err
	}
	if _, err := mountView(systemDir, streams[0]); err != nil {
		return err
	}
	if err := json.NewEncoder(streams[1]).Encode(Outcome{}); err != nil {
		return err
	}
	var running sync.RWMutex
	for {
		streams, err := session.Accept(3)
		if err != nil {
			return err
		}
		go func() {
			running.RLock()
			obey(streams[0], streams[1], streams[2])
			running.RUnlock()
			if running.TryLock() { // so that no command's own child is taken from it
				reapOrphans()
				running.Unlock()
			}
		}()
	}
}

func reapOrphans() {
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG, nil); pid <= 0 {
			return
		}
	}
}

func setUp() error {
	for _, dir := range []string{"/proc", "/dev", "/tmp", "/root", systemDir} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	// bwrap cannot leave the kernel's initial file system, but can leave a copy of its mount.
	err := errors.Join(
		unix.Mount("/", "/root", "", unix.MS_BIND, ""), unix.Chdir("/root"),
		unix.Mount(".", "/", "", unix.MS_MOVE, ""), unix.Chroot("."), unix.Chmod("/", 0o755),
		unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""),
		unix.Mount("dev", "/dev", "devtmpfs", unix.MS_NOSUID, ""),
		syscall.Setrlimit(unix.RLIMIT_NOFILE, &syscall.Rlimit{Cur: maxFiles, Max: maxFiles}),
	)
	if err != nil {
		return fmt.Errorf("lay out the root: %w", err)
	}
	if err := loadModules(); err != nil {
		return err
	}
	return os.WriteFile("/proc/sys/kernel/modules_disabled", []byte("1"), 0)
}

// loadModules tries again those that failed, for as long as others load: which
// module needs which differs between kernels.
func loadModules() error {
	pending, _ := filepath.Glob(Modules + "/*") // the pattern is valid
	for len(pending) > 0 {
		var failed []string
		var failure error
		for _, name := range pending {
			if err := loadModule(name); err != nil {
				failed, failure = append(failed, name), fmt.Errorf("load %s: %w", name, err)
			}
		}
		if len(failed) == len(pending) {
			return failure
		}
		pending = failed
	}
	return nil
}

func loadModule(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	flags := unix.MODULE_INIT_COMPRESSED_FILE
	if strings.HasSuffix(name, ".ko") {
		flags = 0
	}
	return unix.FinitModule(int(file.Fd()), "", flags)
}

// openPort waits for the kernel to find the port. The host bounds the wait.
func openPort() (*os.File, error) {
	for ; ; time.Sleep(10 * time.Millisecond) {
		names, _ := filepath.Glob("/dev/vport*p1") // the pattern is valid
		if len(names) == 0 {
			continue
		}
		port, err := os.OpenFile(names[0], os.O_RDWR, 0)
		if errors.Is(err, unix.ENXIO) {
			continue
		} else if err != nil {
			return nil, err
		}
		// Until the kernel hears that the host is there, reading gives an end of file.
		for hungUp(port) {
			time.Sleep(10 * time.Millisecond)
		}
		return port, nil
	}
}

func hungUp(port *os.File) bool {
	state := []unix.PollFd{{}}
	raw, err := port.SyscallConn()
	if err == nil {
		_ = raw.Control(func(fd uintptr) { // fails only if the port is closed
			state[0].Fd = int32(fd)
			_, err = unix.Poll(state, 0)
		})
	}
	return err != nil || state[0].Revents&unix.POLLHUP != 0
}
