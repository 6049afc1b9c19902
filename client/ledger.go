package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/cadre/cadre/api"
)

// LedgerFilter selects the entries that match every field that is set.
type LedgerFilter struct {
	PayerID   string
	RunID     string
	SessionID string
	State     api.EntryState
}

// Ledger lists what was reserved and charged, an entry for each model call and each other charge.
func (c *Client) Ledger(filter LedgerFilter) List[api.LedgerEntry] {
	query := url.Values{}
	set(query, "payer_id", filter.PayerID)
	set(query, "run_id", filter.RunID)
	set(query, "session_id", filter.SessionID)
	set(query, "state", string(filter.State))
	return List[api.LedgerEntry]{c, route("ledger"), query}
}

// CorrectCharge says what a call that was charged by estimate really cost, and
// returns the new entry that holds the difference.
func (c *Client) CorrectCharge(ctx context.Context, entryID string, correction api.LedgerCorrection) (api.LedgerEntry, error) {
	return write[api.LedgerEntry](ctx, c, http.MethodPost, route("ledger", entryID, "correct"), correction)
}
