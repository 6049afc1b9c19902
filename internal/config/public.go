package config

import (
	"net/url"
	"strings"
)

// publicURL returns the address with no slash at its end, so that a path can follow.
func (p *parser) publicURL(address string) string {
	if address == "" {
		return ""
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Host == "" || u.User != nil || strings.ContainsAny(address, "?#|<> ") {
		p.fail("public_url", "want the address at which people reach this server, such as https://cadre.example.com")
	}
	return strings.TrimRight(address, "/")
}
