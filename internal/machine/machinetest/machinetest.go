// Package machinetest helps tests that need a sandbox.
package machinetest

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/bubblewrap"
)

// NoSkip is the variable that, when set, turns a skip into a failure.
const NoSkip = "CADRE_TEST_NO_SKIP"

var check = sync.OnceValue(func() error { return bubblewrap.New(machine.Options{}).Check(context.Background()) })

// NeedSandbox skips the test unless bubblewrap works, or fails it if NoSkip is set.
func NeedSandbox(t testing.TB) {
	t.Helper()
	if err := check(); err != nil {
		Skip(t, "this test needs a sandbox: "+err.Error())
	}
}

// Skip skips the test for want of something, or fails it if NoSkip is set.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv(NoSkip) != "" {
		t.Fatalf("%s is set, but %s", NoSkip, reason)
	}
	t.Skip("skipped: " + reason)
}
