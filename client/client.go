// Package client is the Go client of Cadre's HTTP API.
//
// A request that the server refuses returns an [*api.Error]; find it with
// [errors.As] and branch on its Code. Wherever a method takes an agent, its id
// and its name both work.
//
// Requests are repeated after a connection fault, a 429 or a gateway's error.
// Each POST carries a fresh idempotency key, so it takes effect once however
// often it is sent. An update or a deletion whose first answer was lost changes
// nothing when repeated, but may report version_conflict or not_found.
package client

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// DefaultRetries is how often a failed request is repeated, unless
// [WithRetries] says otherwise.
const DefaultRetries = 4

// Client calls one server. It is safe for concurrent use.
type Client struct {
	baseURL string
	key     string
	http    *http.Client
	retries int
	// maxDelay bounds the wait between two attempts, unless the server names one.
	maxDelay time.Duration
	// outlastsFaults also repeats a request that meets a server's own fault or its full disk.
	outlastsFaults bool
}

// Option configures a [Client].
type Option func(*Client)

// WithHTTPClient sends requests through httpClient. Leave its Timeout unset,
// since that would also cut streams, and bound calls with their contexts.
func WithHTTPClient(httpClient *http.Client) Option {
	return func(c *Client) { c.http = httpClient }
}

// WithRetries sets how often a failed request is repeated. 0 means never.
func WithRetries(n int) Option {
	return func(c *Client) { c.retries = n }
}

// New returns a client of the server at baseURL, such as
// "http://127.0.0.1:7420", that authenticates with key. It contacts nothing.
func New(baseURL, key string, options ...Option) (*Client, error) {
	parsed, err := url.Parse(baseURL)
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" ||
		parsed.RawQuery != "" || parsed.Fragment != "" {
		return nil, fmt.Errorf("%q is not a base URL: write it like http://127.0.0.1:7420", baseURL)
	}
	baseURL = strings.TrimRight(baseURL, "/")
	if root, versioned := strings.CutSuffix(baseURL, "/v1"); versioned {
		return nil, fmt.Errorf("the base URL ends in /v1, which the client adds: use %s", root)
	}
	c := &Client{baseURL: baseURL, key: key, http: http.DefaultClient, retries: DefaultRetries, maxDelay: longestDelay}
	for _, option := range options {
		option(c)
	}
	return c, nil
}
