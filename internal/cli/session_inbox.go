package cli

import (
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/ask"
	"github.com/cadre/cadre/internal/cli/display"
)

func (p *program) sessionInboxCommand() *cobra.Command {
	return withSessionFlag(&cobra.Command{
		Use:   "inbox [SESSION]",
		Short: "List the calls that wait for a person, or for a custom tool's result",
		Long:  "List the calls that wait for a person or for a custom tool's result, in all sessions or under one.\nOn a terminal, offer to answer them.",
		Args:  takesUpTo(1),
		RunE: p.connected(func(ctx context.Context, c *client.Client, args []string) error {
			held, err := inbox(ctx, c, args)
			if err != nil {
				return err
			}
			if !p.human() {
				p.out.JSON(api.Page[api.PendingAction]{Data: append([]api.PendingAction{}, held...)})
				return nil
			}
			if len(held) == 0 {
				p.out.Line(display.Plain, "Nothing waits for a person.")
				return nil
			}
			p.describeHeld(p.out, held)
			if err := p.offerToAnswer(ctx, c, args); !errors.Is(err, io.EOF) {
				return err
			}
			return nil
		}),
	})
}

// inbox returns what waits under the session in args, or with none everywhere.
func inbox(ctx context.Context, c *client.Client, args []string) ([]api.PendingAction, error) {
	if len(args) == 0 {
		return collect(ctx, c.Inbox())
	}
	session, err := c.Session(ctx, args[0])
	return session.PendingActions, err
}

// offerToAnswer goes through the inbox with the person at the terminal, if there
// is one. It looks again after each answer, which may have settled other calls.
func (p *program) offerToAnswer(ctx context.Context, c *client.Client, args []string) error {
	terminal := ask.NewTerminal(p.stdin, p.notes)
	if terminal == nil || !p.out.Terminal() {
		return nil
	}
	p.notes.Raw("\n")
	if agreed, err := terminal.Agree(ctx, "Answer now?"); !agreed {
		return err
	}
	for {
		held, err := inbox(ctx, c, args)
		if err != nil || len(held) == 0 {
			return err
		}
		if err := p.attend(ctx, c, terminal, ask.First(held)); err != nil {
			return err
		}
	}
}
