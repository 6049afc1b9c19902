package api

import (
	"encoding/json"
	"time"
)

// AgentSpec is an agent's configuration: what a version freezes.
type AgentSpec struct {
	Name                     string          `json:"name" doc:"Unique among the live agents of its project, in 1 to 100 characters. Not self, . or .., and not starting with agt_ or advisor:."`
	Project                  string          `json:"project,omitempty" doc:"Keeps it apart from agents of the same name elsewhere. Outside its project it is known only by id. Fixed at creation."`
	Description              string          `json:"description,omitempty" doc:"Up to 16 KiB. Other agents read its start when they choose whom to send work to."`
	Model                    string          `json:"model" doc:"A model's id, or inherit for the model of the session that starts it."`
	FallbackModels           []string        `json:"fallback_models,omitempty" doc:"Up to 10, tried in order when the model stays unavailable. Each must offer the agent's window."`
	Harness                  string          `json:"harness,omitempty" doc:"The loop that runs it: cadre (the default), isolate (the same, with no machine), pi, claude_code or hermes. Fixed at creation."`
	Window                   Window          `json:"window,omitempty" doc:"immediate (the default), or priority or loose where the model has that window."`
	System                   string          `json:"system,omitempty" doc:"Its prompt, up to 1 MiB. For a coordinator, Cadre appends its roster and a short guide."`
	ProjectInstructions      *bool           `json:"project_instructions,omitempty" doc:"false: it is not given the AGENTS.md and CLAUDE.md of its workspace."`
	Thinking                 string          `json:"thinking,omitempty" doc:"off, minimal, low, medium, high, xhigh or max. Omitted: the model's default."`
	MaxOutputTokens          int64           `json:"max_output_tokens,omitempty" doc:"The limit on one reply, at most the model's own."`
	MaxSteps                 int             `json:"max_steps,omitempty" doc:"The most model calls in one turn, if fewer than the server allows."`
	Budget                   Budget          `json:"budget" doc:"Its caps. Give each amount in dollars or in micro-USD; answers carry micro-USD."`
	Handoffs                 Handoffs        `json:"handoffs" required:"false" doc:"Whom it may send work to: true for every agent (the default), false, team for its roster, or up to 50 names."`
	Multiagent               Multiagent      `json:"multiagent" required:"false" doc:"Its roster, as {type: coordinator, agents: [...], board: false}, with 1 to 20 entries."`
	Agents                   Definitions     `json:"agents,omitzero" required:"false" doc:"Makes it a lead, which may start these agents of its project, or all of them with *. Refused together with multiagent."`
	Isolation                string          `json:"isolation,omitempty" doc:"worktree: when supervised, or as a card's crew, it works on a git branch of its own."`
	Concurrency              int             `json:"concurrency,omitempty" doc:"How many cards of one board it works on at once: 1 (the default) to 100."`
	Memory                   bool            `json:"memory,omitempty" doc:"It keeps notes, and each new session is given them."`
	Tools                    *Tools          `json:"tools,omitempty" doc:"Its permissions, or a list of the only tools that it has."`
	CustomTools              []CustomTool    `json:"custom_tools,omitempty" doc:"Tools that a client carries out: up to 100, of 512 KiB in all."`
	MCPServers               []MCPServer     `json:"mcp_servers,omitempty" doc:"Up to 20 MCP servers whose tools it may call. A bare string is a name."`
	Skills                   []string        `json:"skills,omitempty" doc:"Each is slug, for the current version when a session starts, or slug@N."`
	Network                  Network         `json:"network,omitzero" required:"false" doc:"The hosts that its commands may reach."`
	Workspace                Workspace       `json:"workspace,omitzero" required:"false" doc:"A git repository of which each run gets a checkout."`
	Setup                    []string        `json:"setup,omitempty" doc:"Commands that prepare each new checkout or worktree, of its own or of its team's, in the sandbox."`
	Schedules                []Schedule      `json:"schedules,omitempty" doc:"Up to 20 times at which a server starts its runs."`
	Triggers                 []Trigger       `json:"triggers,omitempty" doc:"Up to 20 signed webhook addresses, whose events start its runs or add cards to its board."`
	OutputSchema             json.RawMessage `json:"output_schema,omitempty" doc:"A JSON Schema of type object, which its answer must fit."`
	StructuredOutputRequired bool            `json:"structured_output_required,omitempty" doc:"Makes it an error to end with no typed answer."`
	Outcome                  Outcome         `json:"outcome,omitzero" required:"false" doc:"What its answers must pass to count as done."`
	Metadata                 map[string]any  `json:"metadata,omitempty" doc:"Any object, up to 16 KiB as JSON."`
}

// Agent is an agent at its current version.
type Agent struct {
	ID     string `json:"id"`
	Object string `json:"object"`
	AgentSpec
	Version   int       `json:"version"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// AgentVersion is one immutable configuration of an agent.
type AgentVersion struct {
	AgentID string `json:"agent_id"`
	Object  string `json:"object"`
	Version int    `json:"version"`
	AgentSpec
	CreatedAt time.Time `json:"created_at"`
}

// AgentUpdate changes the fields that are set and keeps the rest. Budget is
// merged field by field; every other value is replaced whole. An empty value
// (or null, on the wire) restores a field's default.
type AgentUpdate struct {
	ExpectedVersion          *int            `json:"expected_version,omitempty"`
	Name                     *string         `json:"name,omitempty"`
	Description              *string         `json:"description,omitempty"`
	Model                    *string         `json:"model,omitempty"`
	FallbackModels           []string        `json:"fallback_models,omitzero" required:"false"`
	Harness                  *string         `json:"harness,omitempty"`
	Window                   *Window         `json:"window,omitempty"`
	System                   *string         `json:"system,omitempty"`
	ProjectInstructions      *bool           `json:"project_instructions,omitempty"`
	Thinking                 *string         `json:"thinking,omitempty"`
	MaxOutputTokens          *int64          `json:"max_output_tokens,omitempty"`
	MaxSteps                 *int            `json:"max_steps,omitempty"`
	Budget                   *Budget         `json:"budget,omitempty"`
	Handoffs                 *Handoffs       `json:"handoffs,omitempty"`
	Multiagent               *Multiagent     `json:"multiagent,omitempty"`
	Agents                   *Definitions    `json:"agents,omitempty"`
	Isolation                *string         `json:"isolation,omitempty"`
	Concurrency              *int            `json:"concurrency,omitempty"`
	Memory                   *bool           `json:"memory,omitempty"`
	Tools                    *Tools          `json:"tools,omitempty"`
	CustomTools              []CustomTool    `json:"custom_tools,omitzero" required:"false"`
	MCPServers               []MCPServer     `json:"mcp_servers,omitzero" required:"false"`
	Skills                   []string        `json:"skills,omitzero" required:"false"`
	Network                  *Network        `json:"network,omitempty"`
	Workspace                *Workspace      `json:"workspace,omitempty"`
	Setup                    []string        `json:"setup,omitzero" required:"false"`
	Schedules                []Schedule      `json:"schedules,omitzero" required:"false"`
	Triggers                 []Trigger       `json:"triggers,omitzero" required:"false"`
	OutputSchema             json.RawMessage `json:"output_schema,omitempty"`
	StructuredOutputRequired *bool           `json:"structured_output_required,omitempty"`
	Outcome                  *Outcome        `json:"outcome,omitempty"`
	Metadata                 map[string]any  `json:"metadata,omitzero" required:"false"`
}

// Rollback asks for a new version with an earlier one's configuration.
type Rollback struct {
	ToVersion       int  `json:"to_version"`
	ExpectedVersion *int `json:"expected_version,omitempty" doc:"Refuse the change unless the agent is at this version."`
}

// Window trades latency for price, on models that offer the choice.
type Window string

// The windows. WindowImmediate is the default, and every model has it.
const (
	WindowImmediate Window = "immediate"
	WindowPriority  Window = "priority"
	WindowLoose     Window = "loose"
)

// Apply upserts agents by name, all or nothing. Here alone, a roster entry's
// id may also be `name` or `name@version`.
type Apply struct {
	Agents []AgentSpec `json:"agents"`
	DryRun bool        `json:"dry_run,omitempty"`
	Trial  bool        `json:"trial,omitempty" doc:"Save versions for an eval or a rerun to pin. An agent that exists keeps its definition, which is saved again as its latest version. A new one stays without its board, schedules and triggers."`
}

// AgentPin is the version of an agent that a run uses wherever another would use the current one.
type AgentPin struct {
	ID      string `json:"id"`
	Version int    `json:"version"`
}

// ApplyResult lists what an Apply did or would do, in the order given.
type ApplyResult struct {
	DryRun bool           `json:"dry_run"`
	Agents []AppliedAgent `json:"agents"`
}

// AppliedAgent is the outcome of an Apply for one agent.
type AppliedAgent struct {
	ID      string        `json:"id,omitempty" doc:"Absent for an agent that a dry run would create."`
	Name    string        `json:"name"`
	Version int           `json:"version"`
	Action  string        `json:"action" enum:"created,updated,unchanged"`
	Changes []FieldChange `json:"changes,omitempty"`
}

// FieldChange is one top-level field that differs between two configurations.
type FieldChange struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}
