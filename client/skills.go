package client

import (
	"context"
	"net/http"

	"github.com/cadre/cadre/api"
)

// UploadSkill saves a SKILL.md, and adds a version unless nothing differs.
func (c *Client) UploadSkill(ctx context.Context, upload api.SkillUpload) (api.Skill, error) {
	return write[api.Skill](ctx, c, http.MethodPost, route("skills"), upload)
}

// Skill returns a skill with its content, given its id, "slug" or "slug@version".
func (c *Client) Skill(ctx context.Context, skill string) (api.Skill, error) {
	return get[api.Skill](ctx, c, route("skills", skill), nil)
}

// Skills lists the skills at their current versions, newest first.
func (c *Client) Skills() List[api.Skill] {
	return List[api.Skill]{c, route("skills"), nil}
}

// SkillVersions lists a skill's versions, newest first.
func (c *Client) SkillVersions(skill string) List[api.Skill] {
	return List[api.Skill]{c, route("skills", skill, "versions"), nil}
}

// DeleteSkill removes a skill. Sessions that have it keep it.
func (c *Client) DeleteSkill(ctx context.Context, skill string) (api.Deleted, error) {
	return write[api.Deleted](ctx, c, http.MethodDelete, route("skills", skill), nil)
}
