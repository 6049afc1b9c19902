package api

import "time"

// Skill is one version of a SKILL.md: instructions that an agent loads when it
// needs them.
type Skill struct {
	ID          string    `json:"id"`
	Object      string    `json:"object"`
	Slug        string    `json:"slug" doc:"What agents call it, as slug or slug@version."`
	Version     int       `json:"version"`
	Description string    `json:"description"`
	Content     string    `json:"content,omitempty" doc:"The whole SKILL.md. Lists leave it out."`
	CreatedAt   time.Time `json:"created_at" doc:"When this version was made."`
}

// SkillUpload saves a SKILL.md as the next version of its skill.
type SkillUpload struct {
	Content string `json:"content"`
	Slug    string `json:"slug,omitempty" doc:"Omitted: made from the name in the front matter."`
}
