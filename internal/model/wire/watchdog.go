package wire

import (
	"io"
	"sync/atomic"
	"time"
)

// watchdog cancels an exchange that waits too long for a byte. It runs only
// while armed, so a slow consumer is not mistaken for a silent provider.
type watchdog struct {
	timeout time.Duration // 0: never
	cancel  func()
	timer   *time.Timer
	expired atomic.Bool
}

func newWatchdog(timeout time.Duration, cancel func()) *watchdog {
	return &watchdog{timeout: timeout, cancel: cancel}
}

func (w *watchdog) arm() {
	switch {
	case w.timer != nil:
		w.timer.Reset(w.timeout)
	case w.timeout > 0:
		w.timer = time.AfterFunc(w.timeout, func() {
			w.expired.Store(true)
			w.cancel()
		})
	}
}

func (w *watchdog) disarm() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

func (w *watchdog) fired() bool { return w.expired.Load() }

// watch returns r with the watchdog armed during each Read.
func (w *watchdog) watch(r io.Reader) io.Reader { return watchedReader{r, w} }

type watchedReader struct {
	r   io.Reader
	dog *watchdog
}

func (r watchedReader) Read(p []byte) (int, error) {
	r.dog.arm()
	defer r.dog.disarm()
	return r.r.Read(p)
}
