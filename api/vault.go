package api

import "time"

// Credential describes an entry of the vault. No answer holds its value.
type Credential struct {
	ID        string    `json:"id"`
	Object    string    `json:"object"`
	Name      string    `json:"name"`
	URL       string    `json:"url,omitempty" doc:"Requests for this URL, or a path below it, get the credential."`
	Header    string    `json:"header,omitempty" doc:"The header that carries the value as it is. Omitted: a bearer token."`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

// CredentialSet stores a credential, in place of any with the same name.
type CredentialSet struct {
	Name   string `json:"name"`
	Value  string `json:"value" writeOnly:"true"`
	URL    string `json:"url,omitempty" doc:"Omitted: a credential that exists keeps its URL and header."`
	Header string `json:"header,omitempty" doc:"The header that carries the value as it is. Omitted: a bearer token."`
}
