package bubblewrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/text"
)

func findBwrap() (string, error) {
	if runtime.GOOS != "linux" {
		return "", fmt.Errorf("no sandbox exists on %s: run Cadre on Linux, or use the host driver, which isolates nothing", runtime.GOOS)
	}
	// The system's copy comes first, since PATH can lead into a mounted folder.
	for _, name := range []string{"/usr/bin/bwrap", "bwrap"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("bubblewrap is not installed: install it (apt-get install bubblewrap, or dnf install bubblewrap)")
}

// Check runs a command, in a mounted folder so as to use every feature of bwrap
// that any command needs.
func (d *driver) Check(ctx context.Context) error {
	if _, err := findBwrap(); err != nil {
		return err
	}
	for _, mount := range d.options.Mounts {
		if _, err := os.Stat(mount); err != nil {
			return fmt.Errorf("a mount is missing: create it, or remove it from the configuration (%w)", err)
		}
	}
	dir, err := os.MkdirTemp("", "cadre-check-")
	if err != nil {
		return fmt.Errorf("make a folder to try the sandbox in: %w", err)
	}
	defer os.RemoveAll(dir)
	spec := machine.Spec{Workspace: dir, Mounted: true, Home: filepath.Join(dir, "session")}
	result, err := d.Run(ctx, spec, machine.Command{Script: "true", Timeout: 30 * time.Second})
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		return fmt.Errorf("the sandbox does not start: %w. %s", err, remedy(err.Error()))
	case result.ExitCode != 0:
		return fmt.Errorf("bash fails in the sandbox, with exit code %d: %s", result.ExitCode, text.Line(result.Output, 300))
	}
	return nil
}

func remedy(failure string) string {
	switch {
	case strings.Contains(failure, "Unknown option"):
		return "Upgrade bubblewrap to 0.10 or later"
	case strings.Contains(failure, bash):
		return "Install bash as " + bash
	case strings.Contains(failure, "uid map"), strings.Contains(failure, "RTM_NEWADDR"):
		return "On Ubuntu, AppArmor restricts user namespaces: give bwrap a profile that allows userns"
	}
	return "Allow user namespaces (sysctl user.max_user_namespaces and kernel.unprivileged_userns_clone); " +
		"in a container, lift its seccomp profile and its masks on /proc"
}
