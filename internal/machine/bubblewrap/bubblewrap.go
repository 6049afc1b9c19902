// Package bubblewrap runs each command in a sandbox of its own, made of Linux
// namespaces by the bwrap program.
package bubblewrap

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/internal/launch"
	"github.com/cadre/cadre/internal/machine/internal/warden"
	"github.com/cadre/cadre/internal/machine/workspace"
)

// Name is the driver's name.
const Name = "bubblewrap"

type driver struct {
	options machine.Options
	// toolchains holds a *toolchains for each workspace that has asked.
	toolchains sync.Map
}

// New returns the driver. It does no work until Check or Run.
func New(options machine.Options) machine.Driver { return &driver{options: options} }

func (*driver) Name() string { return Name }

func (d *driver) Run(ctx context.Context, spec machine.Spec, cmd machine.Command) (result machine.Result, err error) {
	bwrap, err := findBwrap()
	if err != nil {
		return result, err
	}
	argv, err := launch.Bash(bash, cmd.Script)
	if err != nil {
		return result, err
	}
	allow, err := machine.ParseAllow(spec.Allow)
	if err != nil {
		return result, err
	}
	w, err := workspace.Open(spec, d.options.Hidden)
	if err != nil {
		return result, err
	}
	defer w.Close()
	folders, err := launch.MakeFolders(spec)
	if err != nil {
		return result, err
	}
	guard, err := w.Guard(ctx)
	if err != nil {
		return result, err
	}
	defer func() {
		restored, failure := guard.Release()
		result.Restored, err = restored, errors.Join(err, failure)
	}()

	s, err := newSandbox(d.options.Hidden)
	if err != nil {
		return result, err
	}
	defer s.close()
	if err := s.writeEtc(guard.Restrictions); err != nil {
		return result, err
	}
	s.showSystem()
	s.showSession(folders)
	if spec.Toolchains {
		s.showToolchains(d.toolchainsFor(w.Dir()), allow)
	}
	s.showMounts(d.options.Mounts, w.Dir())
	s.showWorkspace(w.Dir(), guard.Restrictions)
	duties := &warden.Sandbox{
		MemoryBytes: cmp.Or(d.options.MemoryBytes, machine.DefaultMemoryBytes),
		Processes:   cmp.Or(d.options.Processes, machine.DefaultProcesses),
	}
	if len(allow) > 0 {
		stop, err := s.connect(folders.Private, allow, d.options)
		if err != nil {
			return result, err
		}
		defer func() { result.Denied, result.Unreachable = stop() }()
		duties.ProxySocket, duties.ProxyAddress = proxySocket, proxyAddress
	}
	maps.Copy(s.env, d.options.Env)

	result, err = launch.Run(ctx, launch.Job{
		Argv:    s.commandLine(bwrap),
		Files:   s.files,
		Orders:  warden.Orders{Argv: argv, Env: s.env.List(), Dir: machine.Root, Sandbox: duties},
		Timeout: cmd.Deadline(),
	})
	result.Offline = len(allow) == 0
	return result, err
}
