package tmux

import (
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/cli/progress"
)

// agent is a session under the lead.
type agent struct {
	api.RunSession
	// owners are those between it and the lead, nearest first.
	owners []api.RunSession
	lead   api.RunSession
}

// agentsOf returns the sessions under lead, owners first. The handoffs, crew and
// digests of a run count as agents of its first session.
func agentsOf(run api.Run, leadID string) (agents []agent) {
	var lead api.RunSession
	byID := map[string]agent{}
	for _, s := range run.Sessions {
		owner, nested := byID[s.ParentSessionID]
		a := agent{RunSession: s, lead: lead}
		switch {
		case s.ID == leadID:
			lead = s
			continue
		case nested:
			a.owners = append([]api.RunSession{owner.RunSession}, owner.owners...)
		case s.ParentSessionID == leadID, s.ParentSessionID == "" && leadID == run.SessionID:
		default:
			continue
		}
		byID[s.ID], agents = a, append(agents, a)
	}
	return agents
}

// windowFor returns the window in which a belongs, or else "" and the name of a new one.
func (p *Placer) windowFor(a agent) (window, name string) {
	exists := func(window string) bool {
		return slices.ContainsFunc(p.panes, func(found pane) bool { return found.window == window })
	}
	for _, owner := range a.owners {
		if seat := p.seats[owner.ID]; seat != nil && exists(seat.window) {
			return seat.window, ""
		}
	}
	caller, _ := p.find(p.caller)
	switch {
	case p.placement == Split:
		return caller.window, ""
	case p.placement == Tab && exists(p.tab):
		return p.tab, ""
	case p.placement == Tab:
		return "", progress.Name(a.lead)
	case len(a.owners) > 0:
		return "", progress.Name(a.owners[len(a.owners)-1])
	case p.seats[a.ID] != nil && exists(p.seats[a.ID].window): // its pane was closed, and its agents' were not
		return p.seats[a.ID].window, ""
	default:
		return "", progress.Name(a.RunSession)
	}
}

// roomIn returns the start of the command that makes a pane in window, or for ""
// in a new window with that name. It halves the largest pane that it can, and a
// person's own only if the window has none of Cadre's.
func (p *Placer) roomIn(window, name string) (command []string, fits bool) {
	if window == "" {
		caller, _ := p.find(p.caller)
		return []string{"new-window", "-t", caller.session + ":", "-n", title(name)}, true
	}
	candidates := slices.DeleteFunc(slices.Clone(p.panes), func(found pane) bool { return found.window != window })
	if slices.ContainsFunc(candidates, p.owns) {
		candidates = slices.DeleteFunc(candidates, func(found pane) bool { return !p.owns(found) })
	}
	slices.SortStableFunc(candidates, func(a, b pane) int { return b.width*b.height - a.width*a.height })
	for _, largest := range candidates {
		beside, below := largest.width > 2*leastWidth, largest.height > 2*leastHeight
		// Text reads best in a pane that is about three times as many cells wide as high.
		if beside && (!below || largest.width > 3*largest.height) {
			return []string{"split-window", "-h", "-t", largest.id}, true
		} else if below {
			return []string{"split-window", "-v", "-t", largest.id}, true
		}
	}
	return nil, false
}

func (p *Placer) owns(found pane) bool {
	for _, seat := range p.seats {
		if seat.id == found.id {
			return true
		}
	}
	return found.id == p.caller
}
