package machine_test

import (
	"bufio"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/cadre/cadre/internal/machine/machinetest"
	"github.com/cadre/cadre/internal/machine/microvm"
)

// pulse is something that a script and all its children hold, so that its
// release shows that they are gone, in whatever namespace they ran.
type pulse interface {
	// hold is the fragment of a script that takes the pulse.
	hold() string
	awaitBeat()
	awaitEnd()
}

// beat is the fragment of a script that says that it is running.
const beat = "echo >&9; "

func (r *rig) newPulse() pulse {
	r.t.Helper()
	if r.driver == microvm.Name {
		return guestPulse{r}
	}
	must(r.t, syscall.Mkfifo(r.path("pulse"), 0o600))
	reader, err := os.OpenFile(r.path("pulse"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	must(r.t, err)
	writer, err := os.OpenFile(r.path("pulse"), os.O_WRONLY, 0)
	must(r.t, err)
	r.t.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	return fifoPulse{r, reader, writer}
}

type fifoPulse struct {
	*rig
	reader, writer *os.File
}

func (fifoPulse) hold() string { return "exec 9>pulse; " }

func (p fifoPulse) awaitBeat() {
	p.t.Helper()
	must(p.t, p.reader.SetReadDeadline(time.Now().Add(20*time.Second)))
	_, err := bufio.NewReader(p.reader).ReadByte()
	must(p.t, err)
}

func (p fifoPulse) awaitEnd() {
	p.t.Helper()
	p.writer.Close()
	must(p.t, p.reader.SetReadDeadline(time.Now().Add(2*time.Second)))
	if _, err := io.Copy(io.Discard, p.reader); err != nil {
		p.t.Errorf("a process is still running: %v", err)
	}
}

// guestPulse is a lock in the guest's own kernel, since a FIFO does not cross
// into a VM. All commands share it, so its users must not run in parallel.
type guestPulse struct{ *rig }

func (guestPulse) hold() string { return "exec 9>pulse 8</usr/bin/env; flock -s 8; " }

func (p guestPulse) awaitBeat() {
	p.t.Helper()
	machinetest.Await(p.t, "the script's beat", func() bool {
		info, err := os.Stat(p.path("pulse"))
		return err == nil && info.Size() > 0
	})
}

func (p guestPulse) awaitEnd() {
	p.t.Helper()
	p.prints("exec 8</usr/bin/env; flock -w 30 8", "")
}
