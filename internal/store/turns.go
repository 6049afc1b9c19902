package store

import (
	"context"
	"sync"
)

// turns lets one caller at a time have a name, in the order of asking.
type turns struct {
	mu     sync.Mutex
	byName map[string]*turn
}

type turn struct {
	taken chan struct{}
	// callers counts the one that has it, and those that wait.
	callers int
}

// await does not wait for the empty name. done may be called even after an error.
func (t *turns) await(ctx context.Context, name string) (done func(), err error) {
	if name == "" {
		return func() {}, nil
	}
	taken := t.count(name, 1)
	select {
	case taken <- struct{}{}:
		return func() { <-taken; t.count(name, -1) }, nil
	case <-ctx.Done():
		t.count(name, -1)
		return func() {}, ctx.Err()
	}
}

func (t *turns) count(name string, callers int) chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byName == nil {
		t.byName = map[string]*turn{}
	}
	if t.byName[name] == nil {
		t.byName[name] = &turn{taken: make(chan struct{}, 1)}
	}
	named := t.byName[name]
	if named.callers += callers; named.callers == 0 {
		delete(t.byName, name)
	}
	return named.taken
}
