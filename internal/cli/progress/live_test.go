package progress

import (
	"fmt"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/cli/display"
)

// wideRun has 64 members, all done but the last two.
func wideRun() api.Run {
	run := api.Run{Sessions: []api.RunSession{{ID: "lead", AgentName: "lead", Status: api.StatusIdle, StopReason: api.StopAwaitingDelegation}}}
	for i := range 64 {
		run.Sessions = append(run.Sessions, api.RunSession{
			AgentName: "reader", ParentSessionID: "lead", Title: fmt.Sprintf("doc-%d \x1b[2J契約書\n%s", i, strings.Repeat("x", 80)),
			Status: api.StatusIdle, StopReason: api.StopEndTurn,
		})
	}
	run.Sessions[63].StopReason = api.StopError
	run.Sessions[64].Status, run.Sessions[64].StopReason = api.StatusRunning, ""
	return run
}

func plainScreen() *display.Screen { return display.NewScreen(nil, func(string) string { return "" }) }

func TestFrameFitsTheTerminal(t *testing.T) {
	for _, size := range [][2]int{{200, 100}, {80, 24}, {40, 10}, {10, 5}} {
		width, height := size[0], size[1]
		lines := frame(plainScreen(), wideRun(), 0, width, height)
		if len(lines) >= height {
			t.Errorf("%d×%d: the frame has %d lines", width, height, len(lines))
		}
		for _, line := range lines {
			if ansi.StringWidth(line) >= width || strings.ContainsAny(line, "\x1b\n") {
				t.Errorf("%d×%d: %q does not fit on one clean line", width, height, line)
			}
		}
	}
}

func TestShortFrameKeepsWhatIsWorthWatching(t *testing.T) {
	shown := strings.Join(frame(plainScreen(), wideRun(), 0, 80, 8), "\n")
	for _, want := range []string{"lead", "doc-62", "failed", "doc-63", "working", "and 61 more", "62 of 65 done"} {
		if !strings.Contains(shown, want) {
			t.Errorf("the frame lacks %q:\n%s", want, shown)
		}
	}
}

func TestFrameSaysWhatEachSessionWaitsOn(t *testing.T) {
	run := api.Run{Sessions: []api.RunSession{
		{AgentName: "tester", Status: api.StatusRunning, Tool: "bash"},
		{AgentName: "builder", Status: api.StatusIdle, StopReason: api.StopAwaitingApproval},
	}}
	lines := frame(plainScreen(), run, 0, 80, 24)
	if !strings.Contains(lines[0], "running bash") || !strings.Contains(lines[1], "waiting for approval") {
		t.Errorf("the frame is:\n%s", strings.Join(lines, "\n"))
	}
}

func TestFrameNestsAgentsUnderTheirOwners(t *testing.T) {
	agent := func(label, owner string) api.RunSession {
		return api.RunSession{ID: label, AgentName: "any", Label: label, ParentSessionID: owner, Status: api.StatusQueued}
	}
	run := api.Run{Sessions: []api.RunSession{
		{ID: "lead", AgentName: "lead"}, agent("api", "lead"), agent("docs", "lead"), agent("scout", "api"), agent("web", "docs"),
	}}
	lines := frame(plainScreen(), run, 0, 80, 24)
	for i, want := range []string{"  lead", "·  ├ api", "·  │ └ scout", "·  └ docs", "·    └ web"} {
		if !strings.Contains(lines[i], want) {
			t.Errorf("line %d is %q, want %q in it", i, lines[i], want)
		}
	}
}
