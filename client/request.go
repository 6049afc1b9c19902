package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
)

const (
	firstDelay = 100 * time.Millisecond
	// longestDelay also bounds Retry-After: a longer wait is the caller's choice.
	longestDelay = time.Minute
	maxErrorBody = 1 << 20
)

// request is one call, in a form that can be sent any number of times.
type request struct {
	method      string
	path        string
	query       url.Values
	body        *io.SectionReader // nil for none; each attempt reads it afresh
	contentType string
	once        *Idempotency // nil unless it is a POST
}

func inMemory(body []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(body), 0, int64(len(body)))
}

// route joins segments into a path under /v1, escaping each.
func route(segments ...string) string {
	var path strings.Builder
	path.WriteString("/v1")
	for _, segment := range segments {
		if segment == "." || segment == ".." {
			segment = strings.Repeat("%2E", len(segment)) // a name, not a step
		} else {
			segment = url.PathEscape(segment)
		}
		path.WriteString("/" + segment)
	}
	return path.String()
}

func get[T any](ctx context.Context, c *Client, path string, query url.Values) (T, error) {
	return call[T](ctx, c, request{method: http.MethodGet, path: path, query: query})
}

// write sends body as JSON, or no body if it is nil.
func write[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	req := request{method: method, path: path}
	if body != nil {
		encoded, err := marshalPlainly(body)
		if err != nil {
			var none T
			return none, fmt.Errorf("encode the request: %w", err)
		}
		req.body, req.contentType = inMemory(encoded), "application/json"
	}
	return call[T](ctx, c, req)
}

// marshalPlainly leaves <, > and & as they are, since a model may read the JSON.
func marshalPlainly(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

// call sends req until it is answered, refused or out of retries.
func call[T any](ctx context.Context, c *Client, req request) (T, error) {
	if req.method == http.MethodPost {
		req.once = idempotencyOf(ctx)
	}
	for failures := 0; ; failures++ {
		var answer T
		err := c.exchange(ctx, req, &answer)
		if err == nil {
			return answer, nil
		}
		if err := c.backOff(ctx, err, failures); err != nil {
			var none T
			return none, err
		}
		if req.once != nil { // a replay may now be of this call's own attempt
			req.once = &Idempotency{Key: req.once.Key}
		}
	}
}

func (c *Client) exchange(ctx context.Context, req request, answer any) error {
	body, err := c.open(ctx, req)
	if err != nil {
		return err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return &transientError{cause: fmt.Errorf("read the answer to %s %s: %w", req.method, req.path, err)}
	}
	if err := json.Unmarshal(data, answer); err != nil {
		return fmt.Errorf("the answer from %s is not Cadre's (%w): check the base URL", c.baseURL, err)
	}
	return nil
}

// open sends req once and returns the body of a successful answer.
func (c *Client) open(ctx context.Context, req request) (io.ReadCloser, error) {
	target := c.baseURL + req.path
	if len(req.query) > 0 {
		target += "?" + req.query.Encode()
	}
	httpReq, err := http.NewRequestWithContext(ctx, req.method, target, http.NoBody)
	if err != nil {
		return nil, err
	}
	if req.body != nil && req.body.Size() > 0 {
		fromStart := func() io.ReadCloser { return io.NopCloser(io.NewSectionReader(req.body.Outer())) }
		httpReq.Body, httpReq.ContentLength = fromStart(), req.body.Size()
		httpReq.GetBody = func() (io.ReadCloser, error) { return fromStart(), nil }
	}
	httpReq.Header.Set("Authorization", "Bearer "+c.key)
	if req.contentType != "" {
		httpReq.Header.Set("Content-Type", req.contentType)
	}
	if req.once != nil {
		httpReq.Header.Set("Idempotency-Key", req.once.Key)
	}
	resp, err := c.http.Do(httpReq)
	if err != nil {
		return nil, &transientError{cause: err}
	}
	if resp.StatusCode/100 == 2 {
		if req.once != nil {
			req.once.Replayed = resp.Header.Get("Idempotent-Replayed") == "true"
		}
		return resp.Body, nil
	}
	defer resp.Body.Close()
	refusal := c.readRefusal(resp)
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 32) // absent or a date: back off as usual
		return nil, &transientError{cause: refusal, retryAfter: time.Duration(seconds) * time.Second}
	case http.StatusInternalServerError, http.StatusInsufficientStorage:
		if c.outlastsFaults {
			return nil, &transientError{cause: refusal}
		}
	}
	return nil, refusal
}

func (c *Client) readRefusal(resp *http.Response) error {
	var envelope struct {
		Error *api.Error `json:"error"`
	}
	err := json.NewDecoder(io.LimitReader(resp.Body, maxErrorBody)).Decode(&envelope)
	if err != nil || envelope.Error == nil || envelope.Error.Code == "" {
		return fmt.Errorf("%s answered %s, and not as Cadre does: check the base URL", c.baseURL, resp.Status)
	}
	return envelope.Error
}

// transientError marks a failure that the same request may outlive. It never
// leaves this package.
type transientError struct {
	cause      error
	retryAfter time.Duration
}

func (e *transientError) Error() string { return e.cause.Error() }

// backOff waits until a request that failed with err, after so many earlier
// failures, may be repeated. If it may not, backOff returns the error to report.
func (c *Client) backOff(ctx context.Context, err error, failures int) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	transient, ok := errors.AsType[*transientError](err)
	if !ok {
		return err
	}
	if failures >= c.retries || transient.retryAfter > longestDelay {
		return transient.cause
	}
	delay := min(firstDelay<<min(failures, 10), c.maxDelay)
	delay = max(delay/2+rand.N(delay/2), transient.retryAfter)
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
