package faults

import (
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	. "github.com/cadre/cadre/internal/testkit/apptest"
)

// delayed returns the address of a TCP proxy that adds a delay to each round trip to a server.
func delayed(t testing.TB, server string, roundTrip time.Duration) string {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			upstream, err := net.Dial("tcp", server)
			if err != nil {
				client.Close()
				continue
			}
			go relay(upstream, client, roundTrip)
			go relay(client, upstream, 0)
		}
	}()
	return listener.Addr().String()
}

// relay passes each piece on after a delay, and meanwhile reads the next, as a long wire does.
func relay(to, from net.Conn, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	wire := make(chan piece, 1024)
	defer close(wire)
	go func() {
		defer to.Close()
		sleep, stop := preciseSleep()
		defer stop()
		for p := range wire {
			sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the other direction's read then fails too
		}
	}()
	buffer := make([]byte, 1<<16)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		wire <- piece{slices.Clone(buffer[:n]), time.Now().Add(delay)}
	}
}

// preciseSleep uses a timer of the kernel. Go's own are rounded to a millisecond whenever
// other traffic wakes the process, so they would give three nodes a longer wire than one.
func preciseSleep() (sleep func(time.Duration), stop func()) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		panic(err)
	}
	timer := os.NewFile(uintptr(fd), "timer")
	return func(d time.Duration) {
		if d <= 0 {
			return
		}
		err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(d.Nanoseconds())}, nil)
		if err == nil {
			_, err = timer.Read(make([]byte, 8))
		}
		if err != nil {
			panic(err)
		}
	}, func() { timer.Close() }
}
