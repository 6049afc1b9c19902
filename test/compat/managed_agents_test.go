package compat

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/toolrunner"
)

type (
	sent     = anthropic.BetaManagedAgentsEventParamsUnion
	streamed = anthropic.BetaManagedAgentsStreamSessionEventsUnion
	listed   = anthropic.BetaManagedAgentsSessionEventUnion
)

func anthropicClient(baseURL, key string) anthropic.Client {
	return anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(baseURL), option.WithAPIKey(key))
}

// user is a program that uses the Go SDK.
type user struct {
	server
	*anthropic.BetaService
	t *testing.T
}

func (u user) agent(name, role string, params anthropic.BetaAgentNewParams) *anthropic.BetaManagedAgentsAgent {
	params.Name, params.System, params.Model.ID = name, anthropic.String(role), "claude-haiku-4-5"
	return must(u.Agents.New(u.ctx, params))(u.t)
}

// team returns a coordinator with one member, named reader.
func (u user) team(role string, tools ...anthropic.BetaAgentNewParamsToolUnion) *anthropic.BetaManagedAgentsAgent {
	var params anthropic.BetaAgentNewParams
	member := u.agent("reader", role, anthropic.BetaAgentNewParams{Tools: tools})
	params.Multiagent.OfCoordinator = &anthropic.BetaManagedAgentsMultiagentCoordinatorParams{
		Agents: []anthropic.BetaManagedAgentsMultiagentRosterEntryParamsUnion{{OfString: anthropic.String(member.ID)}},
	}
	return u.agent("lead", "lead", params)
}

func cents(amount string) anthropic.BetaManagedAgentsBudgetLimitParam {
	return anthropic.BetaManagedAgentsBudgetLimitParam{MaxListCost: anthropic.BetaMonetaryAmountParam{Amount: amount, Currency: "USD"}}
}

// conversation is a session with its stream.
type conversation struct {
	user
	id     string
	stream cursor[streamed]
}

func (u user) start(agent *anthropic.BetaManagedAgentsAgent, budget string) conversation {
	environment := must(u.Environments.New(u.ctx, anthropic.BetaEnvironmentNewParams{Name: "lab"}))(u.t)
	session := must(u.Sessions.New(u.ctx, anthropic.BetaSessionNewParams{
		Agent: anthropic.BetaSessionNewParamsAgentUnion{OfString: anthropic.String(agent.ID)}, EnvironmentID: environment.ID, Budget: cents(budget),
	}))(u.t)
	stream := u.Sessions.Events.StreamEvents(u.ctx, session.ID, anthropic.BetaSessionEventStreamParams{})
	check(u.t, stream.Err())
	u.t.Cleanup(func() { stream.Close() })
	return conversation{user: u, id: session.ID, stream: stream}
}

func message(text string) anthropic.BetaSessionEventSendParams {
	return anthropic.BetaSessionEventSendParams{Events: []sent{{OfUserMessage: &anthropic.BetaManagedAgentsUserMessageEventParams{
		Content: []anthropic.BetaManagedAgentsUserMessageEventParamsContentUnion{{OfText: &anthropic.BetaManagedAgentsTextBlockParam{Text: text}}},
	}}}}
}

func (c conversation) say(text string) { must(c.Sessions.Events.Send(c.ctx, c.id, message(text)))(c.t) }

func (c conversation) send(event sent) {
	must(c.Sessions.Events.Send(c.ctx, c.id, anthropic.BetaSessionEventSendParams{Events: []sent{event}}))(c.t)
}

func (c conversation) until(kind string) (events []streamed) {
	for c.stream.Next() {
		if events = append(events, c.stream.Current()); c.stream.Current().Type == kind {
			return events
		}
	}
	c.t.Fatalf("the stream ended before %s: %v", kind, c.stream.Err())
	return nil
}

// stop reads on to the session's next idle.
func (c conversation) stop() anthropic.BetaManagedAgentsSessionStatusIdleEventStopReasonUnion {
	events := c.until("session.status_idle")
	return events[len(events)-1].AsSessionStatusIdle().StopReason
}

func (c conversation) history(types ...anthropic.BetaManagedAgentsSessionEventType) []listed {
	return all(c.t, c.Sessions.Events.ListAutoPaging(c.ctx, c.id, anthropic.BetaSessionEventListParams{Limit: anthropic.Int(3), Types: types}))
}

func (c conversation) lastReply() string {
	replies := c.history("agent.message")
	return replies[len(replies)-1].AsAgentMessage().Content[0].Text
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("want %q in %q", part, text)
	}
}

func refused(t *testing.T, err error, status int, says string) {
	t.Helper()
	refusal, ok := errors.AsType[*anthropic.Error](err)
	if !ok {
		t.Fatalf("got %v, want a refusal", err)
	}
	equal(t, "status", refusal.StatusCode, status)
	contains(t, refusal.RawJSON(), says)
}

func TestTheGoSDK(t *testing.T) {
	t.Parallel()
	s := serve(t)
	client := anthropicClient(s.url, adminKey)
	for name, test := range map[string]func(*testing.T, user){
		"team": runsATeam, "tool runner": runsAMembersTool, "confirmation": confirmsACall, "interrupt": interruptsATeam,
		"budget": raisesABudget, "versions": updatesAnAgent, "lost answer": losesAnAnswer,
	} {
		t.Run(name, func(t *testing.T) { test(t, user{server: s, BetaService: &client.Beta, t: t}) })
	}
}

func runsATeam(t *testing.T, u user) {
	c := u.start(u.team("reader"), "100")
	c.say("Review.")
	events := c.until("session.status_idle")
	equal(t, "ids in the list", column(c.history(), func(e listed) string { return e.ID }), column(events, func(e streamed) string { return e.ID }))
	contains(t, c.lastReply(), "reader heard: Read it.")

	threads := all(t, u.Sessions.Threads.ListAutoPaging(u.ctx, c.id, anthropic.BetaSessionThreadListParams{Limit: anthropic.Int(1)}))
	equal(t, "threads", column(threads, func(th anthropic.BetaManagedAgentsSessionThread) string { return th.Agent.Name }), []string{"lead", "reader"})
	own := all(t, u.Sessions.Threads.Events.ListAutoPaging(u.ctx, threads[1].ID, anthropic.BetaSessionThreadEventListParams{SessionID: c.id}))
	equal(t, "the member's brief", own[1].AsAgentThreadMessageReceived().Content[0].Text, "Read it.")

	c.say("Thanks.")
	equal(t, "stop", c.stop().Type, "end_turn")
	equal(t, "follow-up", c.lastReply(), "lead heard: Thanks.")
	equal(t, "archived", must(u.Sessions.Archive(u.ctx, c.id, anthropic.BetaSessionArchiveParams{}))(t).Status, "terminated")
	c.until("session.status_terminated")
}

func runsAMembersTool(t *testing.T, u user) {
	type input struct {
		Term string `json:"term"`
	}
	lookup := must(toolrunner.NewBetaToolFromJSONSchema("lookup", "Finds a term.", func(_ context.Context, in input) (anthropic.BetaToolResultBlockParamContentUnion, error) {
		return anthropic.BetaToolResultBlockParamContentUnion{OfText: &anthropic.BetaTextBlockParam{Text: in.Term + " is yearly"}}, nil
	}))(t)
	c := u.start(u.team("asker", anthropic.BetaAgentNewParamsToolUnion{OfCustom: &anthropic.BetaManagedAgentsCustomToolParams{
		Name: "lookup", Description: "Finds a term.", InputSchema: anthropic.BetaManagedAgentsCustomToolInputSchemaParam{Required: []string{"term"}},
	}}), "100")
	c.say("Review.")

	runner := u.Sessions.Events.NewToolRunner(u.ctx, c.id, anthropic.SessionToolRunnerOptions{
		Tools: []anthropic.BetaTool{lookup}, MaxIdle: new(time.Millisecond), Logger: slog.New(slog.DiscardHandler),
	})
	defer runner.Close()
	var posted []bool
	for runner.Next() {
		posted = append(posted, runner.Current().Posted)
	}
	equal(t, "results posted, and the end", []any{posted, errors.Is(runner.Err(), anthropic.ErrIdleTimeout)}, []any{[]bool{true}, true})
	contains(t, c.lastReply(), "asker heard: renewal is yearly")
}

func confirmsACall(t *testing.T, u user) {
	toolset := &anthropic.BetaManagedAgentsAgentToolset20260401Params{}
	toolset.DefaultConfig.PermissionPolicy.OfAlwaysAsk = new(anthropic.NewBetaManagedAgentsAlwaysAskPolicyParam())
	c := u.start(u.team("searcher", anthropic.BetaAgentNewParamsToolUnion{OfAgentToolset20260401: toolset}), "100")
	c.say("Review.")
	waiting := c.stop().AsRequiresAction().EventIDs
	equal(t, "calls", column(c.history("agent.tool_use"), func(e listed) string { return e.ID }), waiting)

	c.send(sent{OfUserToolConfirmation: &anthropic.BetaManagedAgentsUserToolConfirmationEventParams{
		ToolUseID: waiting[0], Result: "deny", DenyMessage: anthropic.String("Not today."),
	}})
	equal(t, "stop", c.stop().Type, "end_turn")
	contains(t, c.lastReply(), "Not today.")
}

func interruptsATeam(t *testing.T, u user) {
	c := u.start(u.team("sleeper"), "100")
	c.say("Review.")
	c.until("agent.thread_message_sent")
	c.send(sent{OfUserInterrupt: &anthropic.BetaManagedAgentsUserInterruptEventParams{Type: "user.interrupt"}})
	equal(t, "stop", c.stop().Type, "end_turn")
	equal(t, "threads at work", len(all(t, u.Sessions.Threads.ListAutoPaging(u.ctx, c.id, anthropic.BetaSessionThreadListParams{
		Statuses: []anthropic.BetaManagedAgentsSessionThreadStatus{"running"},
	}))), 0)
}

func raisesABudget(t *testing.T, u user) {
	c := u.start(u.agent("solo", "spender", anthropic.BetaAgentNewParams{}), "1")
	c.say("One.")
	equal(t, "first stop", c.stop().Type, "end_turn")
	c.say("Two.")
	equal(t, "second stop", c.stop().Type, "budget_reached")
	must(u.Sessions.Update(u.ctx, c.id, anthropic.BetaSessionUpdateParams{Budget: cents("5")}))(t)
	equal(t, "stop after the raise", c.stop().Type, "end_turn")
	equal(t, "cost", must(u.Sessions.Get(u.ctx, c.id, anthropic.BetaSessionGetParams{}))(t).Usage.ListCost.Amount, "2")
}

func updatesAnAgent(t *testing.T, u user) {
	id := u.agent("solo", "first", anthropic.BetaAgentNewParams{}).ID
	update := anthropic.BetaAgentUpdateParams{Version: anthropic.Int(1), System: anthropic.String("second")}
	equal(t, "model", must(u.Agents.Update(u.ctx, id, update))(t).Model.ID, "claude-haiku-4-5")

	attempts := 0
	_, err := u.Agents.Update(u.ctx, id, update, option.WithMiddleware(func(r *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		attempts++
		return next(r)
	}))
	refused(t, err, http.StatusConflict, "is at version 2")
	equal(t, "attempts at a conflict", attempts, 1)

	versions := all(t, u.Agents.Versions.ListAutoPaging(u.ctx, id, anthropic.BetaAgentVersionListParams{Limit: anthropic.Int(1)}))
	equal(t, "versions", column(versions, func(a anthropic.BetaManagedAgentsAgent) string { return a.System }), []string{"second", "first"})
	equal(t, "not archived", must(u.Agents.Archive(u.ctx, id, anthropic.BetaAgentArchiveParams{}))(t).ArchivedAt.IsZero(), false)
}

func losesAnAnswer(t *testing.T, u user) {
	c := u.start(u.team("reader"), "100")
	_, err := u.Sessions.Events.Send(u.ctx, c.id, message("Review."), option.WithBaseURL(u.lossyURL))
	refused(t, err, http.StatusConflict, "already taken effect")
	c.stop()
	equal(t, "messages and threads", len(c.history("user.message", "session.thread_created")), 2)
}
