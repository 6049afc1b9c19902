package webfetch

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/format/strictjson"
	"github.com/cadre/cadre/internal/rules/agent"
)

var domainName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// Policy says which hosts an agent may fetch from. A domain includes its
// subdomains, and a block wins. The zero value allows all.
type Policy struct {
	AllowedDomains []string `json:"allowed_domains,omitempty"`
	BlockedDomains []string `json:"blocked_domains,omitempty"`
	// MayFollow, if set, also judges each redirect that leaves the first host.
	MayFollow func(Host) bool `json:"-"`
}

// PolicyOf returns the policy in an agent's configuration.
func PolicyOf(spec api.AgentSpec) (Policy, error) {
	if spec.Tools == nil {
		return Policy{}, nil
	}
	policy, err := ParsePolicy(spec.Tools.Configs[agent.ToolWebFetch].Config)
	return policy, fault.Under("tools.configs."+agent.ToolWebFetch+".config", err)
}

// ParsePolicy reads the tool's config. Its error is an *api.Error whose Param
// is a path within config.
func ParsePolicy(config map[string]any) (Policy, error) {
	if len(config) == 0 {
		return Policy{}, nil
	}
	data, err := json.Marshal(config)
	if err != nil {
		return Policy{}, err
	}
	var p Policy
	if err := strictjson.Decode(data, &p); err != nil {
		return Policy{}, err
	}
	if config["allowed_domains"] != nil && len(p.AllowedDomains) == 0 {
		return Policy{}, fault.Invalid("allowed_domains", "is empty; list the domains, leave it out to allow all, or deny the tool")
	}
	if err := normalise("allowed_domains", p.AllowedDomains); err != nil {
		return Policy{}, err
	}
	return p, normalise("blocked_domains", p.BlockedDomains)
}

func normalise(field string, domains []string) error {
	for i, entry := range domains {
		domain := canonical(strings.TrimPrefix(strings.TrimPrefix(strings.TrimSpace(entry), "*."), "."))
		if _, err := netip.ParseAddr(domain); err != nil && !domainName.MatchString(domain) {
			return fault.Invalid(fmt.Sprintf("%s[%d]", field, i), "%q is not a domain; write it as example.com, without a scheme, port or path", entry)
		}
		domains[i] = domain
	}
	return nil
}

// canonical returns the one spelling of a host that is dialled for all its others.
func canonical(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().String()
	}
	if ascii, err := idna.Lookup.ToASCII(host); err == nil {
		host = ascii
	}
	return strings.TrimRight(strings.ToLower(host), ".")
}

// check refuses a URL that the agent may not fetch.
func (p Policy) check(u *url.URL) error {
	host := canonical(u.Hostname())
	includes := func(domain string) bool { return host == domain || strings.HasSuffix(host, "."+domain) }
	switch {
	case u.Scheme != "http" && u.Scheme != "https" || host == "":
		return errors.New("only URLs that start with https:// or http:// can be fetched")
	case u.User != nil:
		return errors.New("a URL may not hold a user or password; the operator can put credentials in the vault")
	case slices.ContainsFunc(p.BlockedDomains, includes):
		return fmt.Errorf("%s is in this agent's blocked_domains", host)
	case len(p.AllowedDomains) > 0 && !slices.ContainsFunc(p.AllowedDomains, includes):
		return fmt.Errorf("%s is not in this agent's allowed_domains: %s", host, strings.Join(p.AllowedDomains, ", "))
	}
	return nil
}
