package machine_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cadre/cadre/internal/machine"
)

// conformance is what every driver must do.
var conformance = map[string]func(*testing.T, *rig){
	"passes its check": func(t *testing.T, r *rig) {
		driver := drivers[r.driver](r.options)
		if err := driver.Check(t.Context()); err != nil || driver.Name() != r.driver {
			t.Errorf("%s: %v", driver.Name(), err)
		}
	},
	"returns both streams and the exit code": func(t *testing.T, r *rig) {
		got := r.run("echo one; echo two >&2; cat; printf 'a\\0\\xff'; exit 3")
		if got.Output != "one\ntwo\na??" || got.ExitCode != 3 || got.Stopped != "" || got.Strays || got.Elapsed <= 0 {
			t.Errorf("got %+v", got)
		}
	},
	"survives a script that kills its group": func(t *testing.T, r *rig) {
		if got := r.run("kill -TERM $PPID; kill -KILL 0"); got.ExitCode != 137 || got.Stopped != "" {
			t.Errorf("got %+v", got)
		}
	},
	"shares only the workspace between sessions": func(_ *testing.T, r *rig) {
		r.prints("echo w >file; echo h >~/file; echo t >$TMPDIR/file", "")
		r.prints("cat file ~/file $TMPDIR/file", "w\nh\nt")
		r.spec.Home = filepath.Join(r.data, "another")
		r.prints("cat file; ls -A ~; ls -A $TMPDIR", "w")
	},
	"withholds secrets and adds variables": func(_ *testing.T, r *rig) {
		r.options.Environ = append([]string{"CADRE_API_KEY=hush", "PROVIDER_KEY=hush"}, plainEnviron...)
		r.options.SecretEnv, r.options.Env = []string{"PROVIDER_KEY"}, map[string]string{"ADDED": "yes"}
		r.prints("env | grep hush; echo $ADDED", "yes")
	},
	"passes on no descriptor": func(_ *testing.T, r *rig) {
		r.prints("for fd in {3..255}; do [ ! -e /dev/fd/$fd ] || echo $fd; done", "")
	},
	"refuses a script too long to pass": func(t *testing.T, r *rig) {
		r.prints("#"+strings.Repeat("x", 100<<10), "")
		_, err := drivers[r.driver](r.options).Run(t.Context(), r.spec, machine.Command{Script: strings.Repeat("x", 128<<10)})
		if err == nil || !strings.Contains(err.Error(), "write it to a file") {
			t.Errorf("got %v", err)
		}
	},
	"keeps both ends of a long output": func(t *testing.T, r *rig) {
		got := r.run("echo start; yes é | head -c 300000; echo end")
		if !strings.HasPrefix(got.Output, "start") || !strings.HasSuffix(got.Output, "end\n") || !utf8.ValidString(got.Output) ||
			got.Omitted != 300010-machine.KeptOutputBytes || got.ExitCode != 0 {
			t.Errorf("%d bytes kept, %d omitted, exit code %d", len(got.Output), got.Omitted, got.ExitCode)
		}
	},
	"stops a command that prints without end": func(t *testing.T, r *rig) {
		pulse := r.newPulse()
		if got := r.run(holdPulse + "yes"); got.Stopped != machine.TooMuchOutput || len(got.Output) > machine.KeptOutputBytes+100 {
			t.Errorf("stopped by %q with %d bytes", got.Stopped, len(got.Output))
		}
		pulse.awaitEnd()
	},
	"stops a command that hangs": func(t *testing.T, r *rig) {
		pulse := r.newPulse()
		got := r.try(t.Context(), machine.Command{Script: "echo before; " + family() + "wait", Timeout: 2 * time.Second})
		if got.Stopped != machine.TimedOut || got.Output != "before\n" || got.ExitCode == 0 {
			t.Errorf("got %+v", got)
		}
		pulse.awaitEnd()
	},
	"ends what a command leaves running": func(t *testing.T, r *rig) {
		pulse := r.newPulse()
		if got := r.run(family()); !got.Strays || got.ExitCode != 0 || got.Stopped != "" {
			t.Errorf("got %+v", got)
		}
		pulse.awaitEnd()
	},
	"stops within a second of a cancel": func(t *testing.T, r *rig) {
		pulse := r.newPulse()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		done := make(chan machine.Result, 1)
		go func() { done <- r.try(ctx, machine.Command{Script: family() + beat + "wait"}) }()
		pulse.awaitBeat()
		cancelled := time.Now()
		cancel()
		if got := <-done; got.Stopped != machine.Cancelled || time.Since(cancelled) > time.Second {
			t.Errorf("got %+v after %v", got, time.Since(cancelled))
		}
		pulse.awaitEnd()
	},
	"starts nothing once cancelled": func(t *testing.T, r *rig) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if got := r.try(ctx, machine.Command{Script: "touch ran"}); got.Stopped != machine.Cancelled {
			t.Errorf("got %+v", got)
		}
		r.prints("ls", "")
	},
	"leaves nothing when the server is killed": func(t *testing.T, r *rig) {
		r.killServerDuring(t, family())
	},
}

// family starts children that resist: they ignore signals, and where a driver
// can follow, one leaves the session and loses its parent.
func family() string {
	script := holdPulse + "trap '' HUP INT TERM; sleep 60 & "
	if runtime.GOOS == "linux" {
		script += "read -r < <(setsid bash -c 'sleep 60 & echo'); "
	}
	return script
}

// killServerDuring runs a script in a server of its own, kills that, and waits
// for the script's processes to end.
func (r *rig) killServerDuring(t *testing.T, script string) {
	pulse := r.newPulse()
	job, err := json.Marshal(serverJob{r.driver, r.spec, script + beat + "wait"})
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	if runtime.GOOS == "linux" {
		self = "/proc/self/exe" // its folder may be closed to this user
	}
	server := exec.CommandContext(t.Context(), self)
	server.Env, server.Stderr = append([]string{serverVariable + "=" + string(job)}, plainEnviron...), os.Stderr
	must(t, server.Start())
	pulse.awaitBeat()
	must(t, server.Process.Kill())
	if server.Wait() == nil {
		t.Error("the server ended by itself")
	}
	pulse.awaitEnd()
}

func TestConformance(t *testing.T) {
	for driver := range drivers {
		for name, check := range conformance {
			t.Run(driver+"/"+name, func(t *testing.T) {
				t.Parallel()
				check(t, newRig(t, driver))
			})
		}
	}
}

func TestHostKeepsTheUsersEnvironment(t *testing.T) {
	r := newRig(t, "host")
	r.options.Environ = append([]string{"EDITOR=ed", "HOME=/users/own"}, plainEnviron...)
	r.spec.Toolchains = true
	r.prints("echo $EDITOR $HOME", "ed /users/own")
}

// BenchmarkCommand times an empty command. What a driver adds is its figure less that of bare.
func BenchmarkCommand(b *testing.B) {
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			must(b, exec.Command("bash", "-c", "true").Run())
		}
	})
	for _, name := range []string{"host", "bubblewrap", "bubblewrap/local run"} {
		b.Run(name, func(b *testing.B) {
			kind, _, local := strings.Cut(name, "/")
			r := newRig(b, kind)
			if local {
				need(b, "git")
				r.prints("git init -q; mkdir -p src/{1..100}", "")
				r.options.Environ = os.Environ()
				r.spec.Mounted, r.spec.Toolchains, r.spec.Allow = true, true, []string{"npm"}
			}
			driver := drivers[kind](r.options)
			for b.Loop() {
				if result, err := driver.Run(b.Context(), r.spec, machine.Command{Script: "true"}); err != nil || result.ExitCode != 0 {
					b.Fatal(result, err)
				}
			}
		})
	}
}
