package store

import "github.com/cadre/cadre/api"

const (
	fromSkills = " FROM skills s JOIN skill_versions v ON v.skill_id = s.id"

	selectSkills       = "SELECT id, slug, v.version, description, created_at, content" + fromSkills
	selectSkillSummary = "SELECT id, slug, v.version, description, created_at, ''" + fromSkills

	skillIsCurrent = "v.version = s.version"
	skillIsLive    = "deleted_at IS NULL"
)

func skillFields(s *api.Skill) []any {
	s.Object = "skill"
	return []any{&s.ID, &s.Slug, &s.Version, &s.Description, asTime{&s.CreatedAt}, &s.Content}
}

// Skill returns the current version of the live skill with that id or slug.
func (r *Reader) Skill(ref string) (api.Skill, error) {
	return one(r.conn, skillFields, selectSkills+" WHERE (id = ? OR slug = ?) AND "+skillIsCurrent+" AND "+skillIsLive, ref, ref)
}

// LastSkillVersion returns the newest version under a slug, deleted or not. It
// is the zero value if there never was one.
func (r *Reader) LastSkillVersion(slug string) (api.Skill, error) {
	return orZero(one(r.conn, skillFields, selectSkills+" WHERE slug = ? AND "+skillIsCurrent, slug))
}

// SkillVersion returns one version of a skill, deleted or not.
func (r *Reader) SkillVersion(slug string, version int) (api.Skill, error) {
	return one(r.conn, skillFields, selectSkills+" WHERE slug = ? AND v.version = ?", slug, version)
}

// Skills lists live skills without their content, newest first.
func (r *Reader) Skills(cursor Cursor) ([]api.Skill, error) {
	f := filter{conditions: []string{skillIsCurrent, skillIsLive}}
	clauses, args := f.page(cursor, false)
	return all(r.conn, skillFields, selectSkillSummary+clauses, args...)
}

// SkillVersions lists a skill's versions below one without their content, newest first.
func (r *Reader) SkillVersions(id string, below, limit int) ([]api.Skill, error) {
	return all(r.conn, skillFields, selectSkillSummary+" WHERE id = ? AND v.version < ? ORDER BY v.version DESC LIMIT ?", id, below, limit)
}

// SkillSlugs returns the slugs of all live skills, sorted.
func (r *Reader) SkillSlugs() ([]string, error) {
	return all(r.conn, scalar[string], "SELECT slug FROM skills WHERE "+skillIsLive+" ORDER BY slug")
}

// PutSkill makes s the current version of a live skill. A version that is
// already stored stays as it is.
func (tx *Tx) PutSkill(s api.Skill) error {
	err := tx.conn.exec(insert("skills", "id, slug, version")+" ON CONFLICT (id) DO UPDATE SET version = excluded.version, deleted_at = NULL",
		s.ID, s.Slug, s.Version)
	if err != nil {
		return err
	}
	return tx.conn.exec(insert("skill_versions", "skill_id, version, description, content, created_at")+" ON CONFLICT DO NOTHING",
		s.ID, s.Version, s.Description, s.Content, asTime{&s.CreatedAt})
}

// DeleteSkill hides a skill, and keeps its versions.
func (tx *Tx) DeleteSkill(id string) error {
	return tx.conn.exec("UPDATE skills SET deleted_at = ? WHERE id = ?", asTime{&tx.Now}, id)
}
