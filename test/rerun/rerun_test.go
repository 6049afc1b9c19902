// Package rerun_test tests reruns, forks, recordings and evals through the API.
package rerun_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	recordings "github.com/cadre/cadre/internal/rules/reuse"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

var (
	listed     = regexp.MustCompile(`(?m)^- "(.+)" \(\d+ bytes\)$`)
	resultText = regexp.MustCompile(`"text":"([^"]*)"`)
	sessionID  = regexp.MustCompile(`ses_\w{26}`)
)

func digest(parts ...any) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, parts...)))
}

// reviewing is a deterministic model. A lead sends each document to a reader, and every answer depends on all that led to it.
func reviewing(_ context.Context, req scripted.Request) scripted.Reply {
	switch {
	case Speaker(req) != "lead":
		return scripted.Reply{Text: digest(req.Model, req.System, req.Last().Text), Reasoning: "Reading."}
	case Step(req) > 0:
		return Say(digest(req.Model, req.System) + ":" + strings.Join(textsIn(req), ","))
	}
	var calls []model.ToolCall
	for _, match := range listed.FindAllStringSubmatch(req.Last().Text, -1) {
		calls = append(calls, scripted.Call("send_to_agent", Args{"agent": "reader", "message": "Read it.", "files": match[1:], "wait": true}))
	}
	return scripted.Reply{Calls: append(calls, Wait()), Reasoning: "Sharing out."}
}

// textsIn returns the results that a conversation has, in their order there.
func textsIn(req scripted.Request) (texts []string) {
	for _, match := range resultText.FindAllStringSubmatch(model.Transcript(req.Messages), -1) {
		texts = append(texts, match[1])
	}
	return texts
}

func upload(w *World, name, content string) string {
	return Must(w.Client.UploadFile(w.Ctx, name, []byte(content)))(w.T).ID
}

func uploadAll(w *World, contents []string) (ids []string) {
	for i, content := range contents {
		ids = append(ids, upload(w, fmt.Sprintf("%d.txt", i), content))
	}
	return ids
}

// rerun returns the new run's first session at rest, and checks its count of calls against the model's own.
func rerun(w *World, first api.Session, req api.Rerun) (api.Session, api.RunReuse) {
	w.T.Helper()
	before := len(w.Model.Requests())
	again := w.Rest(Must(w.Client.Rerun(w.Ctx, first.RunID, req))(w.T).ID)
	reuse := *Must(w.Client.Run(w.Ctx, again.RunID))(w.T).Reuse
	Equal(w.T, "the calls paid for, against those that the model had", reuse.PaidCalls, int64(len(w.Model.Requests())-before))
	return again, reuse
}

func counts(reuse api.RunReuse) string {
	return fmt.Sprintf("%d reused, %d paid", reuse.ReusedCalls, reuse.PaidCalls)
}

func reviewEight(w *World) api.Session {
	w.Agent("lead", Leading(w.Agent("reader")))
	return w.Rest(w.Start(api.SessionCreate{AgentID: "lead", Files: uploadAll(w, strings.Fields("a b c d e f g h"))}))
}

func TestOnlyWhatDiffersIsPaidFor(t *testing.T) {
	t.Parallel()
	for _, protocol := range []model.API{model.OpenAIChat, model.OpenAIResponses, model.Anthropic} {
		t.Run(string(protocol), func(t *testing.T) {
			t.Parallel()
			w := New(t, reviewing, Options{API: protocol})
			first := reviewEight(w)
			w.Restart()

			same, reuse := rerun(w, first, api.Rerun{})
			Equal(t, "unchanged", []any{counts(reuse), same.Result, same.TeamConsumedMicroUSD}, []any{"10 reused, 0 paid", first.Result, int64(0)})
			Equal(t, "saved", reuse.SavedMicroUSD, first.TeamConsumedMicroUSD)
			Equal(t, "the event's mark", w.Events(same.ID, api.EventModelRequestEnd)[0]["reused"], true)
			entries := All(t, w.Client.Ledger(client.LedgerFilter{RunID: same.RunID}).All(w.Ctx))
			Equal(t, "marked entries", len(slices.DeleteFunc(entries, func(e api.LedgerEntry) bool { return !e.Reused || e.SavedMicroUSD == 0 })), 10)

			edited, reuse := rerun(w, same, api.Rerun{Files: []string{upload(w, "3.txt", "a longer text")}})
			Equal(t, "one document changed", []any{counts(reuse), edited.StopReason}, []any{"8 reused, 2 paid", api.StopEndTurn})
			_, reuse = rerun(w, first, api.Rerun{Model: "spare"})
			Equal(t, "another coordinator", counts(reuse), "8 reused, 2 paid")
			_, reuse = rerun(w, first, api.Rerun{Fresh: []string{"reader"}})
			Equal(t, "fresh readers, who answer as before", counts(reuse), "2 reused, 8 paid")
			_, reuse = rerun(w, first, api.Rerun{DryRun: true, Files: []string{upload(w, "3.txt", "another")}})
			Equal(t, "a dry run", counts(reuse), "8 reused, 0 paid")
		})
	}
}

func TestARerunWithAnyEditAnswersAsAFreshRunDoes(t *testing.T) {
	t.Parallel()
	w, random := New(t, reviewing, Options{}), rand.New(rand.NewPCG(22, 1))
	contents, systems, models := []string{"a", "b", "b"}, map[string]string{}, map[string]string{"lead": "main", "reader": "main"}
	apply := func() {
		var specs []api.AgentSpec
		for _, name := range []string{"reader", "lead"} {
			specs = append(specs, Spec(name, OnModel(models[name]), func(spec *api.AgentSpec) { spec.System += systems[name] }))
		}
		specs[1].Multiagent = api.Multiagent{Type: api.MultiagentCoordinator, Agents: []api.RosterEntry{{Type: api.EntryAgent, ID: "reader"}}}
		Must(w.Client.Apply(w.Ctx, api.Apply{Agents: specs}))(t)
	}
	// These look like what a request's content leaves out.
	texts := []string{"a", "b", "Attached documents\n- \"x\" (1 bytes)", "Attached documents\n- \"x\" (2 bytes)", "in 0.1s", "in 0.2s",
		`{"id":"ses_01ARZ3NDEKTSV4RRFFQ69G5FAV","created_at":"1"}`, `{"id":"ses_01ARZ3NDEKTSV4RRFFQ69G5FAV","created_at":"2"}`,
		`{"id":"ses_01ARZ3NDEKTSV4RRFFQ69G5FAW","created_at":"2"}`, "[call a to b]", "[call c to b]"}
	apply()
	last, reused := w.Rest(w.Start(api.SessionCreate{AgentID: "lead", Files: uploadAll(w, contents)})), int64(0)
	for round := range 40 {
		switch name := []string{"lead", "reader"}[random.IntN(2)]; random.IntN(8) {
		case 0:
			systems[name] = " " + texts[random.IntN(len(texts))]
		case 1:
			models[name] = []string{"main", "spare"}[random.IntN(2)]
		case 2:
			contents = append(contents[:min(random.IntN(4), len(contents))], "c")
		case 3:
			random.Shuffle(len(contents), func(i, j int) { contents[i], contents[j] = contents[j], contents[i] })
		default:
			contents[0] = texts[random.IntN(len(texts))]
		}
		apply()
		again, reuse := rerun(w, last, api.Rerun{Files: uploadAll(w, contents), OnlyFiles: true})
		fresh := w.Rest(w.Start(api.SessionCreate{AgentID: "lead", Files: uploadAll(w, contents)}))
		Equal(t, fmt.Sprint("the answer after edit ", round), again.Result, fresh.Result)
		Equal(t, "a fresh run's calls", fresh.ModelCalls, 2)
		last, reused = again, reused+reuse.ReusedCalls
	}
	Equal(t, "many calls were reused", reused > 40, true)
}

func TestMembersWithTheSameBriefKeepTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	var votes atomic.Int64
	w := New(t, Cast{
		"lead": func(ctx context.Context, req scripted.Request) scripted.Reply {
			return Steps(Do(Send("voter", "Vote."), Send("voter", "Vote."), Send("voter", "Vote."), Wait()), Say(strings.Join(textsIn(req), "")))(ctx, req)
		},
		"voter": func(context.Context, scripted.Request) scripted.Reply { return Say(fmt.Sprint(votes.Add(1))) },
	}.Script, Options{})
	w.Agent("lead", Leading(w.Agent("voter")))
	first := w.Run("lead")

	again, reuse := rerun(w, first, api.Rerun{})

	Equal(t, "the rerun", []string{counts(reuse), again.Result}, []string{"5 reused, 0 paid", first.Result})
}

func TestALeadGetsItsAgentsResultsInTheFirstRunsOrder(t *testing.T) {
	t.Parallel()
	slow, quick := NewDoor(), NewDoor()
	delegate := func(name string) model.ToolCall {
		return scripted.Call("agent_delegate", Args{"definition": name, "task": "Look, " + name})
	}
	w := New(t, Cast{
		"lead": func(ctx context.Context, req scripted.Request) scripted.Reply {
			// The id in this call must be the new run's.
			inspect := scripted.Call("agent_inspect", Args{"agent": sessionID.FindString(model.Transcript(req.Messages))})
			if len(textsIn(req)) == 2 && req.Last().Role == model.User {
				return Do(inspect)
			} else if Step(req) > 0 {
				return Say("Heard: " + strings.Join(textsIn(req), " "))
			}
			return Steps(Do(delegate("slow"), delegate("quick")))(ctx, req)
		},
		"slow":  slow.Before(Steps(Say("slow is done."))),
		"quick": quick.Before(Steps(Say("quick is done."))),
	}.Script, Options{})
	w.Agent("slow")
	w.Agent("quick")
	w.Agent("lead", func(spec *api.AgentSpec) { spec.Agents.All = true })
	id := w.Start(api.SessionCreate{AgentID: "lead"})
	w.AwaitOwn(id, api.EventModelRequestEnd, 2)
	quick.Open()
	w.AwaitOwn(id, api.EventModelRequestEnd, 3)
	slow.Open()
	first := w.Rest(id)
	Contains(t, first.Result, "quick is done. slow is done.")

	for range 5 {
		again, reuse := rerun(w, first, api.Rerun{})
		Equal(t, "the rerun", []string{counts(reuse), again.Result}, []string{"7 reused, 0 paid", first.Result})
		Contains(t, fmt.Sprint(w.Events(again.ID, api.EventToolStarted)), w.Threads(again.ID)[0].ID)
	}
}

func TestARerunKeepsTheFirstRunsDate(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{}.Script, Options{FakeClock: true})
	w.Agent("clerk")
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "clerk", Timezone: "Asia/Tokyo"}))
	w.Clock.Advance(72 * time.Hour)

	again, reuse := rerun(w, first, api.Rerun{})
	Equal(t, "days later", counts(reuse), "1 reused, 0 paid")
	_, reuse = rerun(w, again, api.Rerun{})
	Equal(t, "a rerun of that", counts(reuse), "1 reused, 0 paid")
	rerun(w, first, api.Rerun{Now: true})
	Contains(t, w.Requests("clerk")[1].System, "2026-03-09")
}

func TestACallWithEffectsElsewhereAsksFirst(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(Do(Stock("pens")), Say("Done.")), Options{})
	w.Agent("clerk", WithCustomTools("stock"))
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "clerk", Allow: []string{"stock"}}))
	Equal(t, "the first run", first.StopReason, api.StopAwaitingToolResult)

	again, _ := rerun(w, first, api.Rerun{})
	Equal(t, "the rerun", again.StopReason, api.StopAwaitingApproval)
	allowed, _ := rerun(w, first, api.Rerun{Allow: []string{"stock"}})
	Equal(t, "with a rule of its own", allowed.StopReason, api.StopAwaitingToolResult)
}

func TestACutReplyServesOnlyTheSameLimit(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(scripted.Reply{Text: "The first half, ", Truncated: true}, Say("and the rest.")), Options{})
	w.Agent("writer")
	first := w.Run("writer")

	again, reuse := rerun(w, first, api.Rerun{})
	Equal(t, "unchanged", []string{counts(reuse), again.Result}, []string{"2 reused, 0 paid", first.Result})
	Must(w.Client.Apply(w.Ctx, api.Apply{Agents: []api.AgentSpec{Spec("writer", func(spec *api.AgentSpec) { spec.MaxOutputTokens = 1500 })}}))(t)
	_, reuse = rerun(w, first, api.Rerun{})
	Equal(t, "with another limit", counts(reuse), "1 reused, 1 paid")
}

func TestBadRerunsAreRefused(t *testing.T) {
	t.Parallel()
	w := New(t, reviewing, Options{})
	first := reviewEight(w)

	_, err := w.Client.Rerun(w.Ctx, first.RunID, api.Rerun{Fresh: []string{"raeder"}})
	Refused(t, err, api.CodeValidationFailed, "reader")
	_, err = w.Client.Recording(w.Ctx, first.RunID)
	Refused(t, err, api.CodeNotFound, "--record")
	_, err = w.Client.CreateSession(w.Ctx, api.SessionCreate{AgentID: "lead", Message: "Go.", Recorder: api.Recorder{Replay: upload(w, "r.json", "{}")}})
	Refused(t, err, api.CodeValidationFailed, "not a recording")
	_, err = w.Client.ForkSession(w.Ctx, first.ID, api.Fork{Step: new(3)})
	Refused(t, err, api.CodeValidationFailed, "0 to 2")
	_, err = w.Client.ForkSession(w.Ctx, first.ID, api.Fork{Step: new(2)})
	Refused(t, err, api.CodeValidationFailed, "ended its turn")
}

func TestAForkOfALeadOrAMemberGoesOnFromItsStep(t *testing.T) {
	t.Parallel()
	w := New(t, reviewing, Options{API: model.Anthropic})
	first := reviewEight(w)

	fork := w.Rest(Must(w.Client.ForkSession(w.Ctx, first.ID, api.Fork{Step: new(1), Model: "spare"}))(t).ID)
	_, results, _ := strings.Cut(first.Result, ":")
	Equal(t, "the lead's fork", []any{fork.StopReason, fork.ModelCalls, fork.Model, len(w.Model.Requests())}, []any{api.StopEndTurn, int64(1), "spare", 11})
	Contains(t, fork.Result, results)

	member := w.Threads(first.ID)[2]
	fork = w.Rest(Must(w.Client.ForkSession(w.Ctx, member.ID, api.Fork{Step: new(0)}))(t).ID)
	Equal(t, "the member's fork", fork.Result, w.Session(member.ID).Result)
	Equal(t, "its run", Must(w.Client.Run(w.Ctx, fork.RunID))(t).ForkOf, member.ID)
}

func TestARecordingThatSpansMidnightPlays(t *testing.T) {
	t.Parallel()
	door := NewDoor()
	w := New(t, Cast{"lead": door.Before(Steps(Do(Send("reader", "Read."), Wait()), Say("Merged.")))}.Script, Options{FakeClock: true})
	w.Agent("lead", Leading(w.Agent("reader")))
	create := api.SessionCreate{AgentID: "lead", Timezone: "Asia/Tokyo", Recorder: api.Recorder{Record: true}}
	id := w.Start(create)
	w.Arrive(door, 1)
	w.Clock.Advance(24 * time.Hour)
	door.Open()
	file := Must(json.Marshal(Must(w.Client.Recording(w.Ctx, w.Rest(id).RunID))(t)))(t)

	create.Recorder = api.Recorder{Replay: upload(w, "r.json", string(file))}
	played := w.Rest(w.Start(create))

	Equal(t, "the replay", counts(*Must(w.Client.Run(w.Ctx, played.RunID))(t).Reuse), "3 reused, 0 paid")
}

func TestEachVariantOfAnEvalReplaysItsOwnReplies(t *testing.T) {
	t.Parallel()
	var answers atomic.Int64
	w := New(t, func(context.Context, scripted.Request) scripted.Reply {
		return Do(scripted.Call("submit_output", Args{"n": answers.Add(1)}))
	}, Options{})
	clerk := w.Agent("clerk")
	evaluate := func(recorder api.Recorder) []api.EvalVariant {
		var create api.EvalCreate
		for _, name := range []string{"right", "wrong"} {
			schema := json.RawMessage(`{"type": "object", "properties": {"n": {}}}`)
			draft := Must(w.Client.CreateBatch(w.Ctx, api.BatchCreate{AgentID: clerk.ID, Message: "Count.", OutputSchema: schema, Recorder: recorder}))(t)
			Must(w.Client.AddBatchItems(w.Ctx, draft.ID, []api.BatchItem{{Input: json.RawMessage(`{"a": 1}`), Expected: json.RawMessage(`{"n": 1}`)}}))(t)
			create.Variants = append(create.Variants, api.EvalVariantCreate{Name: name, BatchID: draft.ID})
		}
		eval := Must(w.Client.CreateEval(w.Ctx, create))(t)
		for _, v := range eval.Variants {
			Must(w.Client.StartBatch(w.Ctx, v.BatchID, api.BatchStart{RunBudgetMicroUSD: new(int64(1_000_000))}))(t)
			w.Settle()
		}
		return Must(w.Client.Eval(w.Ctx, eval.ID))(t).Variants
	}
	recorded := evaluate(api.Recorder{Record: true})
	both := recordings.Join(Must(w.Client.Recording(w.Ctx, recorded[0].RunID))(t), Must(w.Client.Recording(w.Ctx, recorded[1].RunID))(t))

	played := evaluate(api.Recorder{Replay: upload(w, "r.json", string(Must(json.Marshal(both))(t)))})

	Equal(t, "the passes", []int{recorded[0].Passed, recorded[1].Passed, played[0].Passed, played[1].Passed}, []int{1, 0, 1, 0})
}

func TestAnEvalKeepsAVariantThatHasYetToStartUntilItIsPruned(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(Do(scripted.Call("submit_output", Args{"n": 1}))), Options{FakeClock: true})
	var create api.EvalCreate
	clerk := w.Agent("clerk")
	for _, name := range []string{"early", "late"} {
		draft := Must(w.Client.CreateBatch(w.Ctx, api.BatchCreate{AgentID: clerk.ID, Message: "Count.", OutputSchema: json.RawMessage(`{"type": "object", "properties": {"n": {}}}`)}))(t)
		Must(w.Client.AddBatchItems(w.Ctx, draft.ID, []api.BatchItem{{Input: json.RawMessage(`{"a": 1}`), Expected: json.RawMessage(`{"n": 1}`)}}))(t)
		create.Variants = append(create.Variants, api.EvalVariantCreate{Name: name, BatchID: draft.ID})
	}
	eval := Must(w.Client.CreateEval(w.Ctx, create))(t)
	w.Clock.Advance(72 * time.Hour)
	Must(w.Client.StartBatch(w.Ctx, eval.Variants[0].BatchID, api.BatchStart{RunBudgetMicroUSD: new(int64(1_000_000))}))(t)
	w.Settle()

	Must(w.Client.Prune(w.Ctx, api.Prune{OlderThanSeconds: new(int64(3600))}))(t)

	Equal(t, "variants", len(Must(w.Client.Eval(w.Ctx, eval.ID))(t).Variants), 2)
	w.Clock.Advance(72 * time.Hour)
	for range 2 { // the run goes first, and then the draft
		Must(w.Client.Prune(w.Ctx, api.Prune{OlderThanSeconds: new(int64(3600))}))(t)
	}
	_, err := w.Client.Eval(w.Ctx, eval.ID)
	Refused(t, err, api.CodeNotFound, eval.ID)
}
