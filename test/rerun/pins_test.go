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
	described := func(words string) func(*api.AgentSpec) {
		return func(spec *api.AgentSpec) { spec.Description = words }
	}
	daily := func(spec *api.AgentSpec) {
		spec.Schedules = []api.Schedule{{Cron: "0 3 * * *", Message: "Tidy."}}
	}
	saved := []api.Agent{w.Agent("lead", described("saved")), w.Agent("archivist", described("saved"), daily), w.Agent("checker", described("saved"))}
	first := w.Run("lead")

	tried := Must(w.Client.Apply(w.Ctx, api.Apply{Trial: true, Agents: []api.AgentSpec{
		Spec("lead", described("tried"), Leading(api.Agent{ID: "checker"}), WithBoard), Spec("archivist", described("tried")), Spec("checker", described("tried")),
	}}))(t)
	var pins []api.AgentPin
	for _, a := range tried.Agents {
		pins = append(pins, api.AgentPin{ID: a.ID, Version: a.Version})
	}
	pinned := Must(w.Client.Rerun(w.Ctx, first.RunID, api.Rerun{Agents: pins, Allow: []string{"board_write"}}))(t)
	ordinary := w.Run("lead")

	Equal(t, "the rerun's lead, digest, handoff and crew", definitionsIn(w, pinned.RunID), []string{"archivist tried", "checker tried", "lead tried", "lead tried"})
	Equal(t, "a run beside it", definitionsIn(w, ordinary.RunID), []string{"archivist saved", "lead saved"})
	for _, before := range saved {
		Equal(t, before.Name, Must(w.Client.Agent(w.Ctx, before.ID))(t).AgentSpec, before.AgentSpec)
	}
	Equal(t, "schedules", len(All(t, w.Client.Schedules("archivist").All(w.Ctx))), 1)
	_, err := w.Client.Rerun(w.Ctx, first.RunID, api.Rerun{Agents: []api.AgentPin{{ID: "checker", Version: 9}}})
	Contains(t, fmt.Sprint(err), "agents[0].version", "give 1 to 3")
}

func TestNoTrialOfAnEvalChangesANote(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(
		Do(scripted.Call("memory_write", Args{"name": "answer", "text": "It is 1."})), Do(scripted.Call("submit_output", Args{"n": 1})),
	), Options{})
	clerk := w.Agent("clerk", func(spec *api.AgentSpec) { spec.Memory = true })
	schema := json.RawMessage(`{"type": "object", "properties": {"n": {}}}`)
	draft := Must(w.Client.CreateBatch(w.Ctx, api.BatchCreate{AgentID: clerk.ID, Message: "Count.", OutputSchema: schema}))(t)
	Must(w.Client.AddBatchItems(w.Ctx, draft.ID, []api.BatchItem{{Input: json.RawMessage(`{"a": 1}`), Expected: json.RawMessage(`{"n": 1}`)}}))(t)
	eval := Must(w.Client.CreateEval(w.Ctx, api.EvalCreate{Variants: []api.EvalVariantCreate{{Name: "only", BatchID: draft.ID}}}))(t)

	Must(w.Client.StartBatch(w.Ctx, draft.ID, api.BatchStart{RunBudgetMicroUSD: new(int64(1_000_000))}))(t)
	w.Settle()
	w.Run("clerk")

	requests := w.Requests("clerk")
	Equal(t, "passes", Must(w.Client.Eval(w.Ctx, eval.ID))(t).Variants[0].Passed, 1)
	Contains(t, requests[1].Last().Text, "cannot be changed")
	Equal(t, "a later run is given the note", strings.Contains(requests[2].System, "It is 1."), false)
	Contains(t, requests[3].Last().Text, `"version":1`)
}
