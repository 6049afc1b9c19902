package intake

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/store"
)

// Reveal adds to the secret files that a run's agents may see.
func Reveal(tx *store.Tx, run *store.Run, req api.Reveal) error {
	if run.MachineID == "" {
		return fault.Invalid("paths", "run %s mounted no folder, so nothing is hidden from it", run.ID)
	}
	if run.Reuse.Record {
		return noSecretsOnRecord("paths")
	}
	m, err := tx.Machine(run.MachineID)
	if err != nil {
		return err
	}
	if run.Reveal, err = revealed("paths", slices.Concat(req.Paths, run.Reveal), m.Mounted); err != nil {
		return err
	}
	return tx.UpdateRun(*run)
}

// revealed makes the paths that a request reveals relative to its workspace, whose real path is dir.
func revealed(param string, paths []string, dir string) ([]string, error) {
	if len(paths) > maxRules {
		return nil, fault.Invalid(param, "has %d paths; keep at most %d, or name their folder", len(paths), maxRules)
	}
	var inside []string
	for i, given := range paths {
		name := relative(dir, given)
		if given == "" || !filepath.IsLocal(name) || len(name) > maxFolderBytes {
			return nil, fault.Invalid(fmt.Sprintf("%s[%d]", param, i), "%q is not inside the workspace; give a path such as .env", text.Clip(given, 200))
		}
		inside = append(inside, name)
	}
	return slices.Compact(slices.Sorted(slices.Values(inside))), nil
}

func noSecretsOnRecord(param string) error {
	return fault.Invalid(param, "a run that records sees no secret file, since its content would be in the recording; give the project a tracked file with test values")
}

// Inside returns the name of a path below a mounted folder, whose real path is dir, and whether it is there.
func Inside(dir, path string) (name string, inside bool) {
	name = relative(dir, path)
	return name, dir != "" && name != "." && filepath.IsLocal(name) && len(name) <= maxFolderBytes
}

func relative(dir, path string) string {
	if path = filepath.Clean(path); !filepath.IsAbs(path) {
		return path
	}
	if parent, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
		path = filepath.Join(parent, filepath.Base(path))
	}
	name, _ := filepath.Rel(dir, path) // without one, it is not local
	return name
}
