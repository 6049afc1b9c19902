package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"

	"github.com/cadre/cadre/internal/machine/microvm/internal/mux"
	"github.com/cadre/cadre/internal/machine/microvm/internal/relay"
)

// view is a relay's sandbox, mounted in the guest. This process must not look
// inside it: the kernel's questions would wait for this very process.
type view struct {
	relay.Greeting
	dir     string
	session *mux.Session
	// owned are closed with the view.
	owned []io.Closer
}

func mountView(dir string, conn *mux.Stream) (*view, error) {
	v := &view{dir: dir, session: mux.NewOpener(conn)}
	streams := v.session.Open(2)
	err := json.NewDecoder(streams[0]).Decode(&v.Greeting)
	if err == nil {
		err = v.mount(streams[1])
	}
	if err != nil {
		v.close()
		return nil, fmt.Errorf("mount the host's files: %w", err)
	}
	return v, nil
}

func (v *view) mount(files *mux.Stream) error {
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	options := fmt.Sprintf("fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", fd)
	if err := unix.Mount("cadre", v.dir, "fuse", unix.MS_NOSUID|unix.MS_NODEV, options); err != nil {
		unix.Close(fd)
		return err
	}
	// The device can be polled only once it is mounted. Closing it fails every
	// request, which frees the processes that wait for one.
	device := os.NewFile(uintptr(fd), "/dev/fuse")
	v.owned = append(v.owned, device)
	go passRequests(device, files)
	go passReplies(device, files)
	return nil
}

func passRequests(device *os.File, files *mux.Stream) {
	buffer := make([]byte, relay.MaxMessage)
	for {
		size, err := device.Read(buffer)
		if err == nil {
			_, err = files.Write(buffer[:size])
		}
		if err != nil && !errors.Is(err, unix.ENOENT) { // ENOENT: the request was withdrawn
			return
		}
	}
}

func passReplies(device *os.File, files *mux.Stream) {
	defer device.Close()
	buffer := make([]byte, relay.MaxMessage)
	for {
		reply, err := relay.ReadMessage(files, buffer)
		if err != nil {
			return
		}
		_, _ = device.Write(reply) // a failure is that of one request, whose caller sees it
	}
}

// listen makes a socket whose connections go to one of the view's Forwards.
func (v *view) listen(socket string, forward int) error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	v.owned = append(v.owned, listener)
	go func() {
		for {
			conn, err := listener.AcceptUnix()
			if err != nil {
				return
			}
			stream := v.session.Open(1)[0]
			_, _ = stream.Write([]byte{byte(forward)}) // a failure ends the copying too
			go mux.Join(conn, stream)
		}
	}()
	return os.Chown(socket, user, user)
}

func (v *view) close() {
	for _, owned := range v.owned {
		owned.Close()
	}
	v.session.Close()
	_ = unix.Unmount(v.dir, unix.MNT_DETACH) // fails if it was never mounted
}
