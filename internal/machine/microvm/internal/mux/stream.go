package mux

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

// Stream is a connection within a session. A reader that falls behind holds up
// only its own stream.
type Stream struct {
	session *Session
	id      uint32

	// The session's lock guards the rest.
	changed *sync.Cond
	unread  bytes.Buffer
	// owed counts the bytes that were read since the peer last got credit.
	owed                  int
	credit                int
	readEnded, writeEnded bool
}

func (s *Stream) handle(kind byte, count int, data []byte) error {
	switch kind {
	case kindData:
		if s.readEnded || s.unread.Len()+s.owed+count > window {
			return errors.New("the peer sent more than it may")
		}
		s.unread.Write(data)
	case kindCredit:
		s.credit = min(s.credit+count, window)
	case kindEndWrite:
		s.readEnded = true
	case kindClose:
		s.readEnded, s.writeEnded = true, true
	}
	s.changed.Broadcast()
	return nil
}

// Read returns all that has arrived before it reports an end or a failure.
func (s *Stream) Read(p []byte) (int, error) {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	for s.unread.Len() == 0 {
		if s.readEnded {
			return 0, io.EOF
		}
		if s.session.err != nil {
			return 0, s.session.err
		}
		s.changed.Wait()
	}
	n, _ := s.unread.Read(p) // it is not empty
	if s.owed += n; s.owed >= window/4 {
		s.session.send(kindCredit, s.id, s.owed, nil)
		s.owed = 0
	}
	return n, nil
}

func (s *Stream) Write(p []byte) (written int, err error) {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	for written < len(p) {
		switch {
		case s.session.err != nil:
			return written, s.session.err
		case s.writeEnded:
			return written, ErrClosed
		case s.credit == 0:
			s.changed.Wait()
		case len(s.session.queue) >= fullQueue:
			s.session.sent.Wait()
		default:
			n := min(len(p)-written, s.credit, maxDataBytes)
			s.session.send(kindData, s.id, n, p[written:written+n])
			s.credit -= n
			written += n
		}
	}
	return written, nil
}

// CloseWrite gives the peer an end of file. It never waits, and never fails.
func (s *Stream) CloseWrite() error {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	if !s.writeEnded {
		s.end(kindEndWrite)
	}
	return nil
}

// Close ends both directions. It never waits, and never fails. What was written
// is still sent, and what has arrived can still be read.
func (s *Stream) Close() error {
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	if s.session.streams[s.id] == s {
		delete(s.session.streams, s.id)
		s.readEnded = true
		s.end(kindClose)
	}
	return nil
}

func (s *Stream) end(kind byte) {
	s.writeEnded = true
	s.session.send(kind, s.id, 0, nil)
	s.changed.Broadcast()
	s.session.sent.Broadcast()
}

// HalfCloser is a connection whose directions can end apart.
type HalfCloser interface {
	io.ReadWriteCloser
	CloseWrite() error
}

// Join copies both ways until the server has no more to say, and closes both.
func Join(client, server HalfCloser) {
	defer client.Close()
	defer server.Close()
	go func() {
		_, _ = io.Copy(server, client) // each end sees a failure for itself
		_ = server.CloseWrite()
	}()
	_, _ = io.Copy(client, server)
}

// Duplex makes one connection of two pipes.
func Duplex(in io.ReadCloser, out io.WriteCloser) io.ReadWriteCloser { return duplex{in, out} }

type duplex struct {
	io.ReadCloser
	io.WriteCloser
}

func (d duplex) Close() error { return errors.Join(d.ReadCloser.Close(), d.WriteCloser.Close()) }
