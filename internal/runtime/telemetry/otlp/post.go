package otlp

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/cadre/cadre/internal/base/retryafter"
	"github.com/cadre/cadre/internal/base/version"
)

const (
	// SchemaURL names the release of the semantic conventions that the spans follow.
	SchemaURL = "https://opentelemetry.io/schemas/1.41.0"

	mediaType      = "application/x-protobuf"
	maxAttempts    = 6
	firstPause     = time.Second
	maxPause       = time.Minute
	maxAnswerBytes = 64 << 10
)

// passing is a failure that the protocol allows another attempt after.
type passing struct {
	error
	retryAfter *time.Duration
}

// deliver sends one batch, and returns how many of its spans did not arrive.
func (e *Exporter) deliver(ctx context.Context, spans []*tracepb.Span) (rejected int64, err error) {
	all := int64(len(spans))
	body, err := e.encode(spans)
	if err != nil {
		return all, err
	}
	for attempt := 1; ; attempt++ {
		rejected, err := e.post(ctx, body)
		switch {
		case err == nil && rejected > 0:
			return min(rejected, all), fmt.Errorf("it rejected %d of %d spans", rejected, all)
		case err == nil:
			return 0, nil
		}
		failure, again := errors.AsType[passing](err)
		if !again || attempt == maxAttempts || e.isClosing() {
			return all, err
		}
		pause := firstPause<<(attempt-1) + rand.N(firstPause/2)
		if failure.retryAfter != nil {
			pause = *failure.retryAfter
		}
		select {
		case <-time.After(pause):
		case <-e.closing:
		}
	}
}

func (e *Exporter) isClosing() bool {
	select {
	case <-e.closing:
		return true
	default:
		return false
	}
}

func (e *Exporter) encode(spans []*tracepb.Span) ([]byte, error) {
	scope := &commonpb.InstrumentationScope{Name: "cadre", Version: version.String()}
	body, err := proto.Marshal(&collectorpb.ExportTraceServiceRequest{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource: e.resource, ScopeSpans: []*tracepb.ScopeSpans{{Scope: scope, SchemaUrl: SchemaURL, Spans: spans}},
	}}})
	if err != nil || !e.config.Gzip {
		return body, err
	}
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err = packer.Write(body)
	err = errors.Join(err, packer.Close())
	return packed.Bytes(), err
}

// post makes one attempt. Its errors leave out the URL and the answer's body,
// either of which can hold a credential.
func (e *Exporter) post(ctx context.Context, body []byte) (rejected int64, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, e.config.URL.String(), bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.Header.Set("User-Agent", "cadre/"+version.String())
	for name, value := range e.config.Headers {
		req.Header.Set(name, value)
	}
	req.Header.Set("Content-Type", mediaType)
	if e.config.Gzip {
		req.Header.Set("Content-Encoding", "gzip")
	}
	resp, err := e.client.Do(req)
	if err != nil {
		if failed, ok := errors.AsType[*url.Error](err); ok {
			err = failed.Err
		}
		return 0, passing{error: err}
	}
	defer resp.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes)) // the status alone decides
	if resp.StatusCode/100 == 2 {
		var result collectorpb.ExportTraceServiceResponse
		if resp.Header.Get("Content-Type") == mediaType && proto.Unmarshal(answer, &result) == nil {
			rejected = result.GetPartialSuccess().GetRejectedSpans()
		}
		return rejected, nil
	}
	err = fmt.Errorf("it answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		if wait, asked := retryafter.In(resp.Header, time.Now()); asked {
			return 0, passing{err, new(min(wait, maxPause))}
		}
		return 0, passing{err, nil}
	}
	return 0, err
}
