package tool

import (
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/core/delegation"
	"github.com/cadre/cadre/internal/core/document"
	"github.com/cadre/cadre/internal/core/skill"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/reach/mcpclient"
	"github.com/cadre/cadre/internal/reach/webfetch"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/permit"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/rules/trigger"
	"github.com/cadre/cadre/internal/store"
)

// Set is a session's tools, frozen when it begins. It is stored as JSON.
type Set struct {
	Definitions []model.Tool `json:"definitions,omitempty"`
	// Ask names the tools whose calls wait for approval.
	Ask []string `json:"ask,omitempty"`

	Sender team.Sender `json:"sender"`
	// Supervises is set for an owner, and Delegates are the agents that it may start.
	Supervises bool            `json:"supervises,omitempty"`
	Delegates  []team.Seat     `json:"delegates,omitempty"`
	Advisor    string          `json:"advisor,omitempty"` // its model
	Network    []string        `json:"network,omitempty"`
	Web        webfetch.Policy `json:"web,omitzero"`
	Skills     []skill.Pinned  `json:"skills,omitempty"`
	Servers    []api.MCPServer `json:"servers,omitempty"`
	// FetchAllowed is set if the agent's own entry for web_fetch allows it, for any host.
	FetchAllowed bool `json:"fetch_allowed,omitempty"`
	// Repository is the URL of the agent's own workspace, and AskPush has a push to it wait for approval.
	Repository string `json:"repository,omitempty"`
	AskPush    bool   `json:"ask_push,omitempty"`
	// Forge is set if a pull request can be opened there, and AskPullRequest is AskPush for that.
	Forge          api.Forge `json:"forge,omitempty"`
	AskPullRequest bool      `json:"ask_pull_request,omitempty"`
	// Sight is how the agent gets pictures.
	Sight document.Sight `json:"sight,omitzero"`
	// Custom names the tools that a client carries out.
	Custom []string `json:"custom,omitempty"`
	// Remote has each MCP tool, by the name that the model calls.
	Remote map[string]Remote `json:"remote,omitempty"`
}

// Remote is where an MCP tool lives.
type Remote struct {
	Server int    `json:"server"` // an index of Set.Servers
	Name   string `json:"name"`
}

// Found is what had to be looked up for a session's tools.
type Found struct {
	Sender    team.Sender
	Delegates []team.Seat
	Skills    []skill.Pinned
	// ReadsDocuments is set if a document that it may be given has parts or pages to ask for.
	ReadsDocuments bool
	Sight          document.Sight
	// Repository is the agent's workspace, if the session will work on that.
	Repository api.Workspace
	// MCP has the tools of each of the agent's servers; none for one that is down.
	MCP [][]mcpclient.Tool
}

// NewSet returns the tools of a session of that configuration.
func NewSet(s *store.Session, spec api.AgentSpec, found Found) (set Set, err error) {
	set = Set{Sender: found.Sender, Sight: found.Sight, Network: spec.Network.Allow, Skills: found.Skills, Servers: spec.MCPServers}
	set.Supervises, set.Delegates = team.Supervises(spec.Agents, s.Depth(), s.Supervised()), found.Delegates
	add := func(definition model.Tool, permission api.Permission) {
		if permission != api.PermissionDeny {
			set.Definitions = append(set.Definitions, definition)
		}
		if permission == api.PermissionAsk {
			set.Ask = append(set.Ask, definition.Name)
		}
	}
	if found.Sender.Coordinator {
		set.Advisor = agent.Advisor(spec)
	}
	if spec.Harness != agent.HarnessIsolate {
		if set.Repository = found.Repository.Git; found.Repository.Credential != "" {
			set.Forge = trigger.ForgeOf(found.Repository)
		}
	}
	c := candidate{Found: &found, session: s, spec: &spec, set: &set}
	for _, b := range inOrder {
		if b.offered(c) {
			add(b.define(c), b.permissionIn(spec.Tools))
		}
	}
	asks := func(name string) bool {
		return set.Has(name) && permit.Of(spec.Tools, name, api.PermissionAsk) == api.PermissionAsk
	}
	set.AskPush, set.AskPullRequest = asks(agent.ToolGitPush), asks(agent.ToolPullRequest)
	for _, custom := range spec.CustomTools {
		if permission := customPermission(spec.Tools, custom.Name); permission != api.PermissionDeny {
			add(model.Tool{Name: custom.Name, Description: custom.Description, Parameters: custom.InputSchema}, permission)
			set.Custom = append(set.Custom, custom.Name)
		}
	}
	for server, tools := range found.MCP {
		for _, remote := range tools {
			name := remote.Definition.Name
			if permission := permit.Of(spec.Tools, name, api.PermissionAsk); permission != api.PermissionDeny && !set.Has(name) {
				add(remote.Definition, permission)
				if set.Remote == nil {
					set.Remote = map[string]Remote{}
				}
				set.Remote[name] = Remote{Server: server, Name: remote.Remote}
			}
		}
	}
	fetch, _ := permit.Config(spec.Tools, agent.ToolWebFetch)
	set.FetchAllowed = fetch.Permission == api.PermissionAllow
	set.Web, err = webfetch.PolicyOf(spec)
	return set, err
}

// permissionIn returns whether a tool is left out, held for approval or run at once.
func (b builtIn) permissionIn(tools *api.Tools) api.Permission {
	if b.permission == "" {
		if config, _ := permit.Config(tools, b.name); config.Permission == api.PermissionAsk {
			return api.PermissionAsk
		}
		return api.PermissionAllow
	}
	permission := permit.Of(tools, b.name, b.permission)
	if permission == api.PermissionAsk && b.asksItself {
		return api.PermissionAllow
	}
	return permission
}

// Offered lists the tools of a session that has not started, except those of MCP servers.
func Offered(r *store.Reader, s *store.Session, spec api.AgentSpec) ([]model.Tool, error) {
	sender, err := delegation.SenderOf(r, s, spec)
	if err != nil {
		return nil, err
	}
	set, err := NewSet(s, spec, Found{Sender: sender})
	return set.Definitions, err
}

// Has reports whether a tool is in the set.
func (set Set) Has(name string) bool {
	return slices.ContainsFunc(set.Definitions, func(tool model.Tool) bool { return tool.Name == name })
}

// NeedsMachine reports whether any of the tools runs on a machine.
func (set Set) NeedsMachine() bool {
	return slices.ContainsFunc(set.Definitions, func(tool model.Tool) bool {
		return slices.Contains(agent.MachineTools, tool.Name) || builtIns[tool.Name].ownsMachine
	})
}

// AllowsAll reports whether each of some tools is in the set, and needs no approval.
func (set Set) AllowsAll(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return !set.Has(name) || slices.Contains(set.Ask, name) })
}
