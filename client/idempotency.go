package client

import (
	"context"
	"crypto/rand"
)

// Idempotency names a POST, so that it takes effect once even if another call
// or another process sends it again. The server keeps a name for 24 hours, and
// refuses it for any other request with idempotency_conflict.
type Idempotency struct {
	// Key is up to 255 bytes.
	Key string
	// Replayed is set if the server had already carried the request out when the
	// call began, and gave its first answer again.
	Replayed bool
}

type idempotencyKey struct{}

// WithIdempotency returns a context for one call, whose POST is sent under once
// instead of a fresh key.
func WithIdempotency(ctx context.Context, once *Idempotency) context.Context {
	return context.WithValue(ctx, idempotencyKey{}, once)
}

func idempotencyOf(ctx context.Context) *Idempotency {
	if once, _ := ctx.Value(idempotencyKey{}).(*Idempotency); once != nil && once.Key != "" {
		return once
	}
	return &Idempotency{Key: rand.Text()}
}
