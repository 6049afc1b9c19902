package standing

import (
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/config"
	. "github.com/cadre/cadre/internal/testkit/apptest"
	"github.com/cadre/cadre/internal/testkit/need"
)

func (w office) ping(hook api.Webhook) api.WebhookDelivery {
	w.T.Helper()
	Must(w.Client.TestWebhook(w.Ctx, hook.ID))(w.T)
	w.Settle()
	return w.deliveries(hook)[0]
}

func (w office) deliveries(hook api.Webhook) []api.WebhookDelivery {
	w.T.Helper()
	return All(w.T, w.Client.WebhookDeliveries(hook.ID).All(w.Ctx))
}

func TestTheOfficialLibraryAcceptsARequestOnTheRealClock(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := office{New(t, Cast{}.Script, Options{Config: func(c *config.Config) { c.Network.AllowPrivate = []string{r.Listener.Addr().String()} }})}
	hook := w.hook(r)
	w.ping(hook)
	p, verifier := r.take()[0], Must(standardwebhooks.NewWebhook(hook.Secret))(t)
	Equal(t, "verdict", verifier.Verify([]byte(p.body), p.header), nil)
	if verifier.Verify([]byte(p.body+" "), p.header) == nil {
		t.Error("a changed body passed")
	}
}

func TestADeliveryIsRetriedWithBackoffUnderOneIDAcrossCrashes(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	r.answerWith(status(http.StatusInternalServerError))
	w := newOffice(t, Cast{}.Script, r.Server)
	hook := w.hook(r)
	w.Run(w.Agent("clerk").ID)
	first := r.take()[0]
	w.Crash()
	for _, delay := range []time.Duration{5 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 5 * time.Hour, 10 * time.Hour, 24 * time.Hour} {
		w.wait(delay * 8 / 10)
		Equal(t, "early attempts", len(r.take()), 0)
		w.wait(delay * 2 / 10)
		again := r.take()
		Equal(t, "attempts", len(again), 1)
		Equal(t, "the retry", []any{again[0].id(), again[0].body, again[0].header.Get("webhook-timestamp"), again[0].verify(hook.Secret)},
			[]any{first.id(), first.body, strconv.FormatInt(w.Clock.Now().Unix(), 10), nil})
	}
	w.wait(48 * time.Hour)
	d := w.deliveries(hook)[0]
	Equal(t, "delivery", []any{d.ID, d.Status, d.Attempts, d.Error}, []any{first.id(), api.DeliveryFailed, 9, "the receiver answered 500 Internal Server Error"})

	r.answerWith(nil)
	Must(w.Client.RetryWebhookDelivery(w.Ctx, hook.ID, d.ID))(t)
	w.Settle()
	r.expect(t, hook, api.WebhookRunFinished)
	Equal(t, "status", w.deliveries(hook)[0].Status, api.DeliveryDelivered)
}

func TestAHangingReceiverHoldsUpNoOtherAndLosesNothingInACrash(t *testing.T) {
	t.Parallel()
	slow, quick := newReceiver(t), newReceiver(t)
	arrived := make(chan struct{}, 4)
	slow.answerWith(func(_ http.ResponseWriter, req *http.Request) {
		arrived <- struct{}{}
		<-req.Context().Done()
	})
	quick.answerWith(func(http.ResponseWriter, *http.Request) { arrived <- struct{}{} })
	w := newOffice(t, Cast{}.Script, slow.Server, quick.Server)
	slowHook, quickHook := w.hook(slow), w.hook(quick)
	Must(w.Client.TestWebhook(w.Ctx, slowHook.ID))(t)
	<-arrived
	Must(w.Client.TestWebhook(w.Ctx, quickHook.ID))(t)
	<-arrived
	cut := slow.take()[0]

	slow.answerWith(nil)
	w.Crash()
	w.wait(5 * time.Second) // in case the attempt timed out first
	Equal(t, "id", slow.take()[0].id(), cut.id())
	Equal(t, "status", w.deliveries(slowHook)[0].Status, api.DeliveryDelivered)
}

func TestAnEventAndItsDeliveryCommitTogether(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := office{New(t, Cast{}.Script, Options{ExpectedLog: "injected"})}
	w.hook(r, api.WebhookCardDone)
	w.Agent("lead", Leading(w.Agent("member")), WithBoard)
	board := Must(w.Client.CreateBoard(w.Ctx, api.BoardCreate{AgentID: "lead"}))(t).ID
	card := Must(w.Client.CreateCard(w.Ctx, board, api.CardCreate{Title: "First"}))(t)
	w.Jam("INSERT ON deliveries", "TRUE")
	code, _ := w.HTTP(http.MethodPatch, "/v1/boards/"+board+"/cards/"+card.ID, `{"status": "done", "note": "By hand."}`)
	Equal(t, "answer and card", []any{code, Must(w.Client.Card(w.Ctx, card.ID))(t).Status}, []any{500, api.CardTodo})
}

func TestWithNoWebhookNoTransactionLooksForOne(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{}.Script, Options{FakeClock: true, Database: Embedded}) // a node asks as it takes its turn
	w.Agent("clerk")
	w.Settle()
	w.Tamper("ALTER TABLE deliveries RENAME TO away")
	w.Tamper("ALTER TABLE webhooks RENAME TO gone")
	id := w.Start(api.SessionCreate{AgentID: "clerk"})
	w.Await(id, api.EventSessionIdle, 1)
	w.Tamper("ALTER TABLE gone RENAME TO webhooks")
	Equal(t, "stop", w.Session(id).StopReason, api.StopEndTurn)
}

func TestAReceiversAnswerIsHeeded(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := newOffice(t, Cast{}.Script, r.Server)
	hook := w.hook(r)

	r.answerWith(status(http.StatusTooManyRequests, "Retry-After", "600"))
	Equal(t, "next attempt", *w.ping(hook).NextAttemptAt, w.Clock.Now().Add(10*time.Minute))
	r.answerWith(status(http.StatusTemporaryRedirect, "Location", "/elsewhere"))
	Contains(t, w.ping(hook).Error, "redirects are not followed")
	r.answerWith(status(http.StatusGone))
	Equal(t, "status", w.ping(hook).Status, api.DeliveryFailed)
	Equal(t, "requests", len(r.take()), 3)

	r.answerWith(nil)
	w.Run(w.Agent("clerk").ID)
	w.wait(time.Hour)
	r.expect(t, hook)
	_, err := w.Client.TestWebhook(w.Ctx, hook.ID)
	Refused(t, err, api.CodeStateConflict, "is off")
	Must(w.Client.UpdateWebhook(w.Ctx, hook.ID, api.WebhookUpdate{Enabled: new(true)}))(t)
	w.Settle()
	r.expect(t, hook, api.WebhookTest, api.WebhookTest)
}

func TestAKeptConnectionThatTheReceiverClosesCostsNoAttempt(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := newOffice(t, Cast{}.Script, r.Server)
	hook := w.hook(r)
	var used sync.Map
	r.answerWith(func(_ http.ResponseWriter, req *http.Request) {
		if _, again := used.LoadOrStore(req.RemoteAddr, true); again {
			panic(http.ErrAbortHandler) // as when its idle time ends just as a request arrives
		}
	})
	for range 3 {
		d := w.ping(hook)
		Equal(t, "status, attempts and error", []any{d.Status, d.Attempts, d.Error}, []any{api.DeliveryDelivered, 1, ""})
	}
}

func TestTheGuardKeepsAWebhookFromAnAddressThatIsNotAllowed(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := newOffice(t, Cast{}.Script)
	Contains(t, w.ping(w.hook(r)).Error, "network.allow_private")
	Equal(t, "requests", len(r.take()), 0)
}

func TestSecretsAreShownOnceAndStoredEncrypted(t *testing.T) {
	need.Program(t, "cat")
	t.Parallel()
	r := newReceiver(t)
	w := newOffice(t, Cast{}.Script, r.Server)
	const path = "/services/T000/B000/x8Kq2mVw7Zr"
	old := Must(w.Client.CreateWebhook(w.Ctx, api.WebhookCreate{URL: r.URL + path}))(t)
	rotated := Must(w.Client.RotateWebhookSecret(w.Ctx, old.ID))(t)
	w.Restart()
	w.ping(old)
	w.wait(24 * time.Hour)
	w.ping(old)
	posts := r.take()
	Equal(t, "path and verdicts", []any{posts[0].path, posts[0].verify(old.Secret), posts[0].verify(rotated.Secret), posts[1].verify(rotated.Secret)}, []any{path, nil, nil, nil})
	if posts[1].verify(old.Secret) == nil {
		t.Error("the old secret still signs after a day")
	}

	r.Close()
	Contains(t, w.ping(old).Error, "refused")
	secrets := []string{"x8Kq2mVw7Zr"}
	for _, hook := range []api.Webhook{old, rotated} {
		encoded := strings.TrimPrefix(hook.Secret, "whsec_")
		secrets = append(secrets, encoded, string(Must(base64.StdEncoding.DecodeString(encoded))(t)))
	}
	w.checkAbsent(secrets...)
	old.Secret = ""
	Equal(t, "webhooks", All(t, w.Client.Webhooks().All(w.Ctx)), []api.Webhook{old})
}

func TestFaultyWebhooksAreRefused(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	w := newOffice(t, Cast{}.Script)
	for want, create := range map[string]api.WebhookCreate{
		"url: want a URL":                {URL: "hooks/abc"},
		"url: holds a user":              {URL: strings.Replace(r.URL, "//", "//me:pw@", 1)},
		"use json or slack":              {URL: r.URL, Format: "teams"},
		`did you mean "run.finished"`:    {URL: r.URL, Events: []api.WebhookEventType{"run.finish"}},
		"description: is 501 bytes; sho": {URL: r.URL, Description: strings.Repeat("x", 501)},
	} {
		_, err := w.Client.CreateWebhook(w.Ctx, create)
		Refused(t, err, api.CodeValidationFailed, want)
	}
	for range 20 {
		w.hook(r)
	}
	_, err := w.Client.CreateWebhook(w.Ctx, api.WebhookCreate{URL: r.URL})
	Refused(t, err, api.CodeStateConflict, "there are 20 webhooks")
}
