// Package computer says which machine a session has, and where its files are.
package computer

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/workspace"
	"github.com/cadre/cadre/internal/store"
)

// The data folder keeps a workspace for each machine, and a home for each session, under their ids.
const (
	WorkspacesDir = "workspaces"
	HomesDir      = "homes"
	// SnapshotsDir has a folder for each that has been mounted.
	SnapshotsDir = "snapshots"
)

// Assign gives a session that has machine tools its machine. That is only a
// row: nothing starts, and no folder is made, until its first use. own is
// what Repository returned for its agent's workspace.
func Assign(t *sessions.Tree, s *store.Session, own api.Workspace) error {
	hasWorktree := s.Options.Branch != "" && own == (api.Workspace{})
	joined, err := joinCheckout(t, s, own)
	if !joined && err == nil {
		s.MachineID, err = sharedMachine(t, s)
	}
	if err != nil || s.MachineID != "" && !hasWorktree {
		return err
	}
	// A worktree comes from the machine that the session would have joined, and its branch goes back there.
	s.WorktreeOf, s.OwnsMachine = s.MachineID, s.IsThread()
	s.MachineID, err = create(t.Tx, store.Machine{Beside: s.WorktreeOf})
	return err
}

// WorktreeSource returns the machine that a session has a worktree of, or "".
func WorktreeSource(r *store.Reader, s *store.Session) (string, error) {
	if s.Options.Branch == "" || !s.IsThread() {
		return s.WorktreeOf, nil
	}
	owner, err := r.Session(s.ParentID)
	if err != nil {
		return "", err
	}
	return owner.MachineID, nil
}

// Reaches reports whether a session works on another machine's files: on that
// machine, in a worktree of it, or in its own checkout of the same repository.
func Reaches(r *store.Reader, s *store.Session, machineID string) (bool, error) {
	if source, err := WorktreeSource(r, s); err != nil || machineID == s.MachineID || machineID == source && source != "" {
		return true, err
	}
	own, ownErr := r.Checkout(s.MachineID)
	other, otherErr := r.Checkout(machineID)
	if err := cmp.Or(ownErr, otherErr); !errors.Is(err, store.ErrNotFound) {
		return own.SessionID == s.ID && own.Workspace == other.Workspace, err
	}
	return false, nil
}

// sharedMachine returns the machine that a session joins, or "".
func sharedMachine(t *sessions.Tree, s *store.Session) (string, error) {
	if s.IsThread() {
		owner, err := t.Peek(s.ParentID)
		if err != nil {
			return "", err
		}
		return owner.MachineID, nil
	}
	run, err := t.Tx.Run(s.RunID)
	if err != nil {
		return "", err
	}
	if s.BoardID == "" {
		return mountedFor(run, s), nil
	}
	b, err := t.Tx.LockBoard(s.BoardID)
	switch {
	case err != nil:
		return "", err
	case s.Options.CardID == "" && b.AgentID != s.AgentID: // seated, but at work on something else
		return mountedFor(run, s), nil
	case run.MachineID != "":
		return run.MachineID, nil
	case s.Options.DocumentScope != "":
		return itemMachine(t.Tx, run, s.Options.DocumentScope)
	case b.MachineID != "":
		return b.MachineID, nil
	}
	b.MachineID, err = create(t.Tx, store.Machine{})
	return b.MachineID, cmp.Or(err, t.Tx.UpdateBoard(&b))
}

// itemMachine returns the machine that a batch's item shares with its crew, in place of their board's.
// Any of them may be the first to need it.
func itemMachine(tx *store.Tx, run store.Run, scope string) (string, error) {
	machineID := id.Machine.For(scope, run.CreatedAt)
	_, err := tx.Machine(machineID)
	if errors.Is(err, store.ErrNotFound) {
		err = tx.InsertMachine(store.Machine{ID: machineID, CreatedAt: tx.Now})
	}
	return machineID, err
}

// mountedFor returns the run's mounted folder, unless the session is a handoff,
// which is outside the team.
func mountedFor(run store.Run, s *store.Session) string {
	if s.HandoffFrom != "" {
		return ""
	}
	return run.MachineID
}

// Mount adds a machine whose workspace is a user's folder.
func Mount(tx *store.Tx, dir string) (string, error) { return create(tx, store.Machine{Mounted: dir}) }

// MountScratch adds a machine whose workspace will be a copy of a user's folder. Package journal fills it.
func (f Fleet) MountScratch(tx *store.Tx) (string, error) {
	machineID := id.Machine.New()
	return machineID, tx.InsertMachine(store.Machine{ID: machineID, Mounted: filepath.Join(f.DataDir, WorkspacesDir, machineID, "copy"), CreatedAt: tx.Now})
}

func create(tx *store.Tx, m store.Machine) (string, error) {
	m.ID, m.CreatedAt = id.Machine.New(), tx.Now
	return m.ID, tx.InsertMachine(m)
}

// Fleet is the machines of one data folder.
type Fleet struct {
	// DataDir is absolute. For a node that has a volume, it is that.
	DataDir string
	Driver  machine.Driver
	// Hidden holds the host paths that no agent may see.
	Hidden []string
	// Roots hold the folders that a remote admin may mount.
	Roots []string
	// Setup prepares a new worktree or checkout whose team has no such commands of its own.
	Setup []string
}

// Spec returns a session's view of its machine. allow is its agent's network.allow.
func (f Fleet) Spec(r *store.Reader, s *store.Session, allow []string) (machine.Spec, error) {
	if s.MachineID == "" {
		return machine.Spec{}, fault.New(api.CodeNotFound, "session %s has no machine, and so no files; an agent on the cadre harness with machine tools gets one when it starts", s.ID)
	}
	m, err := r.Machine(s.MachineID)
	if err != nil {
		return machine.Spec{}, err
	}
	run, err := r.Run(s.RunID)
	if err != nil {
		return machine.Spec{}, err
	}
	cache, err := f.cache(r, s, run)
	seenAt := ""
	if m.Mounted != "" && m.ID == run.MachineID {
		seenAt = run.Reuse.Copy.Of
	}
	return machine.Spec{
		Cache: cache, Loopback: filepath.Join(f.DataDir, HomesDir, s.RootID, "loopback-"+m.ID),
		Workspace: cmp.Or(m.Mounted, filepath.Join(f.DataDir, WorkspacesDir, m.ID)), Mounted: m.Mounted != "", SeenAt: seenAt,
		Home: filepath.Join(f.DataDir, HomesDir, s.ID), Allow: slices.Concat(allow, run.AllowNetwork), Toolchains: run.Local, Environ: run.Origin.Toolchains,
	}, err
}

// SpecOf is Spec for another machine of a session's team.
func (f Fleet) SpecOf(r *store.Reader, s store.Session, machineID string, allow []string) (machine.Spec, error) {
	s.MachineID = machineID
	return f.Spec(r, &s, allow)
}

// Open opens a machine's files.
func (f Fleet) Open(spec machine.Spec) (*workspace.Workspace, error) {
	return workspace.Open(spec, f.Hidden)
}

// View returns a machine as the API shows it.
func (f Fleet) View(r *store.Reader, machineID string) (api.Machine, error) {
	m, err := r.Machine(machineID)
	if errors.Is(err, store.ErrNotFound) {
		err = fault.New(api.CodeNotFound, "there is no such machine; a session's computer_id names its own")
	}
	view := api.Machine{ID: m.ID, Object: "machine", Driver: f.Driver.Name(), Status: "active", Mounted: m.Mounted, CreatedAt: m.CreatedAt}
	if !m.ReleasedAt.IsZero() {
		view.Status = "released"
	}
	return view, err
}
