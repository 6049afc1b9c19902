package harness

import (
	"fmt"
	"strings"

	"github.com/cadre/cadre/internal/team"
	"github.com/cadre/cadre/internal/text"
)

const coordinatorGuide = `How to use your team:
- For an answer that you need now, start a thread: send_to_agent with wait: true. Send every independent brief in one reply, and call wait_for_agents in that same reply. Waiting is free; never poll.
- A member sees only your message and the files that you name, and gives one result. So write a brief that stands alone: the goal, the facts, and the form of the answer. Give an output_schema when you will compare or merge results.
- Pass documents on by name in files. Do not copy their text.
- To pass work outside the team, with nothing coming back, make a handoff: wait: false.
- Do not repeat work that you have handed out. If a result has failed, send it again or say so; never invent it.`

// systemPrompt adds to a coordinator's own prompt. Anyone else's stays as written.
func systemPrompt(own string, sender team.Sender) string {
	if !sender.Delegates() {
		return own
	}
	return strings.TrimLeft(own+"\n\n"+roster(sender)+"\n\n"+coordinatorGuide, "\n")
}

func roster(sender team.Sender) string {
	var out strings.Builder
	out.WriteString("You coordinate a team. Its members:")
	for _, seat := range sender.Team() {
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
