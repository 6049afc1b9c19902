package tool

import (
	"github.com/cadre/cadre/internal/agent"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/refusal"
	"github.com/cadre/cadre/internal/session"
	"github.com/cadre/cadre/internal/skill"
	"github.com/cadre/cadre/internal/spelling"
)

const unknownSkill refusal.Code = "unknown_skill"

var skillDefinition = model.Tool{
	Name:        agent.ToolReadSkill,
	Description: "Load the instructions of one of your skills.",
	Parameters:  parameters(property{"name", true, map[string]any{"type": "string"}}),
}

func readSkill(in invocation) (any, error) {
	var args struct{ Name string }
	if err := in.decode(&args); err != nil {
		return nil, err
	}
	var slugs []string
	for _, pinned := range in.set.Skills {
		if pinned.Slug == args.Name {
			body, err := skill.Body(in.tree.Tx.Reader, pinned)
			return session.Output{Value: body, Whole: true}, err // instructions with a hole are worse than none
		}
		slugs = append(slugs, pinned.Slug)
	}
	return nil, refusal.New(unknownSkill, "You have no such skill; %s", spelling.Hint(args.Name, slugs))
}
