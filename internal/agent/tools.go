package agent

import (
	"maps"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/fault"
	"github.com/cadre/cadre/internal/spelling"
)

// The tools that come with a role. No permission removes them.
const (
	ToolSendToAgent    = "send_to_agent"
	ToolWaitForAgents  = "wait_for_agents"
	ToolListAgents     = "list_agents"
	ToolBoardRead      = "board_read"
	ToolBoardWrite     = "board_write"
	ToolConsultAdvisor = "consult_advisor"
	ToolSubmitOutput   = "submit_output"
)

var (
	roleTools   = []string{ToolSendToAgent, ToolWaitForAgents, ToolListAgents, ToolBoardRead, ToolBoardWrite, ToolConsultAdvisor, ToolSubmitOutput}
	permissions = []string{string(api.PermissionAllow), string(api.PermissionAsk), string(api.PermissionDeny)}
)

// NormalizeTools checks a tool configuration, and returns nil for an empty one.
// It refuses a promise that cannot be kept, such as a tool that is not served.
func NormalizeTools(tools *api.Tools) (*api.Tools, error) {
	if tools == nil || tools.DefaultConfig.Permission == "" && len(tools.Configs) == 0 {
		return nil, nil
	}
	if err := checkPermission("tools.default_config.permission", tools.DefaultConfig.Permission); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(tools.Configs)) {
		config, param := tools.Configs[name], "tools.configs."+name
		if err := checkPermission(param+".permission", config.Permission); err != nil {
			return nil, err
		}
		switch off := config.Permission == api.PermissionDeny || config.Enabled != nil && !*config.Enabled; {
		case off:
		case !slices.Contains(roleTools, name):
			return nil, fault.Invalid(param, "this version of Cadre has no tool %q; %s", name, spelling.Hint(name, roleTools))
		case config.Permission == api.PermissionAsk:
			return nil, fault.Invalid(param+".permission", "this version of Cadre cannot ask for approval; use allow, and limit delegation with handoffs")
		}
	}
	return tools, nil
}

func checkPermission(param string, permission api.Permission) error {
	if permission != "" && !slices.Contains(permissions, string(permission)) {
		return fault.Invalid(param, "%q is not a permission; %s", permission, spelling.Hint(string(permission), permissions))
	}
	return nil
}
