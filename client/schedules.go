package client

import (
	"net/url"

	"github.com/cadre/cadre/api"
)

// Schedules lists the schedules of one agent, by id or name, or of all if agent is empty, oldest first.
func (c *Client) Schedules(agent string) List[api.ScheduleStatus] {
	query := url.Values{}
	set(query, "agent_id", agent)
	return List[api.ScheduleStatus]{c, route("schedules"), query}
}
