package computer

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/internal/store"
)

// Needed reports whether a team that has this workspace is at work, and not
// parked or finished.
func Needed(r *store.Reader, dataDir, workspace string) (bool, error) {
	machines, err := r.MachinesAtWork()
	return slices.ContainsFunc(machines, func(m store.Machine) bool { return workspaceOf(dataDir, m) == workspace }), err
}

func workspaceOf(dataDir string, m store.Machine) string {
	return cmp.Or(m.Mounted, filepath.Join(dataDir, "workspaces", m.ID))
}
