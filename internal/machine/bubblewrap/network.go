package bubblewrap

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/internal/egress"
)

// Where the proxy is, inside the sandbox. The port is one that a project's own
// servers are unlikely to want.
const (
	proxySocket  = "/run/proxy.sock"
	proxyAddress = "127.0.0.1:31280"
)

// connect starts a proxy on a socket in a private folder, and points the
// sandbox at it. Stop ends it, and returns what it refused.
func (s *sandbox) connect(private string, allow machine.AllowList, options machine.Options) (stop func() (denied, unreachable []string), err error) {
	dir, err := os.Open(private)
	if err != nil {
		return nil, err
	}
	name := "proxy-" + rand.Text() + ".sock"
	// A socket's path may be only 107 bytes long, so it goes through the descriptor.
	listener, err := net.Listen("unix", fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), name))
	if err != nil {
		dir.Close()
		return nil, fmt.Errorf("start the proxy: %w", err)
	}
	proxy := egress.Serve(listener, allow, options)
	s.add("--ro-bind", filepath.Join(private, name), proxySocket)

	// Loopback is the sandbox's own, unless the list asks for the host's.
	direct := strings.Join(slices.DeleteFunc([]string{"localhost", "127.0.0.1", "::1"}, allow.Names), ",")
	for name, value := range map[string]string{"http_proxy": "http://" + proxyAddress, "https_proxy": "http://" + proxyAddress, "no_proxy": direct} {
		s.env[name], s.env[strings.ToUpper(name)] = value, value
	}
	s.env["NODE_USE_ENV_PROXY"] = "1"
	return func() (denied, unreachable []string) {
		defer dir.Close() // the listener removes its socket through it
		return proxy.Close()
	}, nil
}
