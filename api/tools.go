package api

import (
	"encoding/json"
	"errors"
)

// Permission says whether a tool runs freely, waits for a person, or is never
// offered.
type Permission string

// The permissions.
const (
	PermissionAllow Permission = "allow"
	PermissionAsk   Permission = "ask"
	PermissionDeny  Permission = "deny"
)

// Tools configures an agent's tools. It cannot remove those that a role needs.
type Tools struct {
	DefaultConfig ToolDefaults          `json:"default_config,omitzero" required:"false"`
	Configs       map[string]ToolConfig `json:"configs,omitempty"`
}

// ToolDefaults applies to each tool that Tools.Configs does not name.
type ToolDefaults struct {
	Permission Permission `json:"permission,omitempty"`
}

// ToolConfig configures the tools that a name or a glob matches. Enabled lifts a
// default of deny, and leaves the tool its usual permission.
type ToolConfig struct {
	Enabled    *bool          `json:"enabled,omitempty"`
	Permission Permission     `json:"permission,omitempty"`
	Config     map[string]any `json:"config,omitempty"`
}

// UnmarshalJSON reads the object form, or a list of names as "only these".
func (t *Tools) UnmarshalJSON(data []byte) error {
	*t = Tools{}
	if isObject(data) {
		type plain Tools
		return json.Unmarshal(data, (*plain)(t))
	}
	var names []string
	if json.Unmarshal(data, &names) != nil {
		return errors.New("want a list of tool names, or {default_config, configs}")
	}
	t.DefaultConfig.Permission = PermissionDeny
	t.Configs = make(map[string]ToolConfig, len(names))
	for _, name := range names {
		t.Configs[name] = ToolConfig{Enabled: new(true)}
	}
	return nil
}
