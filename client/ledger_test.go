package client_test

import (
	"testing"

	"github.com/cadre/cadre/client"
)

func TestLedgerFiltersSelectEntries(t *testing.T) {
	t.Parallel()
	c := connect(t, sound)
	session := finishedSession(t, c)
	idle := must(c.CreateAgent(t.Context(), spec("idle")))(t)
	for filter, want := range map[client.LedgerFilter]int{
		{PayerID: session.AgentID, RunID: session.RunID, SessionID: session.ID}: 1,
		{PayerID: idle.ID}: 0,
	} {
		if got := collect(t, c.Ledger(filter)); len(got) != want {
			t.Errorf("%+v lists %+v, want %d", filter, got, want)
		}
	}
}
