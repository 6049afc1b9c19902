package machine_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/machinetest"
	"github.com/cadre/cadre/internal/machine/microvm"
)

// vmConfigIn gives guests a binary of their own if this one has the race
// detector, which takes several times as long to start under emulation.
func vmConfigIn(dir string) microvm.Config {
	config := machinetest.VMConfig(dir)
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		config.Guest = filepath.Join(dir, "guest")
	}
	return config
}

var buildGuest = sync.OnceValue(func() error {
	if vmConfig.Guest == "" {
		return nil
	}
	output, err := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", vmConfig.Guest, "./microvm/testdata/guest").CombinedOutput()
	if err != nil {
		return fmt.Errorf("build a guest: %w\n%s", err, output)
	}
	return nil
})

func TestVMHasAKernelOfItsOwnAndQEMUIsConfined(t *testing.T) {
	r := newRig(t, microvm.Name)
	own, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	must(t, err)
	if got := r.run("echo $(</proc/sys/kernel/random/boot_id)"); len(got.Output) != len(own) || got.Output == string(own) {
		t.Errorf("the guest's boot is %q, and the host's %q", got.Output, own)
	}
	guests := machinetest.QEMUs(os.Getpid())
	if len(guests) != 1 {
		t.Fatalf("the QEMUs are %v", guests)
	}
	for field, want := range map[string]string{"CapEff": "0000000000000000", "NoNewPrivs": "1", "Seccomp": "2"} {
		if got := machinetest.Status(guests[0], field); got != want {
			t.Errorf("QEMU's %s is %q", field, got)
		}
	}
	proc := fmt.Sprint("/proc/", guests[0])
	if devices, _ := os.ReadFile(proc + "/net/dev"); strings.Count(string(devices), ":") != 1 {
		t.Errorf("QEMU's network has more than loopback: %s", devices)
	}
	for path, want := range map[string]bool{"/usr/bin": true, r.spec.Workspace: false, "/etc/shadow": false} {
		if _, err := os.Stat(proc + "/root" + path); (err == nil) != want {
			t.Errorf("%s, as QEMU sees it: %v", path, err)
		}
	}
}

func TestVMFilesBehaveAsOnTheHost(t *testing.T) {
	r := newRig(t, microvm.Name)
	put(t, r.path("big"), strings.Repeat("0123456789", 70_000))
	r.prints(`set -e; cp big copy; mkdir -p a/b; echo one >a/b/f; echo two >>a/b/f; mv a c; ln c/b/f hard; ln -s c/b/f soft
		touch -h -d @1000 soft; touch -d @2000 hard; chmod 6750 hard; truncate -s 10 big
		exec 3<>gone; rm gone; echo kept >&3; mkfifo fifo; echo piped >fifo & cat fifo soft; stat -Lc %s /dev/fd/3; stat -c %Y soft`,
		"piped\none\ntwo\n5\n1000")
	copied, _ := os.ReadFile(r.path("copy"))
	cut, _ := os.ReadFile(r.path("big"))
	if string(copied) != strings.Repeat("0123456789", 70_000) || string(cut) != "0123456789" {
		t.Errorf("the copy has %d bytes, and the original %d", len(copied), len(cut))
	}
	info, err := os.Stat(r.path("c/b/f"))
	must(t, err)
	if info.Mode() != fs.FileMode(0o750) || info.ModTime().Unix() != 2000 {
		t.Errorf("the linked file has the mode %v, and the time %v", info.Mode(), info.ModTime())
	}
}

func TestVMSessionsAtWorkTogetherShareOnlyTheWorkspace(t *testing.T) {
	r := newRig(t, microvm.Name)
	other := *r
	other.spec.Home = r.data + "/other"
	site := other.newSite()
	other.spec.Allow, other.options.Env = []string{site.address}, map[string]string{"TOKEN": "hush"}
	pulse := other.newPulse()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan machine.Result, 1)
	go func() {
		done <- other.try(ctx, machine.Command{Timeout: machine.MaxTimeout, Script: pulse.hold() +
			"exec 7>>log; flock 7; echo >~/mine; echo >/tmp/mine; echo >/dev/shm/mine; echo first >&7; " + beat + "sleep 600"})
	}()
	pulse.awaitBeat()

	r.prints(`echo second >>log; shopt -s nullglob; set -- /proc/[0-9]*; echo $# processes ~/* /tmp/* /dev/shm/* $TOKEN
		(: </dev/tcp/127.0.0.1/31280) 2>/dev/null && echo "the other's proxy"
		flock -n log true || echo locked; flock -n /usr/bin/env true || echo same kernel; echo "$(<log)"`,
		"2 processes\nlocked\nsame kernel\nfirst\nsecond")
	cancel()
	<-done
}

// This stands in for the heavy tests of mounted folders and the network, with one command of few programs.
func TestVMKeepsToTheRulesOfFilesAndNetwork(t *testing.T) {
	r := newRig(t, microvm.Name)
	r.mount("git init; echo hush >vault.key; echo mine >real.yaml; ln -s real.yaml cadre.yaml")
	site := r.newSite()
	r.spec.Allow, r.options.Hidden = []string{"allowed.test"}, append(r.options.Hidden, r.path("vault.key"))

	got := r.run(`for name in .git/config .git/hooks/pre-commit .claude/settings.json cadre.yaml vault.key plain; do
			{ : >>$name; } 2>/dev/null && echo wrote $name
		done
		{ : <vault.key; } 2>/dev/null && echo read the key; mv .git moved 2>/dev/null && echo moved; ln -sf plain cadre.yaml
		{ : </dev/tcp/` + strings.Replace(site.address, ":", "/", 1) + `; } 2>/dev/null && echo connected directly
		for host in allowed.test denied.test; do
			exec 3<>/dev/tcp/127.0.0.1/${http_proxy##*:}; printf 'GET http://%s/ HTTP/1.0\r\n\r\n' $host >&3; read -r _ status _ <&3; echo $status
		done`)

	if got.Output != "wrote plain\n200\n403\n" || site.visits.Load() != 1 ||
		!slices.Equal(got.Denied, []string{"denied.test"}) || !slices.Equal(got.Restored, []string{"cadre.yaml"}) {
		t.Errorf("got %+v, with %d visits", got, site.visits.Load())
	}
}

func TestVMLimitsACommand(t *testing.T) {
	r := newRig(t, microvm.Name)
	r.options.MemoryBytes, r.options.Processes = 16<<20, 5
	for script, want := range map[string]machine.Stop{
		"for i in {1..6}; do sleep 600 & done; wait":             machine.TooManyProcesses,
		"dd if=/dev/zero bs=32M count=1 2>/dev/null | sleep 600": machine.TooMuchMemory,
	} {
		if got := r.run(script); got.Stopped != want {
			t.Errorf("%s: got %+v, want a stop by %q", script, got, want)
		}
	}
}

func TestVMThatDoesNotAnswerIsKilled(t *testing.T) {
	machinetest.SlowInVM(t)
	r := newRig(t, microvm.Name)
	config := vmConfigIn(vmConfig.Dir)
	config.StopTimeout = 1
	driver := microvm.NewPool(config).Driver(r.options)
	defer driver.Close()
	shared := machinetest.QEMUs(os.Getpid())
	pulse := r.newPulse()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	done := make(chan machine.Result, 1)
	go func() {
		result, err := driver.Run(ctx, r.spec, machine.Command{Script: pulse.hold() + beat + "sleep 600", Timeout: machine.MaxTimeout})
		if err != nil {
			t.Error(err)
		}
		done <- result
	}()
	pulse.awaitBeat()
	own := slices.DeleteFunc(machinetest.QEMUs(os.Getpid()), func(pid int) bool { return slices.Contains(shared, pid) })
	if len(own) != 1 {
		t.Fatalf("the new QEMUs are %v", own)
	}
	must(t, syscall.Kill(own[0], syscall.SIGSTOP))

	cancel()

	if got := <-done; got.Stopped != machine.Cancelled {
		t.Errorf("got %+v", got)
	}
	machinetest.AwaitGone(t, own...)
}
