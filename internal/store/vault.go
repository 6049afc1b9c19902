package store

import "github.com/cadre/cadre/api"

// SealedCredential is an entry of the vault with its encrypted value.
type SealedCredential struct {
	api.Credential
	Sealed string
}

const credentialColumns = "id, name, url, header, created_at, updated_at"

func credentialFields(c *api.Credential) []any {
	c.Object = "credential"
	return []any{&c.ID, &c.Name, &c.URL, &c.Header, asTime{&c.CreatedAt}, asTime{&c.UpdatedAt}}
}

func (c *SealedCredential) fields() []any { return append(credentialFields(&c.Credential), &c.Sealed) }

// Credentials lists the vault, newest first.
func (r *Reader) Credentials(cursor Cursor) ([]api.Credential, error) {
	var f filter
	clauses, args := f.page(cursor, false)
	return all(r.conn, credentialFields, "SELECT "+credentialColumns+" FROM credentials"+clauses, args...)
}

// SealedCredentials returns the whole vault, sorted by name.
func (r *Reader) SealedCredentials() ([]SealedCredential, error) {
	return all(r.conn, (*SealedCredential).fields, "SELECT "+credentialColumns+", sealed FROM credentials ORDER BY name")
}

// PutCredential adds a credential, or replaces the one with its id.
func (tx *Tx) PutCredential(c SealedCredential) error {
	return tx.conn.exec(insert("credentials", credentialColumns+", sealed")+` ON CONFLICT (id) DO UPDATE
		SET url = excluded.url, header = excluded.header, sealed = excluded.sealed, updated_at = excluded.updated_at`, c.fields()...)
}

// DeleteCredential removes a credential.
func (tx *Tx) DeleteCredential(id string) error {
	return tx.conn.exec("DELETE FROM credentials WHERE id = ?", id)
}
