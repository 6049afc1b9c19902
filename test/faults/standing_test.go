package faults

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cadre/cadre/api"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

// addStandingWork adds batches and schedules to the jobs, and a webhook that hears of all.
func (w *workload) addStandingWork() {
	w.kinds = append(slices.Clone(w.kinds), (*workload).batch, (*workload).scheduled)
	events := []api.WebhookEventType{api.WebhookRunFinished, api.WebhookCardDone}
	w.webhookID = Must(w.client.CreateWebhook(w.ctx, api.WebhookCreate{URL: w.receiver.url, Events: events}))(w.t).ID
}

func (w *workload) batch(j job) error {
	b, err := w.client.CreateBatch(w.ctx, api.BatchCreate{
		AgentID: "sorter", Message: "Sort " + string(j) + ".", Concurrency: 2,
		OutputSchema: []byte(`{"type": "object", "properties": {"echo": {"type": "string"}}, "required": ["echo"]}`),
	})
	var items []api.BatchItem
	for i := range parts {
		items = append(items, api.BatchItem{Input: fmt.Appendf(nil, `{"text": %q}`, j.token("item", i))})
	}
	if err == nil {
		_, err = w.client.AddBatchItems(w.ctx, b.ID, items)
	}
	if err == nil {
		b, err = w.client.StartBatch(w.ctx, b.ID, api.BatchStart{RunBudgetMicroUSD: new(int64(tightCap))})
	}
	if err != nil {
		return err
	}
	for i := range parts {
		w.expect("sorter", j.token("item", i))
		w.acked("a row of "+string(j), "batch_items WHERE batch_id = $1 AND status = 'done' AND instr(output, $2) > 0", b.ID, j.token("row", i))
	}
	return w.see(b.RunID, api.DecisionAllow)
}

// scheduled brings forward the time of a yearly schedule, as none can be due more often than each minute.
func (w *workload) scheduled(j job) error {
	message := "Begin " + string(j) + "."
	a, err := w.client.CreateAgent(w.ctx, Spec("timer-"+string(j), func(spec *api.AgentSpec) {
		spec.Schedules = []api.Schedule{{Cron: "0 0 29 2 *", Message: message, RunBudgetMicroUSD: new(int64(tightCap))}}
	}))
	if err != nil {
		return err
	}
	bringForward := fmt.Sprintf(`UPDATE wakes SET wake_at = 1 WHERE subject_id IN (SELECT id FROM schedules WHERE agent_id = '%s' AND last_run_id = '')`, a.ID)
	for w.storage.exec(w.ctx, bringForward) != nil && w.ctx.Err() == nil {
		time.Sleep(pollEvery)
	}
	if err := w.personsCard(j); err != nil { // whose wakes have the server look at all that are due
		return err
	}
	for ; ; time.Sleep(pollEvery) {
		page, err := w.client.Schedules(a.ID).Page(w.ctx, 1, "")
		if err != nil {
			return err
		}
		if runID := page.Data[0].LastRunID; runID != nil {
			w.acked("the run of the schedule of "+string(j), "runs WHERE request = $1", message)
			if err := w.see(*runID, api.DecisionAllow); err != nil {
				return err
			}
			_, err := w.client.DeleteAgent(w.ctx, a.ID)
			if err != nil && strings.Contains(err.Error(), "was deleted") { // by a try whose answer a kill took
				return nil
			}
			return err
		}
	}
}

// awaitDeliveries returns once the webhook, if there is one, has none pending.
func (w *workload) awaitDeliveries() {
	pending := func(d api.WebhookDelivery) bool { return d.Status == api.DeliveryPending }
	for w.webhookID != "" && slices.ContainsFunc(All(w.t, w.client.WebhookDeliveries(w.webhookID).All(w.ctx)), pending) {
		time.Sleep(pollEvery)
	}
}

// receiver keeps the webhook events that it is sent, by id, as a real one would to drop repeats.
type receiver struct {
	url string

	mu     sync.Mutex
	bodies map[string]string
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.bodies[req.Header.Get("Webhook-Id")] = string(body)
	}
}

func (r *receiver) events() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.bodies)
}

// brokenWebhooks expects one event for each card, and one for each run since its last session ended.
func brokenWebhooks(e evidence) (cases []string) {
	ended := map[string]int64{}
	var id string
	var at int64
	e.each(`SELECT * FROM (SELECT run_id, MAX(ended_at) FROM sessions GROUP BY run_id UNION ALL SELECT id, 0 FROM cards)
		WHERE EXISTS (SELECT 1 FROM webhooks)`, []any{&id, &at}, func() { ended[id] = at })
	heard, earlier := map[string]int{}, map[string][]string{}
	for _, body := range e.webhookEvents {
		event := Decode[api.WebhookEvent](e.t, body)
		subject := event.Data.RunID
		if event.Type == api.WebhookCardDone {
			subject = event.Data.Card.ID
		}
		if event.Timestamp.UnixMicro() >= ended[subject] {
			heard[subject]++
		} else {
			earlier[subject] = append(earlier[subject], fmt.Sprintf("%s, %d µs before", event.Type, ended[subject]-event.Timestamp.UnixMicro()))
		}
	}
	for subject := range ended {
		if heard[subject] != 1 {
			cases = append(cases, fmt.Sprintf("the end of %s was reported %d times; earlier events: %q", subject, heard[subject], earlier[subject]))
		}
	}
	return cases
}
