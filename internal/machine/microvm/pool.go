package microvm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/microvm/internal/image"
)

// maxCommands keeps the streams of a VM's commands within what its guest accepts.
const maxCommands = 128

var (
	errStopped = errors.New("it was no longer needed")
	errClosed  = errors.New("the server is stopping")
)

// Pool holds the VMs that are running.
type Pool struct {
	config  Config
	chooser *chooser
	life    context.Context
	end     context.CancelCauseFunc
	// running counts the slots whose processes have not all ended.
	running  sync.WaitGroup
	building sync.Mutex

	mu    sync.Mutex
	slots map[string]*slot
}

// slot is a workspace's VM, from the start of its boot.
type slot struct {
	stop context.CancelCauseFunc
	// booted is closed once vm or err is set, and gone once no process is left.
	booted, gone chan struct{}
	vm           *vm
	err          error
	// commands counts those that are running, and uses those that ever were.
	commands, uses int
	// homes stand for the sessions that have used the VM.
	homes map[string]bool
}

// NewPool returns a pool with no VM.
func NewPool(config Config) *Pool {
	config = config.withDefaults()
	p := &Pool{config: config, chooser: newChooser(config), slots: map[string]*slot{}}
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

// Close ends every VM, and waits for that.
func (p *Pool) Close() {
	p.mu.Lock()
	p.end(errClosed)
	p.mu.Unlock()
	p.running.Wait()
}

// acquire returns a workspace's VM, which is not stopped before release.
func (p *Pool) acquire(ctx context.Context, spec machine.Spec, relays machine.Driver) (v *vm, release func(), err error) {
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	s, err := p.join(spec, relays)
	if err != nil {
		return nil, nil, err
	}
	release = func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.commands--
	}
	select {
	case <-s.booted:
		v, err = s.vm, s.err
	case <-ctx.Done(): // the boot goes on, for the next command
		err = ctx.Err()
	}
	if err != nil {
		release()
	}
	return v, release, err
}

func (p *Pool) join(spec machine.Spec, relays machine.Driver) (*slot, error) {
	workspace := spec.Workspace
	if p.config.OneForAll {
		workspace = ""
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return nil, errClosed
	}
	s := p.slots[workspace]
	if s == nil || s.hasEnded() {
		ctx, stop := context.WithCancelCause(p.life)
		s = &slot{stop: stop, booted: make(chan struct{}), gone: make(chan struct{}), homes: map[string]bool{}}
		p.slots[workspace] = s
		p.running.Go(func() { p.keep(ctx, workspace, s, relays) })
	}
	if s.commands >= maxCommands {
		return nil, fmt.Errorf("the VM is running %d commands, which is its limit: try again when some have ended", maxCommands)
	}
	s.commands++
	s.uses++
	s.homes[spec.Home] = true
	return s, nil
}

func (s *slot) hasEnded() bool {
	select {
	case <-s.booted:
		return s.err != nil || s.vm.life.Err() != nil
	default:
		return false
	}
}

// keep boots a slot's VM, and frees the slot when that has ended.
func (p *Pool) keep(ctx context.Context, workspace string, s *slot, relays machine.Driver) {
	defer close(s.gone)
	defer s.stop(nil)
	if p.config.Needed != nil {
		p.running.Go(func() { p.watch(ctx, workspace, s) })
	}
	began := time.Now()
	s.vm, s.err = p.boot(ctx, relays)
	close(s.booted)
	if s.err == nil {
		p.config.Logger.Info("a VM booted", "workspace", workspace, "took", time.Since(began).Round(time.Millisecond), "detail", p.describe())
		s.vm.processes.Wait()
		p.config.Logger.Info("a VM ended", "workspace", workspace, "cause", context.Cause(s.vm.life))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots[workspace] == s {
		delete(p.slots, workspace)
	}
}

// watch stops a VM that has had no new command for a while, and is not needed.
func (p *Pool) watch(ctx context.Context, workspace string, s *slot) {
	for ctx.Err() == nil {
		p.mu.Lock()
		uses, wasIdle, homes := s.uses, s.commands == 0, slices.Collect(maps.Keys(s.homes))
		p.mu.Unlock()
		select {
		case <-ctx.Done():
		case <-time.After(p.config.Linger):
			if wasIdle && !slices.ContainsFunc(homes, func(home string) bool { return p.config.Needed(ctx, home) }) {
				p.stopUnless(workspace, func(current *slot) bool { return current != s || s.uses != uses })
			}
		}
	}
}

// stopUnless ends a workspace's VM, unless it runs a command or is to be spared,
// and waits for that. A VM keeps nothing, so the only cost is another boot.
func (p *Pool) stopUnless(workspace string, spared func(*slot) bool) {
	p.mu.Lock()
	s := p.slots[workspace]
	if s == nil || s.commands > 0 || spared(s) {
		p.mu.Unlock()
		return
	}
	delete(p.slots, workspace)
	p.mu.Unlock()
	s.stop(errStopped)
	<-s.gone
}

func (p *Pool) boot(ctx context.Context, relays machine.Driver) (v *vm, err error) {
	found, folder, err := p.build(ctx)
	if err != nil {
		return nil, err
	}
	err = p.chooser.boot(ctx, func(accelerator Accelerator, limit time.Duration) (err error) {
		v, err = boot(ctx, qemu{found.qemu, folder, accelerator, p.config}, relays, limit)
		return err
	})
	if errors.Is(err, errSlowBoot) {
		err = fmt.Errorf("%w; on a busy host, raise machine.vm.boot_timeout", err)
	}
	return v, err
}

func (p *Pool) build(ctx context.Context) (found parts, folder string, err error) {
	p.building.Lock()
	defer p.building.Unlock()
	if found, err = findParts(p.config); err == nil {
		folder, err = image.Build(ctx, p.config.Dir, found.kernel, p.config.Guest, found.bwrap)
	}
	return found, folder, err
}

func (p *Pool) describe() string {
	size := fmt.Sprintf("microvm runs commands in VMs with %s and %s", humanize.IBytes(uint64(p.config.MemoryBytes)), english.Plural(int(p.config.CPUs), "CPU", ""))
	switch chosen, whyNot := p.chooser.choice(); chosen {
	case KVM:
		return size + ", under KVM"
	case Emulation:
		return size + ", under emulation, which is slow: " + whyNot
	}
	return size
}
