package managed

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/format/strictjson"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/store"
)

const (
	environmentPrefix  = "env_"
	defaultEnvironment = environmentPrefix + "default"
	// maxEnvironmentID keeps an id within the URLs that proxies take.
	maxEnvironmentID = 4096
)

// environment is written into its id, and stored nowhere. Anyone can write such
// an id, which grants no more than a session's allow_network does.
type environment struct {
	Name        string         `json:"n"`
	Description string         `json:"d,omitempty"`
	Metadata    map[string]any `json:"m,omitempty"`
	Hosts       []string       `json:"h,omitempty"`
	Registries  bool           `json:"r,omitempty"`
	MCP         bool           `json:"s,omitempty"`
	Created     int64          `json:"t"`
}

func findEnvironment(id string) (env environment, err error) {
	if id == defaultEnvironment {
		return environment{Name: "default", MCP: true}, nil
	}
	encoded, prefixed := strings.CutPrefix(id, environmentPrefix)
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if !prefixed || err != nil || len(id) > maxEnvironmentID || strictjson.Decode(data, &env) != nil || env.Name == "" || env.Created != int64(uint32(env.Created)) {
		return env, fault.New(api.CodeNotFound, "there is no environment %q; create one, or use %s", text.Clip(id, 120), defaultEnvironment)
	}
	return env, nil
}

// network returns what a session's sandboxes may reach.
func (env environment) network() []string {
	if env.Registries {
		return slices.Concat(env.Hosts, []string{"go", "npm", "pypi"})
	}
	return env.Hosts
}

func environmentRoutes() []Route {
	return []Route{
		{Pattern: "POST /v1/environments", Scope: api.ScopeSessionsWrite, Write: createEnvironment},
		{Pattern: "GET /v1/environments", Scope: api.ScopeSessionsRead, Read: listEnvironments, query: []string{"limit", "include_archived"}},
		{Pattern: "GET /v1/environments/{id}", Scope: api.ScopeSessionsRead, Read: func(_ *store.Reader, r Request) (any, error) {
			return viewEnvironment(r.PathValue("id"))
		}},
	}
}

type environmentParams struct {
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Config      environmentConfig `json:"config"`
	Scope       string            `json:"scope"`
	Metadata    map[string]any    `json:"metadata"`
}

type environmentConfig struct {
	Type       string         `json:"type"`
	Networking networking     `json:"networking"`
	Packages   map[string]any `json:"packages"`
}

type networking struct {
	Type       string   `json:"type"`
	Hosts      []string `json:"allowed_hosts"`
	Registries bool     `json:"allow_package_managers"`
	MCP        bool     `json:"allow_mcp_servers"`
}

func createEnvironment(r Request) (Change, error) {
	var params environmentParams
	if err := strictjson.Decode(r.Body, &params); err != nil {
		return nil, err
	}
	env, err := params.environment()
	return func(tx *store.Tx) (any, error) {
		env.Created = tx.Now.Unix()
		data, err := plainjson.Marshal(env)
		if err != nil {
			return nil, err
		}
		id := environmentPrefix + base64.RawURLEncoding.EncodeToString(data)
		if len(id) > maxEnvironmentID {
			return nil, fault.New(api.CodeValidationFailed, "an environment is written into its id, so its name, description, metadata and hosts may take %d bytes together, not %d; shorten them",
				base64.RawURLEncoding.DecodedLen(maxEnvironmentID-len(environmentPrefix)), len(data))
		}
		return viewEnvironment(id)
	}, err
}

func (p environmentParams) environment() (env environment, err error) {
	switch {
	case strings.TrimSpace(p.Name) == "":
		return env, fault.Invalid("name", "is required")
	case p.Scope != "" && p.Scope != "organization":
		return env, notServed("scope", "any key with the scope for sessions can use an environment, so leave it out")
	case p.Config.Type != "" && p.Config.Type != "cloud":
		return env, fault.Under("config", typeNotServed(p.Config.Type, "use cloud, which runs tools in the server's sandbox"))
	}
	for _, manager := range slices.Sorted(maps.Keys(p.Config.Packages)) {
		value := p.Config.Packages[manager]
		if list, isList := value.([]any); manager != "type" && value != nil && (!isList || len(list) > 0) {
			return env, notServed("config.packages."+text.Clip(manager, 40), "install them on the server and name them in machine.mounts, or let the agent install them")
		}
	}
	net := p.Config.Networking
	switch net.Type {
	case "limited":
	case "", "unrestricted":
		if len(net.Hosts) > 0 {
			return env, fault.Invalid("config.networking.allowed_hosts", "goes with the type limited")
		}
		// No sandbox has the whole network, and the answer says what this one has.
		net.Registries, net.MCP = true, true
	default:
		return env, fault.Under("config.networking", typeNotServed(net.Type, "use limited"))
	}
	if err := machine.CheckAllow(net.Hosts); err != nil {
		return env, fault.Invalid("config.networking.allowed_hosts", "%v", err)
	}
	env = environment{Name: p.Name, Description: p.Description, Hosts: net.Hosts, Registries: net.Registries, MCP: net.MCP}
	env.Metadata, err = patchMetadata(nil, p.Metadata)
	return env, err
}

type environmentView struct {
	ID          string            `json:"id"`
	Type        string            `json:"type"`
	Name        string            `json:"name"`
	Description *string           `json:"description"`
	Config      environmentConfig `json:"config"`
	Scope       string            `json:"scope"`
	Metadata    map[string]string `json:"metadata"`
	CreatedAt   time.Time         `json:"created_at"`
	UpdatedAt   time.Time         `json:"updated_at"`
	ArchivedAt  *time.Time        `json:"archived_at"`
}

func viewEnvironment(id string) (environmentView, error) {
	env, err := findEnvironment(id)
	created, none := time.Unix(env.Created, 0).UTC(), json.RawMessage("[]")
	return environmentView{
		ID: id, Type: "environment", Name: env.Name, Description: orNull(env.Description), Scope: "organization",
		Metadata: viewMetadata(env.Metadata), CreatedAt: created, UpdatedAt: created,
		Config: environmentConfig{
			Type:       "cloud",
			Networking: networking{Type: "limited", Hosts: append([]string{}, env.Hosts...), Registries: env.Registries, MCP: env.MCP},
			Packages:   map[string]any{"type": "packages", "apt": none, "cargo": none, "gem": none, "go": none, "npm": none, "pip": none},
		},
	}, err
}

// listEnvironments has the only one that the server knows of.
func listEnvironments(_ *store.Reader, r Request) (any, error) {
	q := queryOf(r)
	q.number("limit", defaultLimit, longLimit)
	q.flag("include_archived")
	view, err := viewEnvironment(defaultEnvironment)
	return page[environmentView]{Data: []environmentView{view}}, cmp.Or(q.err, err)
}
