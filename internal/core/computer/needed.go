package computer

import (
	"path/filepath"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/store"
)

// AtWork reports whether the session that has a home, as in its Spec, or any of its agents is at work.
func AtWork(r *store.Reader, home string) (bool, error) { return atWork(r, filepath.Base(home)) }

func atWork(r *store.Reader, sessionID string) (bool, error) {
	s, err := r.Session(sessionID)
	switch {
	case err != nil:
		return false, err
	case s.StopReason == "":
		return true, nil
	case s.StopReason == api.StopAwaitingDelegation: // which also covers the moment between an agent's end and the session's wake
		return r.Busy(s.RunID)
	}
	threads, err := r.Threads(s.ID)
	for _, thread := range threads {
		if busy, err := atWork(r, thread.SessionID); busy || err != nil {
			return busy, err
		}
	}
	return false, err
}

// Needed reports whether the session that has a home, as in its Spec, may soon
// want its machine again: that is not released, and its team has not parked or finished.
func Needed(r *store.Reader, dataDir, home string) (bool, error) {
	rel, err := filepath.Rel(filepath.Join(dataDir, "homes"), home)
	if err != nil {
		return false, err
	}
	sessionID, _, _ := strings.Cut(rel, string(filepath.Separator))
	s, err := r.Session(sessionID)
	if err != nil {
		return false, err
	}
	if m, err := r.Machine(s.MachineID); err != nil || !m.ReleasedAt.IsZero() {
		return false, err
	}
	root, err := r.Session(s.RootID)
	if err != nil {
		return false, err
	}
	if root.Ended() && (root.BoardID == "" || root.Options.DocumentScope != "") { // as a batch's item has, long before its run
		return false, nil
	}
	return r.Busy(s.RunID)
}
