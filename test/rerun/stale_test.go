package rerun_test

import (
	"encoding/base64"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

func TestACommandSeesAnEditedDocument(t *testing.T) {
	t.Parallel()
	w, _ := newProject(t, running([]model.ToolCall{Bash("cat documents/log.txt; echo done in 0.$(date +%N)s")}, nil), Options{})
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Files: []string{upload(w, "log.txt", "took 1s\n")}}))

	_, reuse := rerun(w, first, api.Rerun{Files: []string{upload(w, "log.txt", "took 1s\n")}})
	Equal(t, "the same document", counts(reuse), "2 reused, 0 paid")
	again, _ := rerun(w, first, api.Rerun{Files: []string{upload(w, "log.txt", "took 9s\n")}})
	Contains(t, again.Result, "took 9s")
}

func TestCommandsThatNameOtherIDsAreNotTheSame(t *testing.T) {
	t.Parallel()
	echo := func(last string) []model.ToolCall {
		return []model.ToolCall{Bash("echo run_01ARZ3NDEKTSV4RRFFQ69G5FA" + last)}
	}
	w, dir := newProject(t, running(echo("V"), echo("W")), Options{})

	again, _ := rerun(w, w.Rest(w.Start(api.SessionCreate{AgentID: "fixer", Workspace: dir})), api.Rerun{Model: "spare"})

	Contains(t, again.Result, "G5FAW")
}

func TestWithoutSnapshotsATimingAfterAnEditIsNews(t *testing.T) {
	t.Parallel()
	measured := func(figure string) []model.ToolCall {
		return []model.ToolCall{scripted.Call("write", Args{"path": "bench", "content": "took " + figure}), Bash("cat bench")}
	}
	w, _ := newProject(t, running(measured("9s"), measured("1s")), Options{})

	again, _ := rerun(w, w.Run("fixer"), api.Rerun{Model: "spare"})

	Contains(t, again.Result, "took 1s")
}

func TestACommandSeesAnEditedSkill(t *testing.T) {
	t.Parallel()
	w, dir := newProject(t, running([]model.ToolCall{Bash("find /tmp -name rate.txt -exec cat {} +")}, nil), Options{})
	edit := func(rate string) {
		files := []api.SkillFile{{Path: "rate.txt", Base64: base64.StdEncoding.EncodeToString([]byte(rate))}}
		Must(w.Client.UploadSkill(w.Ctx, api.SkillUpload{Content: "---\nname: tax\ndescription: Taxes.\n---\nSee rate.txt.", Files: files}))(t)
	}
	edit("seven")
	w.Agent("clerk", WithTools("null"), func(spec *api.AgentSpec) { spec.Skills = []string{"tax"} })
	first := w.Rest(w.Start(api.SessionCreate{AgentID: "clerk", Workspace: dir}))
	Contains(t, first.Result, "seven")
	edit("nineteen")

	again, _ := rerun(w, first, api.Rerun{})

	Contains(t, again.Result, "nineteen")
}

func TestARerunAsksBeforeItWritesANote(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(Do(scripted.Call("memory_write", Args{"name": "n", "text": "Old."})), Say("Done.")), Options{})
	w.Agent("clerk", func(spec *api.AgentSpec) { spec.Memory = true })
	first := w.Run("clerk")
	notes := func() []api.Note { return All(t, w.Client.Notes(client.NoteFilter{}).All(w.Ctx)) }
	Must(w.Client.DeleteNote(w.Ctx, notes()[0].ID))(t)

	for _, req := range []api.Rerun{{}, {DryRun: true}} {
		again, _ := rerun(w, first, req)
		Equal(t, "its stop, and the notes", []any{again.StopReason, len(notes())}, []any{api.StopAwaitingApproval, 0})
	}
	allowed, _ := rerun(w, first, api.Rerun{Allow: []string{"memory_write"}})
	Equal(t, "with a rule of its own", []any{allowed.StopReason, len(notes())}, []any{api.StopEndTurn, 1})
}

func TestARerunAsksBeforeItAddsACard(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(Do(scripted.Call("board_write", Args{"op": "create", "title": "Later."})), Say("Done.")), Options{})
	w.Agent("lead", Leading(w.Agent("crew")), func(spec *api.AgentSpec) { spec.Multiagent.Board = true })
	first := w.Run("lead")
	Equal(t, "the first run", w.Outputs(first.ID, "board_write")[0]["error"], nil)

	again, _ := rerun(w, first, api.Rerun{})

	Equal(t, "what the rerun waits for", []any{again.StopReason, again.PendingActions[0].Name}, []any{api.StopAwaitingApproval, "board_write"})
}
