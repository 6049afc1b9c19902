package client

import "github.com/cadre/cadre/api"

// Checks has the server try its machine driver and contact each MCP server, and
// lists what it found. It takes an admin key.
func (c *Client) Checks() List[api.Check] {
	return List[api.Check]{c, route("checks"), nil}
}
