package client_test

import (
	"slices"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
)

func TestCardFiltersSelectAndOrder(t *testing.T) {
	t.Parallel()
	c, ctx := connect(t, sound), t.Context()
	owner := spec("owner")
	owner.Multiagent = api.Multiagent{Type: api.MultiagentCoordinator, Agents: []api.RosterEntry{{Type: api.EntrySelf}}, Board: true}
	must(c.CreateAgent(ctx, owner))(t)
	board := must(c.CreateBoard(ctx, api.BoardCreate{AgentID: "owner"}))(t)
	first := must(c.CreateCard(ctx, board.ID, api.CardCreate{Title: "first"}))(t)
	must(c.CreateCard(ctx, "owner", api.CardCreate{Title: "second", Assignee: "owner", BlockedBy: []string{first.ID}}))(t)

	for filter, want := range map[client.CardFilter][]string{
		{}:                     {"first", "second"},
		{NewestFirst: true}:    {"second", "first"},
		{Status: api.CardTodo}: {"first"},
		{Assignee: "owner"}:    {"second"},
	} {
		var got []string
		for _, card := range collect(t, c.Cards("owner", filter)) {
			got = append(got, card.Title)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%+v lists %q, want %q", filter, got, want)
		}
	}
}
