package egress

import (
	"context"
	"net"
	"sync"
)

// maxConnections keeps one command from using up the server's descriptors.
const maxConnections = 128

// limitedListener makes a connection wait while maxConnections are open.
type limitedListener struct {
	net.Listener
	done  <-chan struct{}
	slots chan struct{}
}

func limit(ctx context.Context, listener net.Listener) net.Listener {
	return limitedListener{listener, ctx.Done(), make(chan struct{}, maxConnections)}
}

func (l limitedListener) Accept() (net.Conn, error) {
	select {
	case l.slots <- struct{}{}:
	case <-l.done:
		return nil, net.ErrClosed
	}
	release := sync.OnceFunc(func() { <-l.slots })
	conn, err := l.Listener.Accept()
	if err != nil {
		release()
		return nil, err
	}
	return limitedConn{conn, release}, nil
}

type limitedConn struct {
	net.Conn
	release func()
}

func (c limitedConn) Close() error {
	c.release()
	return c.Conn.Close()
}
