package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
)

// limiter refuses its first requests with 429, without a network, so that it
// can run on synctest's clock.
type limiter struct {
	refusals   int
	retryAfter string
	requests   int
}

func (l *limiter) RoundTrip(*http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	if l.requests++; l.requests <= l.refusals {
		w.Header().Set("Retry-After", l.retryAfter)
		w.WriteHeader(http.StatusTooManyRequests)
		fmt.Fprint(w, `{"error": {"code": "rate_limited", "message": "slow down"}}`)
	} else {
		fmt.Fprint(w, `{}`)
	}
	return w.Result(), nil
}

func TestRateLimits(t *testing.T) {
	limited := func(err error) bool {
		refusal, ok := errors.AsType[*api.Error](err)
		return ok && refusal.Code == api.CodeRateLimited
	}
	for name, test := range map[string]struct {
		limiter
		wantRequests int
		wantWait     time.Duration
		wantErr      func(error) bool
	}{
		"waits as told":          {limiter{refusals: 1, retryAfter: "7"}, 2, 7 * time.Second, func(err error) bool { return err == nil }},
		"runs out of retries":    {limiter{refusals: 9, retryAfter: "5"}, 3, 10 * time.Second, limited},
		"reports a long wait":    {limiter{refusals: 1, retryAfter: "3600"}, 1, 0, limited},
		"stops with its context": {limiter{refusals: 1, retryAfter: "50"}, 1, 30 * time.Second, func(err error) bool { return errors.Is(err, context.DeadlineExceeded) }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c := must(client.New("http://cadre.test", "key", client.WithRetries(2), client.WithHTTPClient(&http.Client{Transport: &test.limiter})))(t)
				ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
				defer cancel()
				started := time.Now()
				_, err := c.Balance(ctx)
				if waited := time.Since(started); !test.wantErr(err) || test.requests != test.wantRequests || waited != test.wantWait {
					t.Errorf("got %v after %d requests and %v, want %d and %v", err, test.requests, waited, test.wantRequests, test.wantWait)
				}
			})
		})
	}
}
