package client

import (
	"context"
	"net/http"

	"github.com/cadre/cadre/api"
)

// SetCredential stores a credential in the vault, in place of any with the same
// name. Its value can never be read back.
func (c *Client) SetCredential(ctx context.Context, set api.CredentialSet) (api.Credential, error) {
	return write[api.Credential](ctx, c, http.MethodPost, route("vaults"), set)
}

// Credential describes the credential with that id or name.
func (c *Client) Credential(ctx context.Context, credential string) (api.Credential, error) {
	return get[api.Credential](ctx, c, route("vaults", credential), nil)
}

// Credentials lists the vault, newest first.
func (c *Client) Credentials() List[api.Credential] {
	return List[api.Credential]{c, route("vaults"), nil}
}

// DeleteCredential removes the credential with that id or name.
func (c *Client) DeleteCredential(ctx context.Context, credential string) (api.Deleted, error) {
	return write[api.Deleted](ctx, c, http.MethodDelete, route("vaults", credential), nil)
}
