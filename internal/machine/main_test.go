package machine_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/bubblewrap"
	"github.com/cadre/cadre/internal/machine/host"
	"github.com/cadre/cadre/internal/machine/machinetest"
)

var drivers = map[string]func(machine.Options) machine.Driver{host.Name: host.New, bubblewrap.Name: bubblewrap.New}

// serverVariable makes the test binary a server that runs one serverJob.
const serverVariable = "MACHINE_TEST_SERVER"

type serverJob struct {
	Driver string
	Spec   machine.Spec
	Script string
}

func TestMain(m *testing.M) {
	if encoded := os.Getenv(serverVariable); encoded != "" {
		var job serverJob
		if err := json.Unmarshal([]byte(encoded), &job); err != nil {
			log.Fatal(err)
		}
		driver := drivers[job.Driver](machine.Options{Environ: plainEnviron})
		log.Fatal(driver.Run(context.Background(), job.Spec, machine.Command{Script: job.Script}))
	}
	goleak.VerifyTestMain(m)
}

// TestAsAnOrdinaryUser repeats the other tests without privileges, if they have any.
func TestAsAnOrdinaryUser(t *testing.T) {
	machinetest.NeedSandbox(t)
	if os.Geteuid() != 0 {
		return
	}
	t.Parallel()
	const nobody = 65534
	dir := t.TempDir()
	must(t, os.Chmod(filepath.Dir(dir), 0o755))
	must(t, os.Chown(dir, nobody, nobody))
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.skip=TestRealToolchains")
	cmd.Dir = dir
	cmd.Env = append([]string{"HOME=" + dir, "TMPDIR=" + dir, machinetest.NoSkip + "=" + os.Getenv(machinetest.NoSkip)}, plainEnviron...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, regexp.MustCompile(`(?m)^ *(===|--- PASS).*\n`).ReplaceAll(output, nil))
	}
	if !strings.Contains(string(output), "--- PASS: TestSandboxSeesNothingPrivate") {
		machinetest.Skip(t, "an ordinary user cannot make a sandbox here")
	}
}

var plainEnviron = []string{"PATH=/usr/bin:/bin"}

// rig is a driver and a session's machine, in a data folder of their own.
type rig struct {
	t       testing.TB
	driver  string
	data    string
	options machine.Options
	spec    machine.Spec
}

func newRig(t testing.TB, driver string) *rig {
	t.Helper()
	if driver == bubblewrap.Name {
		machinetest.NeedSandbox(t)
	}
	data := t.TempDir()
	r := &rig{
		t: t, driver: driver, data: data,
		options: machine.Options{Environ: plainEnviron, Hidden: []string{data}},
		spec:    machine.Spec{Workspace: filepath.Join(data, "workspace"), Home: filepath.Join(data, "session")},
	}
	must(t, os.Mkdir(r.spec.Workspace, 0o700))
	return r
}

func (r *rig) try(ctx context.Context, cmd machine.Command) machine.Result {
	r.t.Helper()
	result, err := drivers[r.driver](r.options).Run(ctx, r.spec, cmd)
	if err != nil {
		r.t.Errorf("%s: %v", cmd.Script, err)
	}
	return result
}

func (r *rig) run(script string) machine.Result {
	r.t.Helper()
	return r.try(r.t.Context(), machine.Command{Script: script})
}

// prints checks that a script succeeds, with this output.
func (r *rig) prints(script, want string) {
	r.t.Helper()
	if got := r.run(script); got.ExitCode != 0 || strings.TrimSpace(got.Output) != want {
		r.t.Errorf("%s\ngave %+v, want the output %q", script, got, want)
	}
}

// refuses checks, in one command, that each script fails.
func (r *rig) refuses(scripts ...string) {
	r.t.Helper()
	var all strings.Builder
	for _, script := range scripts {
		all.WriteString("if (" + script + ") >/dev/null 2>&1; then cat <<'END'\nallowed: " + script + "\nEND\nfi\n")
	}
	r.prints(all.String(), "")
}

func (r *rig) path(name string) string { return filepath.Join(r.spec.Workspace, name) }

// pulse is a FIFO that a script and all its children hold open, so that its end
// shows that they are gone, in whatever namespace they ran.
type pulse struct {
	t            testing.TB
	reader, hold *os.File
}

// The fragments of a script that open the pulse and say that it is running.
const (
	holdPulse = "exec 9>pulse; "
	beat      = "echo >&9; "
)

func (r *rig) newPulse() *pulse {
	r.t.Helper()
	must(r.t, syscall.Mkfifo(r.path("pulse"), 0o600))
	reader, err := os.OpenFile(r.path("pulse"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(r.t, err)
	hold, err := os.OpenFile(r.path("pulse"), os.O_WRONLY, 0)
	must(r.t, err)
	r.t.Cleanup(func() {
		reader.Close()
		hold.Close()
	})
	return &pulse{r.t, reader, hold}
}

func (p *pulse) awaitBeat() {
	p.t.Helper()
	must(p.t, p.reader.SetReadDeadline(time.Now().Add(20*time.Second)))
	_, err := bufio.NewReader(p.reader).ReadByte()
	must(p.t, err)
}

func (p *pulse) awaitEnd() {
	p.t.Helper()
	p.hold.Close()
	must(p.t, p.reader.SetReadDeadline(time.Now().Add(2*time.Second)))
	if _, err := io.Copy(io.Discard, p.reader); err != nil {
		p.t.Errorf("a process is still running: %v", err)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t testing.TB, name, content string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(content), 0o755))
}

func need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			machinetest.Skip(t, "this test needs "+program)
		}
	}
}
