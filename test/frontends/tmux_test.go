package frontends

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/cadre/cadre/internal/cli/display"
	. "github.com/cadre/cadre/internal/testkit/apptest"
	"github.com/cadre/cadre/internal/testkit/need"
)

// pidFile, in the user's folder, has the process id of the cadre in their terminal.
const pidFile = "watch.pid"

// desk is a tmux server of a test's own.
type desk struct {
	user
	socket string
	// changed has a value once tmux has reported any output, pane or window.
	changed chan struct{}
}

// pane is a target in a desk.
type pane struct {
	*desk
	id string
}

// watch runs `cadre watch` in a terminal of that size.
func (u user) watch(width, height int, args ...string) pane {
	u.t.Helper()
	return u.terminal(width, height, append([]string{"watch"}, args...)...)
}

// terminal runs cadre in a terminal of that size. Only that command has the
// user's environment: the tmux server has no key. Its pane then prints the exit code.
func (u user) terminal(width, height int, args ...string) pane {
	t := u.t
	t.Helper()
	need.Program(t, "tmux")
	short := Must(os.MkdirTemp("", "tmux"))(t) // since a socket's path must be
	t.Cleanup(func() { check(t, os.RemoveAll(short)) })
	d := &desk{user: newUser(t), socket: filepath.Join(short, "s"), changed: make(chan struct{}, 1)}
	// What runs in the pane holds this pipe open. It saves its work when the terminal
	// closes, so its folders may go only once the pipe has ended.
	pipe := filepath.Join(short, "running")
	check(t, syscall.Mkfifo(pipe, 0o600))
	running := Must(os.OpenFile(pipe, os.O_RDONLY|syscall.O_NONBLOCK, 0))(t)
	t.Cleanup(func() {
		check(t, running.SetReadDeadline(time.Now().Add(patience)))
		_, err := io.Copy(io.Discard, running)
		check(t, errors.Join(err, running.Close()))
	})
	script := fmt.Sprintf("cd %s; %s 9>%s; echo exit $?; exec cat", display.Command(u.dir),
		display.Command(slices.Concat([]string{"env", "TMPDIR=" + short}, u.env, []string{"sh", "-c", "echo $$ >" + pidFile + `; exec cadre "$@"`, "sh"}, args)...), display.Command(pipe))
	d.tmux("-f", os.DevNull, "new-session", "-d", "-n", "mine", "-x", fmt.Sprint(width), "-y", fmt.Sprint(height), "sh", "-c", script)

	// In control mode a client is told of each change, so no test polls.
	control := d.command("tmux", "-S", d.socket, "-C", "attach")
	Must(control.StdinPipe())(t)
	reports := bufio.NewReader(Must(control.StdoutPipe())(t))
	check(t, control.Start())
	t.Cleanup(func() {
		d.tmux("kill-server")
		_ = control.Wait() // it reports the server's end
	})
	go func() {
		for _, err := reports.ReadString('\n'); err == nil; _, err = reports.ReadString('\n') {
			select {
			case d.changed <- struct{}{}:
			default:
			}
		}
	}()
	return pane{d, "%0"}
}

func (d *desk) tmux(args ...string) string {
	d.t.Helper()
	out, err := d.command("tmux", append([]string{"-u", "-S", d.socket}, args...)...).CombinedOutput()
	if err != nil {
		d.t.Fatalf("tmux %q: %v\n%s", args, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

// await looks after each change until look has nothing to object to.
func (d *desk) await(look func() (objection string)) {
	d.t.Helper()
	for deadline := time.After(patience); ; {
		objection := look()
		if objection == "" {
			return
		}
		select {
		case <-d.changed:
		case <-deadline:
			d.t.Fatal(objection)
		}
	}
}

// sees waits until the pane shows every pattern, and returns the screen. A pattern
// that starts with ! must be absent.
func (p pane) sees(patterns ...string) string {
	p.t.Helper()
	return p.shows(nil, patterns)
}

// shows is sees with more flags for capture-pane.
func (p pane) shows(flags, patterns []string) (screen string) {
	p.t.Helper()
	p.await(func() string {
		screen = p.tmux(append([]string{"capture-pane", "-p", "-t", p.id}, flags...)...)
		for _, pattern := range patterns {
			expression, absent := strings.CutPrefix(pattern, "!")
			if regexp.MustCompile("(?m)"+expression).MatchString(screen) == absent {
				return fmt.Sprintf("want %q on:\n%s", pattern, screen)
			}
		}
		return ""
	})
	p.t.Logf("\n%s", screen)
	return screen
}

// press sends keys by their names in tmux.
func (p pane) press(keys ...string) {
	p.t.Helper()
	p.tmux(append([]string{"send-keys", "-t", p.id}, keys...)...)
}

// enter types a line.
func (p pane) enter(line string) {
	p.t.Helper()
	p.tmux("send-keys", "-t", p.id, "-l", line)
	p.press("Enter")
}

func (p pane) resize(width, height int) {
	p.t.Helper()
	p.tmux("resize-window", "-t", p.id, "-x", fmt.Sprint(width), "-y", fmt.Sprint(height))
}

// layout waits until the windows are these: each as its name and its panes' titles
// in alphabetical order, with the first pane as "watch".
func (d *desk) layout(want ...string) {
	d.t.Helper()
	d.await(func() string {
		var got []string
		for window := range strings.Lines(d.tmux("list-windows", "-F", "#W: #{P:#{?#{==:#D,%0},watch,#T} }")) {
			words := strings.Fields(window)
			slices.Sort(words[1:])
			got = append(got, strings.Join(words, " "))
		}
		if slices.Equal(got, want) {
			return ""
		}
		return fmt.Sprintf("the windows are %q, want %q", got, want)
	})
}

// paneOf returns the pane with that title.
func (d *desk) paneOf(title string) pane {
	d.t.Helper()
	return pane{d, d.tmux("list-panes", "-a", "-f", "#{==:#T,"+title+"}", "-F", "#D")}
}
