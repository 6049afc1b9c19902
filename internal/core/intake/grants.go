package intake

import (
	"fmt"
	"path"
	"path/filepath"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/computer"
	"github.com/cadre/cadre/internal/format/cron"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/rules/permit"
	"github.com/cadre/cadre/internal/store"
)

const (
	maxRules       = 100
	maxFolderBytes = 4096
)

// Caller is who asks for a run.
type Caller struct {
	Admin bool
	// Local is set for the data folder's own user.
	Local  bool
	Origin store.Origin
	// Untrusted is set if the request holds text from outside, as a trigger's does.
	Untrusted bool
}

// grants checks what a request grants its run, and adds the machine for its workspace.
func (in Intake) grants(tx *store.Tx, req api.SessionCreate, caller Caller) (store.Grants, error) {
	grants := store.Grants{Allow: req.Allow, AllowNetwork: req.AllowNetwork, Local: caller.Local, Origin: caller.Origin, Untrusted: caller.Untrusted}
	if len(req.Allow) > maxRules {
		return grants, fault.Invalid("allow", "has %d rules; keep at most %d", len(req.Allow), maxRules)
	}
	for i, rule := range req.Allow {
		if err := permit.CheckRule(rule); err != nil {
			return grants, fault.Invalid(fmt.Sprintf("allow[%d]", i), "%q %v", text.Clip(rule, 200), err)
		}
	}
	if err := machine.CheckAllow(req.AllowNetwork); err != nil {
		return grants, fault.Invalid("allow_network", "%v", err)
	}
	_, err := cron.Zone(req.Timezone)
	if err != nil {
		return grants, fault.Invalid("timezone", "%q %v", text.Clip(req.Timezone, 60), err)
	}
	grants.Timezone = req.Timezone
	if grants.Reuse, err = recorderOf(tx.Reader, req.Recorder, req.Timezone); err != nil {
		return grants, err
	}
	if caller.Local {
		grants.Sources = req.Sources
	}
	if folder := path.Clean(req.WorkingFolder); folder != "." {
		if grants.Folder = folder; req.Workspace == "" || !filepath.IsLocal(folder) || len(folder) > maxFolderBytes {
			return grants, fault.Invalid("working_folder", "%q is not inside workspace; give a relative path, such as services/api", text.Clip(folder, 200))
		}
	}
	if req.Workspace == "" {
		return grants, nil
	}
	if !caller.Admin {
		return grants, fault.Field(api.CodeForbidden, "workspace", "only an admin key may mount a folder; use one, or upload the files")
	}
	if req.Recorder.Record && len(req.Reveal) > 0 {
		return grants, noSecretsOnRecord("reveal")
	}
	dir, err := in.Fleet.CheckMount(req.Workspace, caller.Local)
	if name, inside := Inside(dir, req.Recorder.File); inside {
		grants.Reuse.File = name
	}
	if err == nil {
		grants.Reveal, err = revealed("reveal", req.Reveal, dir)
	}
	if err == nil {
		grants.MachineID, err = computer.Mount(tx, dir)
	}
	return grants, err
}
