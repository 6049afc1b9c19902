package client

import (
	"net/url"

	"github.com/cadre/cadre/api"
)

// LedgerFilter selects the entries that match every field that is set.
type LedgerFilter struct {
	PayerID   string
	RunID     string
	SessionID string
}

// Ledger lists what was reserved and charged, an entry for each call.
func (c *Client) Ledger(filter LedgerFilter) List[api.LedgerEntry] {
	query := url.Values{}
	set(query, "payer_id", filter.PayerID)
	set(query, "run_id", filter.RunID)
	set(query, "session_id", filter.SessionID)
	return List[api.LedgerEntry]{c, route("ledger"), query}
}
