package progress

import (
	"cmp"

	"github.com/cadre/cadre/api"
)

// Name is what a session is called: its label, or else its agent's name.
func Name(s api.RunSession) string { return cmp.Or(s.Label, s.AgentName) }

// Closed reports whether s is a supervised agent whose work was called off.
func Closed(s api.RunSession) bool { return s.Label != "" && s.Status == api.StatusCancelled }

// Node is a session, with the lines that join it to its owner.
type Node struct {
	api.RunSession
	branch string
}

// Nest puts each session under its owner. One whose owner is missing stands at the top.
func Nest(sessions []api.RunSession) []Node {
	present := map[string]bool{}
	for _, s := range sessions {
		present[s.ID] = true
	}
	var tops []api.RunSession
	owned := map[string][]api.RunSession{}
	for _, s := range sessions {
		if owner := s.ParentSessionID; owner != "" && present[owner] {
			owned[owner] = append(owned[owner], s)
		} else {
			tops = append(tops, s)
		}
	}
	var nodes []Node
	var add func(s api.RunSession, branch, indent string)
	add = func(s api.RunSession, branch, indent string) {
		nodes = append(nodes, Node{s, branch})
		for i, child := range owned[s.ID] {
			if i < len(owned[s.ID])-1 {
				add(child, indent+"├ ", indent+"│ ")
			} else {
				add(child, indent+"└ ", indent+"  ")
			}
		}
	}
	for _, s := range tops {
		add(s, "", "")
	}
	return nodes
}
