package egress

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
)

// ServeEndpoints serves a program's endpoints on a listener, which it owns,
// under the proxy's limits. Stop cuts every connection and ends every request's context.
func ServeEndpoints(listener net.Listener, endpoints http.Handler) (stop func()) {
	life, end := context.WithCancel(context.Background())
	server := &http.Server{
		Handler:           endpoints,
		BaseContext:       func(net.Listener) context.Context { return life },
		ReadHeaderTimeout: dialTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0),
	}
	served := make(chan struct{})
	go func() {
		defer close(served)
		_ = server.Serve(limit(life, listener)) // it returns only at stop
	}()
	return func() {
		end()
		server.Close()
		<-served
	}
}
