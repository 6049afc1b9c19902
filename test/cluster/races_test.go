package cluster

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

// flatCall is what a call to the model "flat" holds, and what dear makes it cost.
const flatCall = 2000

var dear = scripted.Reply{Text: "Done.", Usage: &api.TokenUsage{Input: 10, Output: flatCall}}

func two(t *testing.T, script scripted.Script, options Options) (a, b *World) {
	t.Helper()
	options.Database = Postgres
	a = New(t, script, options)
	return a, a.AddNode("")
}

func handOff(w *World, from, to, key string) ([]api.Handoff, error) {
	return w.Client.HandOff(w.Ctx, from, api.HandoffCreate{Agents: []string{to}, Message: "Go on.", HandoffKey: key})
}

// twoTrees returns the finished roots of one run.
func twoTrees(t *testing.T, w *World) (first, second api.Session) {
	w.Agent("clerk")
	w.Agent("deputy")
	first = w.Run("clerk")
	second = w.Rest(Must(handOff(w, first.ID, "deputy", ""))(t)[0].SessionID)
	w.Settle()
	return first, second
}

func TestAStalledTransactionDelaysOnlyItsOwnTree(t *testing.T) {
	t.Parallel()
	a, b := two(t, Cast{}.Script, Options{})
	held, sibling := twoTrees(t, a)
	stall := stallAt(t, a, atCommit, "TRUE")
	message := api.MessageCreate{Message: "More.", Queue: true}
	var errs [2]error
	first := inBackground(func() { _, errs[0] = a.Client.SendMessage(a.Ctx, held.ID, message) })
	stall.await(1, nil)
	second := inBackground(func() { _, errs[1] = b.Client.SendMessage(b.Ctx, held.ID, message) })
	stall.await(2, nil)

	b.Agent("newcomer")
	Must(b.Client.SendMessage(b.Ctx, sibling.ID, message))(t)

	Equal(t, "the same run's other tree, and the same agent's other run", []any{b.Rest(sibling.ID).ModelCalls, b.Run("clerk").StopReason}, []any{int64(2), api.StopEndTurn})
	Equal(t, "calls of the held tree", len(a.Requests("clerk")), 2)
	stall.release()
	<-first
	<-second
	Equal(t, "the messages to it", errors.Join(errs[:]...), nil)
	a.Settle()
}

func TestTwoCallsRaceForTheLastRoomUnderACap(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]func(*World){
		"the balance": func(w *World) {
			w.Agent("clerk", OnModel("flat"))
			Must(w.Client.UpdateBalance(w.Ctx, api.BalanceUpdate{BalanceMicroUSD: new(int64(flatCall))}))(w.T)
		},
		"an agent's period": func(w *World) {
			w.Agent("clerk", OnModel("flat"), func(spec *api.AgentSpec) {
				spec.Budget.CapMicroUSD, spec.Budget.MaxTaskMicroUSD = new(int64(flatCall)), new(int64(flatCall))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, b := two(t, Steps(dear), Options{})
			limit(a)
			stall := stallAt(t, a, "INSERT ON ledger", "TRUE")
			late := a.Start(api.SessionCreate{AgentID: "clerk"})
			stall.await(1, nil)

			early := b.Start(api.SessionCreate{AgentID: "clerk"})
			b.Await(early, api.EventSessionIdle, 1)
			stall.release()

			Equal(t, "stops and calls", []any{b.Session(early).StopReason, a.Rest(late).StopReason, len(a.Requests("clerk"))}, []any{api.StopEndTurn, api.StopBudgetPaused, 1})
		})
	}
}

func TestARaisedCapRacesAPauseAtThatCap(t *testing.T) {
	t.Parallel()
	a, b := two(t, Steps(dear), Options{})
	a.Agent("clerk", OnModel("flat"))
	Must(a.Client.UpdateBalance(a.Ctx, api.BalanceUpdate{BalanceMicroUSD: new(int64(0))}))(t)
	stall := stallAt(t, a, "UPDATE ON sessions", "NEW.stop_reason = 'budget_paused'")
	id := a.Start(api.SessionCreate{AgentID: "clerk"})
	var err error

	stall.race(func() {}, func() { _, err = b.Client.UpdateBalance(b.Ctx, api.BalanceUpdate{Unlimited: true}) })

	a.Settle()
	Equal(t, "the raise, and the session", []any{err, a.Session(id).StopReason}, []any{nil, api.StopEndTurn})
}

func TestTwoHandoffsRaceWithOneKey(t *testing.T) {
	t.Parallel()
	door := NewDoor()
	a, b := two(t, Cast{"filer": door.Before(Steps(done))}.Script, Options{})
	first, second := twoTrees(t, a)
	a.Agent("filer")
	var errs [2]error

	stallAt(t, a, atCommit, "TRUE").race(
		func() { _, errs[0] = handOff(a, first.ID, "filer", "invoice-7") },
		func() { _, errs[1] = handOff(b, second.ID, "filer", "invoice-7") })

	Equal(t, "errors and sessions", []any{errors.Join(errs[:]...), len(a.Sessions("filer"))}, []any{nil, 1})
	door.Open()
	a.Settle()
}

func TestTwoStartsRaceForARunsLastSession(t *testing.T) {
	t.Parallel()
	a, b := two(t, Cast{}.Script, Options{})
	first, second := twoTrees(t, a)
	a.Agent("filer")
	a.Tamper("UPDATE runs SET sessions = 499")
	var errs [2]error

	stallAt(t, a, "INSERT ON inbox", "TRUE").race( // after it has seen the room, and before it counts itself
		func() { _, errs[0] = handOff(a, first.ID, "filer", "") },
		func() { _, errs[1] = handOff(b, second.ID, "filer", "") })

	a.Settle()
	Equal(t, "the earlier start, and sessions", []any{errs[1], len(a.Sessions("filer"))}, []any{nil, 1})
	Contains(t, errs[0].Error(), "limit of 500 sessions")
	a.Tamper("UPDATE runs SET sessions = 3")
}

func TestARunsPauseRacesANewTreeInIt(t *testing.T) {
	t.Parallel()
	door := NewDoor()
	a, b := two(t, Cast{"clerk": door.Before(Steps(done))}.Script, Options{})
	a.Agent("clerk")
	a.Agent("filer")
	clerk := a.Session(a.Start(api.SessionCreate{AgentID: "clerk"}))
	a.Arrive(door, 1)
	stall := stallAt(t, a, atCommit, "TRUE")
	handedOff := inBackground(func() { _, _ = handOff(a, clerk.ID, "filer", "") }) // it may be refused
	stall.await(1, nil)

	paused := inBackground(func() { _, _ = b.Client.PauseRun(b.Ctx, clerk.RunID) })
	stall.await(2, paused) // it has committed, and its wake waits for the tree
	stall.release()
	<-handedOff
	<-paused

	door.Open()
	a.Settle()
	Equal(t, "the run, and the new tree's calls", []any{Must(a.Client.Run(a.Ctx, clerk.RunID))(t).Status, len(a.Requests("filer"))}, []any{api.RunPaused, 0})
}

// twoAtWork starts a run whose clerk and deputy each end when their door opens. posts gets what its webhook is sent.
func twoAtWork(t *testing.T) (a, b *World, doors []*Door, deputy string, posts chan api.WebhookEvent) {
	posts, doors = make(chan api.WebhookEvent, 2), []*Door{NewDoor(), NewDoor()}
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		var event api.WebhookEvent
		if err := json.NewDecoder(req.Body).Decode(&event); err != nil {
			t.Error(err)
		}
		posts <- event
	}))
	t.Cleanup(receiver.Close)
	a, b = two(t, Cast{"clerk": doors[0].Before(Steps(done)), "deputy": doors[1].Before(Steps(done))}.Script, Options{Config: func(c *config.Config) {
		c.Network.AllowPrivate = []string{receiver.Listener.Addr().String()}
	}})
	Must(a.Client.CreateWebhook(a.Ctx, api.WebhookCreate{URL: receiver.URL, Events: []api.WebhookEventType{api.WebhookRunFinished}}))(t)
	a.Agent("clerk")
	a.Agent("deputy")
	deputy = Must(handOff(a, a.Start(api.SessionCreate{AgentID: "clerk"}), "deputy", ""))(t)[0].SessionID
	a.Arrive(doors[0], 1)
	a.Arrive(doors[1], 1)
	return a, b, doors, deputy, posts
}

func TestTheLastTwoSessionsOfARunRaceToFinishIt(t *testing.T) {
	t.Parallel()
	a, b, doors, deputy, posts := twoAtWork(t)
	stall := stallAt(t, a, atCommit, "TRUE")

	stall.race(doors[0].Open, func() {
		doors[1].Open()
		b.Await(deputy, api.EventSessionIdle, 1)
	})

	a.Settle()
	b.Settle()
	Equal(t, "posts", len(posts), 1)
}

// The transaction that commits last may have read the clock first, or a slower clock.
func TestARunsEndIsNotReportedAsOfAnEarlierTime(t *testing.T) {
	t.Parallel()
	a, b, doors, deputy, posts := twoAtWork(t)
	doors[1].Open()
	b.Await(deputy, api.EventSessionIdle, 1)
	a.Tamper("UPDATE sessions SET ended_at = ended_at + 600000000 WHERE id = '" + deputy + "'")

	doors[0].Open()

	Equal(t, "the event's time", (<-posts).Timestamp.UnixMicro(), a.Session(deputy).EndedAt.UnixMicro())
}

func TestTwoRequestsRaceWithOneIdempotencyKey(t *testing.T) {
	t.Parallel()
	a, b := two(t, Cast{}.Script, Options{})
	a.Agent("clerk")
	var answers [2]string
	post := func(w *World, answer *string) func() {
		return func() {
			_, *answer = w.HTTP(http.MethodPost, "/v1/sessions", `{"agent_id": "clerk", "message": "Go."}`, "Idempotency-Key", "one")
		}
	}

	stallAt(t, a, "INSERT ON sessions", "TRUE").race(post(a, &answers[0]), post(b, &answers[1]))

	a.Settle()
	Equal(t, "the second answer, and sessions", []any{answers[1], len(a.Sessions("clerk"))}, []any{answers[0], 1})
}

func TestAPruneRacesANewTreeInAFinishedRun(t *testing.T) {
	t.Parallel()
	for name, revive := range map[string]func(w *World, id string) error{
		"a message": func(w *World, id string) error {
			_, err := w.Client.SendMessage(w.Ctx, id, api.MessageCreate{Message: "More."})
			return err
		},
		"a handoff": func(w *World, id string) error {
			_, err := handOff(w, id, "deputy", "")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			door := NewDoor()
			a, b := two(t, Cast{"clerk": door.From(1, Steps(done, done)), "deputy": door.Before(Steps(done))}.Script, Options{})
			a.Agent("clerk")
			a.Agent("deputy")
			id := a.Run("clerk").ID
			a.Settle()
			var reviveErr, pruneErr error
			var pruned api.Pruned

			stallAt(t, a, atCommit, "TRUE").race(
				func() { reviveErr = revive(a, id) },
				func() { pruned, pruneErr = b.Client.Prune(b.Ctx, api.Prune{OlderThanSeconds: new(int64(0))}) })

			door.Open()
			a.Settle()
			Equal(t, "the prune", pruneErr, nil)
			if kept := len(a.Sessions("clerk")); (reviveErr == nil) != (kept == 1) || kept+pruned.Runs != 1 {
				t.Errorf("the request gave %v, with %d sessions kept and %d runs pruned", reviveErr, kept, pruned.Runs)
			}
		})
	}
}
