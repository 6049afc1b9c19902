// Package compat tests Cadre against the official SDKs of Anthropic and OpenAI.
// It is a module of its own, so that the product does not depend on them, and
// the script `run` in its folder installs what it needs.
package compat

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMain(m *testing.M) {
	// The SDKs would take a key, an address or a header from these.
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "ANTHROPIC_") || strings.HasPrefix(name, "OPENAI_") {
			_ = os.Unsetenv(name) // the name is valid
		}
	}
	m.Run()
}

// must turns a call's results into its value, or fails the test: must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// cursor is a stream or a list of either SDK.
type cursor[T any] interface {
	Next() bool
	Current() T
	Err() error
}

func all[T any](t *testing.T, items cursor[T]) (found []T) {
	t.Helper()
	for items.Next() {
		found = append(found, items.Current())
	}
	check(t, items.Err())
	return found
}

func column[T, V any](items []T, field func(T) V) (values []V) {
	for _, item := range items {
		values = append(values, field(item))
	}
	return values
}
