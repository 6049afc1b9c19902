package agent

import (
	"cmp"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/fault"
	"github.com/cadre/cadre/internal/spelling"
)

// The harnesses that the built-in loop serves.
const (
	HarnessCadre   = "cadre"
	HarnessIsolate = "isolate"
)

// Harnesses lists the harnesses that can run here.
func Harnesses() []api.Harness {
	builtIn := api.HarnessCapabilities{StructuredOutput: true, Approvals: true, StreamingDeltas: true, InjectedTools: true}
	return []api.Harness{
		{Base: HarnessCadre, Label: "Cadre's loop", Execution: "sandbox", Runnable: true, Capabilities: builtIn},
		{Base: HarnessIsolate, Label: "Cadre's loop, never with a machine", Execution: "isolate", Runnable: true, Capabilities: builtIn},
	}
}

func normalizeHarness(name string) (string, error) {
	served := []string{HarnessCadre, HarnessIsolate}
	switch name = cmp.Or(name, HarnessCadre); {
	case name == "vetta":
		return HarnessIsolate, nil
	case slices.Contains(served, name):
		return name, nil
	case slices.Contains([]string{"pi", "claude_code", "hermes"}, name):
		return name, fault.Invalid("harness", "%s cannot run in this version of Cadre; use cadre or isolate", name)
	default:
		return name, fault.Invalid("harness", "%q is not a harness; %s", name, spelling.Hint(name, served))
	}
}
