package standing

import (
	"context"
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

func isolated(spec *api.AgentSpec) { spec.Isolation = api.IsolationWorktree }

// commanded is crew that runs its card's title as a command.
func commanded(ctx context.Context, req scripted.Request) scripted.Reply {
	_, title, _ := strings.Cut(req.Messages[0].Text, "Title: ")
	title, _, _ = strings.Cut(title, "\n")
	return Steps(Do(Bash(title)), Do(Move(CardIn(req.Messages[0].Text), api.CardDone, "Done.")), done)(ctx, req)
}

// work has crew do a card, and returns that with its command's output.
func (w office) work(create api.CardCreate) (api.Card, string) {
	w.T.Helper()
	c := Must(w.Client.CreateCard(w.Ctx, "lead", create))(w.T)
	w.Settle()
	c = Must(w.Client.Card(w.Ctx, c.ID))(w.T)
	Equal(w.T, fmt.Sprintf("status (%+v)", c.WaitingFor), c.Status, api.CardDone)
	return c, w.output(*c.WokenSessionID)
}

func TestCrewWithItsOwnRepositoryGetsAFreshCheckoutOnItsCardsBranch(t *testing.T) {
	f := newForge(t)
	w := newOffice(t, Cast{"lead": Steps(done), "fixer": commanded}.Script, f.Server)
	w.signIn(f, token)
	w.Agent("lead", Leading(w.Agent("fixer", f.equip, isolated)), WithBoard)
	const where = `echo "at $(git rev-parse HEAD) on $(git branch --show-current)"`
	first := f.tip("refs/heads/main")
	c, output := w.work(api.CardCreate{Title: where, Assignee: "fixer"})
	Contains(t, output, "at "+first+" on "+c.Branch)
	Equal(t, "it may push", slices.Contains(ToolNames(w.Requests("fixer")[0]), "git_push"), true)

	second := f.commit("news", "Add news")
	_, output = w.work(api.CardCreate{Title: where, Assignee: "fixer"})
	Contains(t, output, "at "+second)

	// A card that is reopened carries on from its branch, once that is on the server.
	f.run("git -C shop.git branch " + c.Branch + " " + first)
	c = Must(w.Client.UpdateCard(w.Ctx, "lead", c.ID, api.CardUpdate{Status: new(api.CardTodo)}))(t)
	w.Settle()
	Contains(t, w.output(*c.WokenSessionID), "at "+first+" on "+c.Branch)
}

func TestLaterCrewOfARunGetsTheServersNewCommitsAndItsBlockersBranch(t *testing.T) {
	f := newForge(t)
	create := func(key, title, assignee string) model.ToolCall {
		return scripted.Call("board_write", Args{"op": "create", "key": key, "title": title, "assignee": assignee})
	}
	w := newOffice(t, Cast{
		"lead": func(ctx context.Context, req scripted.Request) scripted.Reply {
			if IsDigest(req) {
				return done
			}
			return Steps(Do(Bash("touch draft"), create("shared", "ls", ""), create("own", "echo 1 > one; ls", ""), create("next", "ls", "")), done)(ctx, req)
		},
		"clerk": commanded, "fixer": commanded,
	}.Script, f.Server)
	w.signIn(f, token)
	w.Agent("lead", Leading(w.Agent("clerk", WithTools(`["bash"]`)), w.Agent("fixer", WithTools(`["bash"]`), isolated)), WithBoard, f.equip)
	w.Run("lead")
	f.commit("news", "Add news")
	cards := All(t, w.Client.Cards("lead", client.CardFilter{}).All(w.Ctx))
	for i, update := range []api.CardUpdate{{Assignee: new("clerk")}, {Assignee: new("fixer")}, {Assignee: new("fixer"), BlockedBy: []string{cards[1].ID}}} {
		c := Must(w.Client.UpdateCard(w.Ctx, "lead", cards[i].ID, update))(t)
		w.Settle()
		output := w.output(*c.WokenSessionID)
		Equal(t, output+": news, the lead's draft and the blocker's file",
			[]bool{strings.Contains(output, "news"), strings.Contains(output, "draft"), strings.Contains(output, "one\n")}, []bool{true, i == 0, i > 0})
	}
}

func TestARunStuckAtItsOwnCapGivesWayToTheNextTime(t *testing.T) {
	t.Parallel()
	w := newOffice(t, Cast{}.Script)
	capped := mondays
	capped.RunBudgetUSD = "0.000001"
	w.Agent("clerk", scheduled(capped))
	w.goTo("2026-03-09 08:00")
	first := w.Sessions("clerk")[0]
	Equal(t, "stop", first.StopReason, api.StopBudgetPaused)
	w.goTo("2026-03-16 08:00")
	Equal(t, "starts", w.starts(), []string{"03-09 08:00", "03-16 08:00"})
	Equal(t, "the first", w.Session(first.ID).Status, api.StatusCancelled)

	Must(w.Client.PauseRun(w.Ctx, *w.schedules()[0].LastRunID))(t)
	w.goTo("2026-03-23 08:00")
	Equal(t, "after a person's pause", w.schedules()[0].LastOutcome, api.ScheduleSkipped)
}
