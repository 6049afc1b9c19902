package mux

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

func pair(t *testing.T) (opener, acceptor *Session) {
	a, b := net.Pipe()
	opener, acceptor = NewOpener(a), NewAcceptor(b)
	t.Cleanup(opener.Close)
	t.Cleanup(acceptor.Close)
	return opener, acceptor
}

func frame(kind byte, id, count uint32) []byte {
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte{kind}, id), count)
	if kind == kindData && count <= maxDataBytes {
		return append(header, make([]byte, count)...)
	}
	return header
}

func TestStreamsKeepTheirOwnBytesWhileAnotherIsStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opener, acceptor := pair(t)
		near := opener.Open(4)
		far, _ := acceptor.Accept(4)
		stalled := make(chan int)
		go func() {
			n, _ := near[0].Write(make([]byte, 2*window))
			stalled <- n
		}()
		var group sync.WaitGroup
		for i := 1; i < len(near); i++ {
			sent := make([]byte, 2*window+i)
			_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(sent)
			group.Go(func() {
				_, _ = near[i].Write(sent)
				_ = near[i].CloseWrite()
			})
			group.Go(func() {
				_, _ = io.Copy(far[i], far[i])
				far[i].Close()
			})
			group.Go(func() {
				if got, err := io.ReadAll(near[i]); err != nil || !bytes.Equal(got, sent) {
					t.Errorf("stream %d echoed %d of %d bytes: %v", i, len(got), len(sent), err)
				}
			})
		}
		group.Wait()
		far[0].Close()
		if n := <-stalled; n != window {
			t.Errorf("a stream that nobody read took %d bytes", n)
		}
	})
}

func TestALostConnectionIsNotAnEndOfFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opener, acceptor := pair(t)
		near := opener.Open(1)[0]
		far, _ := acceptor.Accept(1)
		_, _ = far[0].Write([]byte("half"))
		synctest.Wait()
		acceptor.Close()
		if got, err := io.ReadAll(near); string(got) != "half" || !errors.Is(err, ErrClosed) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestStreamsPastTheLimitAreClosed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opener, _ := pair(t)
		streams := opener.Open(MaxStreams + 1)
		synctest.Wait()
		_, last := streams[MaxStreams-1].Write([]byte("x"))
		_, extra := streams[MaxStreams].Write([]byte("x"))
		if last != nil || !errors.Is(extra, ErrClosed) {
			t.Errorf("the last stream gave %v, and the one after it %v", last, extra)
		}
	})
}

func TestAPeerThatBreaksTheRulesEndsTheSession(t *testing.T) {
	for want, sent := range map[string][]byte{
		"unknown kind":        frame(9, 1, 0),
		"opened a stream":     frame(kindOpen, 2, 0),
		"counts 65537 bytes":  frame(kindData, 1, maxDataBytes+1),
		"counts 4294967295":   frame(kindCredit, 1, 1<<32-1),
		"sent more than":      bytes.Repeat(frame(kindData, 1, maxDataBytes), window/maxDataBytes+1),
		"sent more than it m": slices.Concat(frame(kindEndWrite, 1, 0), frame(kindData, 1, 1)),
	} {
		synctest.Test(t, func(t *testing.T) {
			own, peer := net.Pipe()
			session := NewOpener(own)
			defer session.Close()
			session.Open(1)
			_, _ = peer.Write(sent)
			synctest.Wait()
			if err := session.Err(); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		})
	}
}

func TestAPeerThatGivesCreditButDoesNotReadHoldsLittleMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own, peer := net.Pipe()
		session := NewOpener(own)
		stream := session.Open(1)[0]
		written := make(chan int)
		go func() {
			n, _ := stream.Write(make([]byte, 16*window))
			written <- n
		}()
		for range 16 {
			synctest.Wait()
			_, _ = peer.Write(frame(kindCredit, 1, window))
		}
		synctest.Wait()
		session.Close()
		if n := <-written; n > 2*(fullQueue+maxDataBytes) {
			t.Errorf("it took %d bytes", n)
		}
	})
}
