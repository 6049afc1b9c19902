package tool

import (
	"slices"

	machinetools "github.com/cadre/cadre/internal/machine/tools"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/session"
)

// Describe tells the session's rules how a tool's calls are ordered and recovered.
func (set *Set) Describe(name string) session.Tool {
	b := builtIns[name]
	tool := session.Tool{OnStore: OnStore(name), Custom: set.IsCustom(name)}
	switch onMachine := slices.Contains(agent.MachineTools, name); {
	case b.ownsMachine, onMachine && name != agent.ToolBash && machinetools.Mutates(name):
		tool.Lane = session.Alone
	case name == agent.ToolBash:
		tool.Lane = session.Commands
	case onMachine:
		tool.Lane = session.Reads
	}
	tool.Repeatable = b.repeatable || tool.OnStore || tool.Lane == session.Reads
	return tool
}

// OnStore reports whether a tool takes effect in the transaction that answers it.
func OnStore(name string) bool { return builtIns[name].run != nil }
