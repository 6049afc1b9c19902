package rerun_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

// definitionsIn says of each session of a run which definition it had.
func definitionsIn(w *World, runID string) (had []string) {
	for _, s := range All(w.T, w.Client.Sessions(client.SessionFilter{RunID: runID}).All(w.Ctx)) {
		had = append(had, s.AgentName+" "+Must(w.Client.AgentVersion(w.Ctx, s.AgentID, s.AgentVersion))(w.T).Description)
	}
	slices.Sort(had)
	return had
}

func described(words string) Edit { return func(spec *api.AgentSpec) { spec.Description = words } }

func daily(spec *api.AgentSpec) {
	spec.Schedules = []api.Schedule{{Cron: "0 3 * * *", Message: "Tidy."}}
}

func try(w *World, specs ...api.AgentSpec) (pins []api.AgentPin) {
	for _, a := range Must(w.Client.Apply(w.Ctx, api.Apply{Trial: true, Agents: specs}))(w.T).Agents {
		pins = append(pins, api.AgentPin{ID: a.ID, Version: a.Version})
	}
	return pins
}

var submitOne = Do(scripted.Call("submit_output", Args{"n": 1}))

// startEval gives one case, which submitOne passes, to the first of some agents, and returns the run.
func startEval(w *World, pins []api.AgentPin, limit int64) string {
	schema := json.RawMessage(`{"type": "object", "properties": {"n": {}}}`)
	draft := Must(w.Client.CreateBatch(w.Ctx, api.BatchCreate{AgentID: pins[0].ID, AgentVersion: pins[0].Version, Message: "A case.", OutputSchema: schema}))(w.T)
	Must(w.Client.AddBatchItems(w.Ctx, draft.ID, []api.BatchItem{{Input: json.RawMessage(`{"a": 1}`), Expected: json.RawMessage(`{"n": 1}`)}}))(w.T)
	Must(w.Client.CreateEval(w.Ctx, api.EvalCreate{Variants: []api.EvalVariantCreate{{Name: "only", BatchID: draft.ID, Agents: pins}}}))(w.T)
	return Must(w.Client.StartBatch(w.Ctx, draft.ID, api.BatchStart{RunBudgetMicroUSD: &limit}))(w.T).RunID
}

func TestATrialsVersionsReachOnlyTheRunThatPinsThem(t *testing.T) {
	t.Parallel()
	handOff := scripted.Call("send_to_agent", Args{"agent": "archivist", "message": "File it.", "wait": false})
	addCard := scripted.Call("board_write", Args{"op": "create", "title": "Check it", "assignee": "checker"})
	w := New(t, Cast{"checker": Finishing, "lead": func(ctx context.Context, req scripted.Request) scripted.Reply {
		if CardIn(req.Messages[0].Text) != "" {
			return Say("Noted.") // a digest
		}
		return Steps(Do(handOff, addCard), Say("Sent."))(ctx, req)
	}}.Script, Options{})
	saved := []api.Agent{w.Agent("lead", described("saved")), w.Agent("archivist", described("saved"), daily), w.Agent("checker", described("saved"))}
	first := w.Run("lead")

	pins := try(w, Spec("lead", described("tried"), Leading(api.Agent{ID: "checker"}), WithBoard), Spec("archivist", described("tried")), Spec("checker", described("tried")))
	pinned := Must(w.Client.Rerun(w.Ctx, first.RunID, api.Rerun{Agents: pins, Allow: []string{"board_write"}}))(t)
	ordinary := w.Run("lead")

	Equal(t, "the rerun's lead, digest, handoff and crew", definitionsIn(w, pinned.RunID), []string{"archivist tried", "checker tried", "lead tried", "lead tried"})
	Equal(t, "a run beside it", definitionsIn(w, ordinary.RunID), []string{"archivist saved", "lead saved"})
	for _, before := range saved {
		Equal(t, before.Name, Must(w.Client.Agent(w.Ctx, before.ID))(t).AgentSpec, before.AgentSpec)
	}
	Must(w.Client.RollBackAgent(w.Ctx, "archivist", api.Rollback{ToVersion: pins[1].Version}))(t)
	Equal(t, "schedules, even after a rollback to what was tried", len(All(t, w.Client.Schedules("archivist").All(w.Ctx))), 1)
	_, err := w.Client.Rerun(w.Ctx, first.RunID, api.Rerun{Agents: []api.AgentPin{{ID: "checker", Version: 9}}})
	Contains(t, fmt.Sprint(err), "agents[0].version", "give 1 to 3")
}

func TestNoTrialOfAnEvalChangesANote(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(Do(scripted.Call("memory_write", Args{"name": "answer", "text": "It is 1."})), submitOne), Options{})

	startEval(w, try(w, Spec("clerk", func(spec *api.AgentSpec) { spec.Memory = true })), 1_000_000)
	w.Settle()
	w.Run("clerk")

	requests := w.Requests("clerk")
	Contains(t, requests[1].Last().Text, "cannot be changed")
	Equal(t, "a later run is given the note", strings.Contains(requests[2].System, "It is 1."), false)
	Contains(t, requests[3].Last().Text, `"version":1`)
}

// leading scripts an owner that makes a call, and then ends its turn as its session demands. A digest only does that.
func leading(calls ...model.ToolCall) scripted.Script {
	return func(_ context.Context, req scripted.Request) scripted.Reply {
		switch {
		case Step(req) == 0 && CardIn(req.Messages[0].Text) == "":
			return Do(calls...)
		case slices.Contains(ToolNames(req), "submit_output"):
			return submitOne
		}
		return Say("Noted.")
	}
}

func TestAVariantIsNotGivenTheCardsOfAnother(t *testing.T) {
	t.Parallel()
	w := New(t, Cast{"checker": Finishing, "lead": leading(
		scripted.Call("board_write", Args{"op": "create", "title": "Price it", "key": "order-1", "assignee": "checker"}), scripted.Call("board_read", Args{"status": "done"}),
	)}.Script, Options{})

	for _, name := range []string{"A", "B"} {
		before := len(w.Requests("lead"))
		run := startEval(w, try(w, Spec("lead", described(name), Leading(api.Agent{ID: "checker"}), WithBoard), Spec("checker", described(name))), 5_000_000)
		w.Settle()

		Equal(t, "its sessions", definitionsIn(w, run), []string{"checker " + name, "lead " + name, "lead " + name})
		for _, req := range w.Requests("lead")[before:] {
			if Step(req) == 1 && CardIn(req.Messages[0].Text) == "" {
				Contains(t, req.Last().Text, `"cards":[]`)
			}
		}
	}
	w.Run("checker")
	requests := w.Requests("checker")
	Equal(t, "a member's own run has a board", slices.Contains(ToolNames(requests[len(requests)-1]), "board_read"), false)
}

func TestAVariantAndOtherRunsHaveDigestsOfTheirOwn(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]int64{"the eval could pay for both": 900_000_000, "the other run could": 5_000_000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lead := leading(scripted.Call("board_write", Args{"op": "create", "title": "Check it", "assignee": "checker"}))
			door, done := NewDoor(), NewDoor()
			w := New(t, Cast{"checker": done.From(2, Finishing), "lead": func(ctx context.Context, req scripted.Request) scripted.Reply {
				if CardIn(req.Messages[0].Text) != "" {
					return door.Before(lead)(ctx, req)
				}
				return lead(ctx, req)
			}}.Script, Options{})
			checker := w.Agent("checker")
			w.Agent("lead", described("saved"), Leading(checker), WithBoard)
			done.Open()
			w.Start(api.SessionCreate{AgentID: "lead"})
			w.Arrive(door, 1) // a digest is under way, so later news gathers

			variant := startEval(w, try(w, Spec("lead", described("tried"), Leading(checker), WithBoard)), limit)
			ordinary := w.Session(w.Start(api.SessionCreate{AgentID: "lead"})).RunID
			w.Arrive(done, 3)
			door.Open()
			w.Settle()

			Equal(t, "the variant", definitionsIn(w, variant), []string{"checker ", "lead tried", "lead tried"})
			Equal(t, "the other run", definitionsIn(w, ordinary), []string{"checker ", "lead saved", "lead saved"})
		})
	}
}

func TestADryRunSeatsAgentsAsTheRerunWould(t *testing.T) {
	t.Parallel()
	handOff := scripted.Call("send_to_agent", Args{"agent": "checker", "message": "Go.", "wait": false})
	w := New(t, Cast{"front": Steps(Do(handOff), Say("Sent."))}.Script, Options{})
	checker, _ := w.Agent("checker"), w.Agent("lead")
	first := w.Run(w.Agent("front").ID)
	lead := Spec("lead", Leading(checker), WithBoard)

	dry := w.Rest(Must(w.Client.Rerun(w.Ctx, first.RunID, api.Rerun{DryRun: true, Agents: try(w, lead)}))(t).ID)
	Must(w.Client.Apply(w.Ctx, api.Apply{Agents: []api.AgentSpec{lead}}))(t)
	rerun := w.Rest(Must(w.Client.Rerun(w.Ctx, first.RunID, api.Rerun{}))(t).ID)

	reused := func(s api.Session) int64 { return Must(w.Client.Run(w.Ctx, s.RunID))(t).Reuse.ReusedCalls }
	Equal(t, "reused calls, which are not the checker's", []int64{reused(dry), reused(rerun)}, []int64{2, 2})
}
