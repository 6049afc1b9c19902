package computer

import (
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/core/sessions"
	"github.com/cadre/cadre/internal/store"
)

// Repository returns source if a session that asks for it will work on a
// checkout of it. A supervised agent's worktree, or a folder that a person has mounted, comes first.
func Repository(t *sessions.Tree, s *store.Session, source api.Workspace) (api.Workspace, error) {
	if source == (api.Workspace{}) || s.Options.Branch != "" && s.IsThread() {
		return api.Workspace{}, nil
	}
	run, err := t.Tx.Run(s.RunID)
	if err != nil {
		return api.Workspace{}, err
	}
	root, err := t.Peek(s.RootID)
	if err != nil || mountedFor(run, root) != "" {
		return api.Workspace{}, err
	}
	return source, nil
}

// joinCheckout gives a session its run's checkout of its own repository, or else
// of its team's, and reports whether there is one. own is what Repository returned.
func joinCheckout(t *sessions.Tree, s *store.Session, own api.Workspace) (joined bool, err error) {
	if s.Options.Branch != "" && s.IsThread() {
		return false, nil
	}
	source := own
	if source == (api.Workspace{}) {
		if source, err = teamWorkspace(t, s); err != nil {
			return false, err
		}
		if source, err = Repository(t, s, source); err != nil || source == (api.Workspace{}) {
			return false, err
		}
	}
	fresh := id.Machine.New()
	c := store.Checkout{MachineID: fresh, RunID: s.RunID, Workspace: source}
	if s.Options.Branch != "" && source == own { // a checkout of its own is its worktree, and it can push from there
		c.SessionID, c.Branch = s.ID, s.Options.Branch
	}
	c, err = t.Tx.EnsureCheckout(c)
	if err == nil && c.MachineID == fresh {
		err = t.Tx.InsertMachine(store.Machine{ID: fresh, CreatedAt: t.Tx.Now})
	}
	s.MachineID, s.AwaitsFiles = c.MachineID, c.Commit == "" || s.Options.CardID != "" // crew has it brought up to date
	return true, err
}

// teamWorkspace returns the workspace of the nearest owner that has one, or for
// crew that of its board's owner. An owner with a machine shares that instead.
func teamWorkspace(t *sessions.Tree, s *store.Session) (none api.Workspace, err error) {
	lineage, err := t.Lineage(s)
	if err != nil {
		return none, err
	}
	for _, owner := range slices.Backward(lineage[:len(lineage)-1]) {
		if owner.MachineID != "" {
			return none, nil
		}
		if version, err := t.Tx.AgentVersion(owner.AgentID, owner.AgentVersion); err != nil || version.Workspace != none {
			return version.Workspace, err
		}
	}
	root := lineage[0]
	if root.Options.CardID == "" {
		return none, nil
	}
	b, err := t.Tx.Board(root.BoardID)
	if err != nil {
		return none, err
	}
	owner, err := t.Tx.AgentIn(s.RunID, b.AgentID)
	return owner.Spec.Workspace, err
}
