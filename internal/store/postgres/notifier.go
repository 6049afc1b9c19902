package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/store"
)

const (
	// pieceBytes leaves room for a header in PostgreSQL's 8,000.
	pieceBytes = 7900
	// deltaDelay is how long a piece of a reply waits for others to travel with, if no pause is under way.
	deltaDelay = 25 * time.Millisecond
	// notifyPause lets the notices of a busy node gather. Each NOTIFY wakes two connections of every node.
	notifyPause = 50 * time.Millisecond
	// maxDeltaBytes bounds the deltas that wait. The rest are dropped: the whole reply follows.
	maxDeltaBytes = 1 << 20
)

// notifier sends a node's notices after their commits, several at a time, since
// a NOTIFY makes the commits of the whole server take turns.
type notifier struct {
	due     *time.Timer
	stop    chan struct{}
	stopped sync.WaitGroup

	mu         sync.Mutex
	waiting    []notice
	deltaBytes int
}

func newNotifier() *notifier {
	n := &notifier{due: time.NewTimer(deltaDelay), stop: make(chan struct{})}
	n.due.Stop()
	return n
}

// Broadcast sends a delta to the other nodes. It does not block.
func (d *Driver) Broadcast(delta store.Delta) {
	n := d.notifier
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.deltaBytes += len(delta.Content); n.deltaBytes > maxDeltaBytes {
		return
	}
	if len(n.waiting) == 0 {
		n.due.Reset(deltaDelay)
	}
	if len(n.waiting) == 0 || n.waiting[len(n.waiting)-1].Deltas == nil {
		n.waiting = append(n.waiting, notice{})
	}
	last := &n.waiting[len(n.waiting)-1]
	if i := slices.IndexFunc(last.Deltas, func(other store.Delta) bool { return other.SessionID == delta.SessionID }); i >= 0 {
		last.Deltas[i].Content += delta.Content
	} else {
		last.Deltas = append(last.Deltas, delta)
	}
}

// committed sends even an empty notice, since store.DB.Await on another node looks again only after one.
func (n *notifier) committed(effects *store.Effects) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.waiting = append(n.waiting, noticeOf(effects))
	n.due.Reset(0)
}

// lost puts word of a gap in place of all that waits.
func (n *notifier) lost() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.waiting, n.deltaBytes = []notice{{Missed: true}}, 0
	n.due.Reset(redialDelay)
}

func (n *notifier) take() (taken []notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	taken, n.waiting, n.deltaBytes = n.waiting, nil, 0
	return taken
}

// close sends what is left.
func (n *notifier) close() {
	close(n.stop)
	n.stopped.Wait()
	n.due.Stop()
}

// sendNotices runs until the notifier is closed.
func (d *Driver) sendNotices() {
	c := &conn{timeout: connectTimeout}
	defer c.hangUp()
	for stopping := false; !stopping; time.Sleep(notifyPause) {
		select {
		case <-d.notifier.due.C:
		case <-d.notifier.stop:
			stopping = true
		}
		if notices := d.notifier.take(); len(notices) > 0 && d.notify(c, notices) != nil {
			c.hangUp()
			d.notifier.lost()
		}
	}
}

// notify sends notices in pieces, each headed by the number of those that follow.
// PostgreSQL delivers the pieces of one transaction together.
func (d *Driver) notify(c *conn, notices []notice) error {
	data, err := plainjson.Marshal(bulletin{Process: d.process, Notices: notices})
	if err == nil && !c.connected() {
		c.db, err = d.dial(context.Background(), nodePurpose+d.process)
	}
	if err != nil {
		return err
	}
	var pieces []string
	for rest := strings.ReplaceAll(string(data), escapeMark, `\uffff`); rest != ""; {
		size := min(len(rest), pieceBytes)
		for size < len(rest) && !utf8.RuneStart(rest[size]) {
			size--
		}
		pieces, rest = append(pieces, rest[:size]), rest[size:]
	}
	for i, piece := range pieces {
		err = errors.Join(err, c.hold("SELECT pg_notify('"+channel+"', ?)", []any{fmt.Sprint(len(pieces)-1-i, " ", piece)}))
	}
	return errors.Join(err, c.Exec("SELECT set_config('synchronous_commit', 'off', TRUE)"), c.Flush())
}
