// Package mux carries many streams over one connection. One end opens them, and
// the other accepts them.
//
// The peer is not trusted: whatever it sends, and however slowly it reads, a
// session holds a bounded amount of memory, starts no goroutine for it, and can
// be closed at once.
package mux

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"sync"
)

// A frame is a kind, a stream's number and a count, and for kindData that many bytes.
const (
	kindOpen byte = iota + 1
	kindData
	// kindCredit lets the peer send count more bytes.
	kindCredit
	kindEndWrite
	kindClose

	headerBytes = 9
)

const (
	// MaxStreams is how many accepted streams may be open. Further ones are closed.
	MaxStreams = 512

	maxDataBytes = 64 << 10
	// window is how much of a stream may be sent and not yet read.
	window = 512 << 10
	// Writers wait while fullQueue bytes are unsent. Other frames never wait, so
	// they have room up to maxQueue.
	fullQueue = 1 << 20
	maxQueue  = 4 << 20
)

// ErrClosed is the failure of a session or a stream that was closed.
var ErrClosed = errors.New("the channel is closed")

// Session is one end of a connection.
type Session struct {
	conn    io.ReadWriteCloser
	accepts bool

	mu      sync.Mutex
	streams map[uint32]*Stream
	lastID  uint32
	backlog []*Stream
	queue   []byte
	err     error
	// Each of these is also signalled when the session fails.
	arrived, queued, sent *sync.Cond
}

// NewOpener starts the end that opens streams. It owns conn.
func NewOpener(conn io.ReadWriteCloser) *Session { return start(conn, false) }

// NewAcceptor starts the end that accepts streams. It owns conn.
func NewAcceptor(conn io.ReadWriteCloser) *Session { return start(conn, true) }

func start(conn io.ReadWriteCloser, accepts bool) *Session {
	s := &Session{conn: conn, accepts: accepts, streams: map[uint32]*Stream{}}
	s.arrived, s.queued, s.sent = sync.NewCond(&s.mu), sync.NewCond(&s.mu), sync.NewCond(&s.mu)
	go func() { s.fail(s.receive()) }()
	go func() { s.fail(s.transmit()) }()
	return s
}

// Open opens streams that the peer accepts in this order, with no other between
// them. If the session has failed, using them says so.
func (s *Session) Open(count int) []*Stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	streams := make([]*Stream, count)
	for i := range streams {
		s.lastID++
		streams[i] = s.add(s.lastID)
		s.send(kindOpen, s.lastID, 0, nil)
	}
	return streams
}

// Accept waits for the next count streams.
func (s *Session) Accept(count int) ([]*Stream, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.backlog) < count && s.err == nil {
		s.arrived.Wait()
	}
	if s.err != nil {
		return nil, s.err
	}
	streams := s.backlog[:count:count]
	s.backlog = s.backlog[count:]
	return streams, nil
}

// Err returns why the session has ended, or nil.
func (s *Session) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Close ends the session and its streams. What is unsent is dropped.
func (s *Session) Close() { s.fail(ErrClosed) }

func (s *Session) fail(err error) {
	s.mu.Lock()
	s.failLocked(err)
	s.mu.Unlock()
	s.conn.Close()
}

func (s *Session) failLocked(err error) {
	if s.err != nil {
		return
	}
	s.err = err
	s.arrived.Broadcast()
	s.queued.Broadcast()
	s.sent.Broadcast()
	for _, stream := range s.streams {
		stream.changed.Broadcast()
	}
}

func (s *Session) add(id uint32) *Stream {
	s.streams[id] = &Stream{session: s, id: id, credit: window, changed: sync.NewCond(&s.mu)}
	return s.streams[id]
}

// send queues a frame. The caller holds the lock.
func (s *Session) send(kind byte, id uint32, count int, data []byte) {
	if len(s.queue) > maxQueue {
		s.failLocked(errors.New("the peer sends, but does not read"))
	}
	if s.err != nil {
		return
	}
	s.queue = binary.BigEndian.AppendUint32(append(s.queue, kind), id)
	s.queue = append(binary.BigEndian.AppendUint32(s.queue, uint32(count)), data...)
	s.queued.Signal()
}

func (s *Session) transmit() error {
	var batch []byte
	for {
		s.mu.Lock()
		for len(s.queue) == 0 && s.err == nil {
			s.queued.Wait()
		}
		batch, s.queue = s.queue, batch[:0]
		err := s.err
		s.sent.Broadcast()
		s.mu.Unlock()
		if err == nil {
			_, err = s.conn.Write(batch)
		}
		if err != nil {
			return err
		}
	}
}

func (s *Session) receive() error {
	reader := bufio.NewReader(s.conn)
	header, buffer := make([]byte, headerBytes), make([]byte, maxDataBytes)
	for {
		if _, err := io.ReadFull(reader, header); err != nil {
			return ErrClosed
		}
		kind, id, count := header[0], binary.BigEndian.Uint32(header[1:]), binary.BigEndian.Uint32(header[5:])
		if count > window || kind == kindData && count > maxDataBytes {
			return fmt.Errorf("the peer sent a frame that counts %d bytes", count)
		}
		var data []byte
		if kind == kindData {
			data = buffer[:count]
			if _, err := io.ReadFull(reader, data); err != nil {
				return ErrClosed
			}
		}
		if err := s.handle(kind, id, int(count), data); err != nil {
			return err
		}
	}
}

func (s *Session) handle(kind byte, id uint32, count int, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch stream := s.streams[id]; {
	case kind < kindOpen || kind > kindClose:
		return fmt.Errorf("the peer sent a frame of the unknown kind %d", kind)
	case kind == kindOpen && (!s.accepts || stream != nil):
		return errors.New("the peer opened a stream that it may not")
	case kind == kindOpen && len(s.streams) >= MaxStreams:
		s.send(kindClose, id, 0, nil)
	case kind == kindOpen:
		s.backlog = append(s.backlog, s.add(id))
		s.arrived.Broadcast()
	case stream != nil: // or else this end has closed it
		return stream.handle(kind, count, data)
	}
	return s.err
}
