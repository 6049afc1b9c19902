package harness

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/internal/team"
	"github.com/cadre/cadre/internal/text"
	"github.com/cadre/cadre/internal/tool"
)

const coordinatorGuide = `How to use your team:
- For an answer that you need now, start a thread: send_to_agent with wait: true. Send every independent brief in one reply, and call wait_for_agents in that same reply. Waiting is free; never poll.
- A member sees only your message and the files that you name, and gives one result. So write a brief that stands alone: the goal, the facts, and the form of the answer. Give an output_schema when you will compare or merge results.
- Pass documents on by name in files. Do not copy their text.
- To pass work outside the team, with nothing coming back, make a handoff: wait: false.
- Do not repeat work that you have handed out. If a result has failed, send it again or say so; never invent it.`

const boardGuide = `How to use your board:
- For work that has an owner and a state, or that must pass from one member to the next, create a card with board_write. Assigning it starts that member on its own budget.
- A member sees only its card, and the notes of the cards in its blocked_by. So write a body that stands alone, and chain cards with blocked_by.
- When the cards are out, end your turn. A digest will tell you what is done or blocked; never poll.
- Never work on or move a teammate's card. You may comment on it, reassign it and unblock it.`

// systemPrompt adds to an agent's own prompt only its skills and, for a
// coordinator, its team.
func systemPrompt(own string, tools tool.Set, seated bool) string {
	sender, parts := tools.Sender, []string{own}
	keepsBoard := sender.Coordinator && seated
	if sender.Delegates() || keepsBoard {
		parts = append(parts, roster(sender, seated))
	}
	if sender.Delegates() {
		parts = append(parts, coordinatorGuide)
	}
	if keepsBoard {
		parts = append(parts, boardGuide)
	}
	if len(tools.Skills) > 0 {
		skills := "You have skills. When one fits the task, load it with read_skill before you begin:"
		for _, skill := range tools.Skills {
			skills += "\n- " + skill.Slug + ": " + skill.Description
		}
		parts = append(parts, skills)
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
	var out strings.Builder
	out.WriteString("You coordinate a team. Its members:")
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
