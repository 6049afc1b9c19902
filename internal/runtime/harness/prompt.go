package harness

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/rules/agent"
	"github.com/cadre/cadre/internal/rules/team"
	"github.com/cadre/cadre/internal/runtime/tool"
	"github.com/cadre/cadre/internal/store"
)

// awaitsCards reports whether a session should wait for its cards, as a batch's item must since no digest answers for it.
func awaitsCards(s *store.Session, tools tool.Set) bool {
	return s.Options.BatchID != "" && s.BoardID != "" && tools.Has(agent.ToolWaitForAgents)
}

// systemPrompt adds to an agent's own prompt only its skills, its worktree and,
// for a coordinator or an owner, its team.
func systemPrompt(own string, tools tool.Set, s *store.Session) string {
	sender, seated, parts := tools.Sender, s.BoardID != "", []string{own}
	keepsBoard := sender.Coordinator && seated
	if sender.Delegates() || keepsBoard {
		parts = append(parts, roster(sender, seated))
	}
	if sender.Delegates() {
		parts = append(parts, say("team"))
	}
	if keepsBoard {
		parts = append(parts, say("board", "item", awaitsCards(s, tools)))
	}
	if tools.Supervises {
		parts = append(parts, listSeats("You can start agents of these definitions:", tools.Delegates), say("agents"))
	}
	if s.Options.Branch != "" && tools.Repository == "" {
		parts = append(parts, say("worktree"))
	}
	if tools.Repository != "" && s.MachineID != "" {
		parts = append(parts, say("checkout", "repository", tools.Repository, "branch", s.Options.Branch))
	}
	if len(tools.Skills) > 0 {
		lines := []string{say("skills")}
		for _, skill := range tools.Skills {
			lines = append(lines, "- "+skill.Slug+": "+skill.Description)
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	if own == "" {
		parts = parts[1:]
	}
	return strings.Join(parts, "\n\n")
}

// roster lists the members that a coordinator can reach. Cards reach them all.
func roster(sender team.Sender, seated bool) string {
	seats := sender.Team()
	if seated {
		seats = sender.Roster
	}
	return listSeats("You coordinate a team. Its members:", seats)
}

func listSeats(heading string, seats []team.Seat) string {
	var out strings.Builder
	out.WriteString(heading)
	for _, seat := range seats {
		description := text.Line(seat.Description, 500)
		if seat.Name == team.Self {
			description = "a fresh copy of you, which cannot delegate"
		}
		fmt.Fprintf(&out, "\n- %s", seat.Name)
		if description != "" {
			fmt.Fprintf(&out, ": %s", description)
		}
	}
	return out.String()
}
