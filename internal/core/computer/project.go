package computer

import (
	"cmp"

	"github.com/cadre/cadre/internal/store"
)

// Project returns the mounted folder or the repository that a session's team works
// on, or "". It does not depend on whether the session has a machine.
func Project(r *store.Reader, s *store.Session) (string, error) {
	run, err := r.Run(s.RunID)
	if err != nil {
		return "", err
	}
	if run.MachineID != "" {
		m, err := r.Machine(run.MachineID)
		return cmp.Or(run.Reuse.Copy.Of, m.Mounted), err
	}
	for {
		if version, err := r.AgentVersion(s.AgentID, s.AgentVersion); err != nil || version.Workspace.Git != "" {
			return version.Workspace.Git, err
		}
		if !s.IsThread() {
			break
		}
		if s, err = r.Session(s.ParentID); err != nil {
			return "", err
		}
	}
	if s.Options.CardID == "" {
		return "", nil
	}
	b, err := r.Board(s.BoardID)
	if err != nil {
		return "", err
	}
	owner, err := r.AgentIn(s.RunID, b.AgentID)
	return owner.Spec.Workspace.Git, err
}
