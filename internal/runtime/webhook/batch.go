package webhook

import (
	"fmt"

	"github.com/cadre/cadre/api"
)

// batch is like run, for a batch that has gone quiet. A batch has too many sessions to load, so it reports
// counts of items.
func (n *noticer) batch(found news, view api.Run) error {
	first, err := n.Session(view.SessionID)
	if err != nil {
		return err
	}
	found.data = api.WebhookData{
		AgentName: first.AgentName, RunID: view.ID, SessionID: first.ID, StopReason: view.StopReason, Message: view.Error, Verdict: view.Verdict,
		ConsumedMicroUSD: &view.ConsumedMicroUSD, Result: fmt.Sprintf("%d of %d items done.", view.Batch.Counts.Done, view.Batch.Counts.Total),
	}
	n.found = append(n.found, found)
	return nil
}
