// Package faults runs real servers, does to them what the world does, and checks
// that Cadre's promises held.
package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/cadre/cadre/internal/cli"
)

var (
	kills = flag.Int("kills", 12, "how often to kill a server")
	seed  = flag.Uint64("seed", 1, "chooses the kills and the provider's faults")
)

// program is the name under which the test binary is Cadre itself.
const program = "cadre"

func TestMain(m *testing.M) {
	if os.Args[0] == program {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// patient returns a context that only turns a hang into a failure. No test depends on its length.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeoutCause(context.Background(), 4*time.Minute+time.Duration(*kills)*5*time.Second, fmt.Errorf("%s is stuck", t.Name()))
	t.Cleanup(cancel)
	return ctx
}

// dice returns one of the seed's independent streams.
func dice(stream uint64) *rand.Rand { return rand.New(rand.NewPCG(*seed, stream)) }

// receive waits for a channel, or stops the test.
func receive[T any](ctx context.Context, t testing.TB, what string, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-ctx.Done():
		t.Fatalf("waiting for %s: %v", what, context.Cause(ctx))
	}
	return value
}
