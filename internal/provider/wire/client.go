// Package wire is what the protocol adapters share: the HTTP exchange, the
// reading of a stream, the assembly of a reply and the naming of failures.
package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/model"
)

const (
	maxErrorBytes = 64 << 10
	// drainTimeout is how long a finished reply may take to end its body, which
	// lets the connection be used again.
	drainTimeout = 250 * time.Millisecond
	// promptDrop is the time within which a connection that closes without a byte
	// has not reached a model, as when a tunnel or a proxy has lost its server.
	promptDrop = time.Second
)

// httpClient is shared, so that a wide fan-out finds its connections open.
var httpClient = &http.Client{
	Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSHandshakeTimeout: 15 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		MaxIdleConnsPerHost: 512,
		IdleConnTimeout:     90 * time.Second,
	},
	// A redirect would carry the key and the prompt to an unconfigured address.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Client posts to one endpoint. It is safe for concurrent use.
type Client struct {
	endpoint model.Endpoint
	header   http.Header
}

// NewClient returns a client that sends the endpoint's headers, and those of its
// protocol. The key goes as a bearer token and under each of keyHeaders, unless the
// endpoint's headers give it a place of their own.
func NewClient(endpoint model.Endpoint, ofProtocol map[string]string, keyHeaders ...string) *Client {
	endpoint.Key = strings.TrimSpace(endpoint.Key)
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"cadre"}}
	if endpoint.Key != "" && !slices.Contains(endpoint.Headers.Variables(), endpoint.KeyEnv) {
		header.Set("Authorization", "Bearer "+endpoint.Key)
		for _, name := range keyHeaders {
			header.Set(name, endpoint.Key)
		}
	}
	for name, value := range ofProtocol {
		header.Set(name, value)
	}
	for name, value := range endpoint.Headers.All() {
		value = model.ExpandHeader(value, endpoint.Variables)
		if own := header.Get(name); own != "" && strings.EqualFold(name, "Anthropic-Beta") { // a list
			value = own + "," + value
		}
		header.Set(name, value)
	}
	return &Client{endpoint: endpoint, header: header}
}

// Stream posts body to path and feeds the answer to decoder, which writes to
// draft. It keeps the contract of model.Protocol's Send.
func (c *Client) Stream(ctx context.Context, path string, body []byte, draft *Draft, decoder Decoder) (model.Reply, error) {
	p := c.exchange(ctx, path, body, draft, func(r io.Reader) error { return Read(r, draft, decoder) })
	reply := draft.Reply()
	if native := decoder.Native(); native != nil {
		if data, err := plainjson.Marshal(native); err == nil {
			reply.Message.Native = &model.Native{API: decoder.API(), Model: ModelOf(body), Data: data}
		}
	}
	if p != nil {
		return reply, c.explain(p, path)
	}
	return reply, nil
}

// Count posts body to a token counter. Many compatible servers lack the route,
// or answer it with something else, and so have model.ErrNoCounter.
func (c *Client) Count(ctx context.Context, path string, body []byte) (int64, error) {
	var answer struct {
		InputTokens Count `json:"input_tokens"`
	}
	p := c.exchange(ctx, path, body, NewDraft(nil), func(r io.Reader) error {
		data, err := io.ReadAll(io.LimitReader(r, maxErrorBytes))
		_ = json.Unmarshal(data, &answer) // any other answer leaves no count
		return err
	})
	switch {
	case p == nil && answer.InputTokens > 0 && answer.InputTokens.plausible():
		return int64(answer.InputTokens), nil
	case p == nil, p.status == http.StatusNotFound, p.status == http.StatusMethodNotAllowed, p.status == http.StatusNotImplemented:
		return 0, model.ErrNoCounter
	}
	p.billable = false
	return 0, c.explain(p, path)
}

// exchange makes one request, and passes the body of a 2xx answer to read, which writes to draft.
func (c *Client) exchange(caller context.Context, path string, body []byte, draft *Draft, read func(io.Reader) error) *Problem {
	if strings.ContainsFunc(c.endpoint.Key, unicode.IsControl) {
		return Problemf(model.Denied, "the key holds a control character")
	}
	for name, value := range c.endpoint.Variables {
		if value == "" || strings.ContainsFunc(value, unicode.IsControl) {
			return &Problem{kind: model.Denied, detail: "its headers need " + name + ", which is empty or holds a control character", badVariable: true}
		}
	}
	ctx, cancel := context.WithCancel(caller)
	defer cancel()
	idle := newWatchdog(c.endpoint.IdleTimeout, model.PaceOf(ctx), cancel)
	var sent atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }})

	start := time.Now()
	idle.arm()
	resp, err := c.post(ctx, path, body)
	idle.disarm()
	if err == nil {
		defer resp.Body.Close()
		answer := idle.watch(resp.Body, draft)
		if resp.StatusCode/100 != 2 {
			data, _ := io.ReadAll(io.LimitReader(answer, maxErrorBytes)) // the status alone will do
			return statusProblem(resp, data, time.Now())
		}
		if err = read(answer); err == nil {
			defer time.AfterFunc(drainTimeout, cancel).Stop()
			_, _ = io.CopyN(io.Discard, resp.Body, maxErrorBytes)
			return nil
		}
	}

	var p *Problem
	switch silence := idle.fired(); {
	case caller.Err() != nil:
		p = Problemf(model.Aborted, "%v", context.Cause(caller))
	case resp == nil && !sent.Load() && silence > 0:
		p = Problemf(model.Unreachable, "no connection within %s", silence)
	case resp == nil && !sent.Load():
		p = Problemf(model.Unreachable, "%v", err)
	case silence > 0:
		p = Problemf(model.StreamIdle, "nothing arrived for %s", silence)
	case resp == nil && time.Since(start) < promptDrop:
		return Problemf(model.Unreachable, "the connection was lost: %v", err)
	case !errors.As(err, &p):
		p = Problemf(model.StreamCut, "%v", err)
	case p.reported && p.kind.Transient() && !draft.begun() && draft.usage == (api.TokenUsage{}):
		return p // an error status in all but name
	}
	p.billable = resp != nil || sent.Load()
	return p
}

func (c *Client) post(ctx context.Context, path string, body []byte) (*http.Response, error) {
	base, err := url.Parse(c.endpoint.BaseURL)
	if err != nil || base.Host == "" {
		return nil, errors.New("the base URL must look like https://host/v1")
	}
	method := http.MethodPost
	if body == nil {
		method = http.MethodGet
	}
	req, err := http.NewRequestWithContext(ctx, method, base.JoinPath(path).String(), bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("build the request: %w", err)
	}
	req.Header = c.header.Clone()
	resp, err := httpClient.Do(req)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // the URL's query may hold a secret
	}
	return resp, err
}

// ModelOf returns the model that a request body names. Encoders put that field
// first, so a long conversation is not parsed again.
func ModelOf(body []byte) string {
	return gjson.GetBytes(body, "model").String()
}
