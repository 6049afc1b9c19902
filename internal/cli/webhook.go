package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/display"
)

const eventUsage = "an `event`: run.finished, person.needed, budget.hit, card.done, card.blocked, schedule.missed or tool.requested (repeatable"

func (p *program) webhookCommand() *cobra.Command {
	return group("webhook", "Be told when a run finishes or needs a person",
		p.webhookCreateCommand(), p.webhookListCommand(), p.webhookTestCommand(), p.webhookDeliveriesCommand(), p.webhookRetryCommand(),
		p.webhookUpdateCommand(), p.webhookSwitchCommand("enable", "Turn a webhook on again", true),
		p.webhookSwitchCommand("disable", "Turn a webhook off, and keep it", false), p.webhookRotateCommand(), p.webhookDeleteCommand())
}

func (p *program) webhookCreateCommand() *cobra.Command {
	var (
		create   api.WebhookCreate
		events   []string
		variable string
	)
	cmd := &cobra.Command{
		Use:     "create URL|--from-env VARIABLE",
		Aliases: []string{"add"},
		Short:   "Add a webhook and print its signing secret, this once",
		Example: "  cadre webhook create https://ci.example.com/cadre --event run.finished\n" +
			"  cadre webhook create --from-env SLACK_WEBHOOK_URL --format slack",
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.Flags().Changed("from-env") == (len(args) > 0) || len(args) > 1 { // takes would quote the URL
				return usagef("give one URL, or --from-env VARIABLE for a URL that is a secret")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				create.URL = args[0]
			} else if create.URL, err = p.secretFromEnv(variable); err != nil {
				return err
			}
			c, err := p.connect(cmd.Context())
			if err != nil {
				return err
			}
			create.Events = eventTypes(events)
			hook, err := c.CreateWebhook(cmd.Context(), create)
			return p.printWebhook(hook, err)
		},
	}
	cmd.Flags().StringSliceVar(&events, "event", nil, eventUsage+"; default: all but tool.requested)")
	choiceVar(cmd, &create.Format, "format", "the form of its requests", string(api.WebhookJSON), string(api.WebhookSlack))
	cmd.Flags().StringVar(&create.Description, "description", "", "the `text` that says what it is for")
	cmd.Flags().StringVar(&variable, "from-env", "", "take the URL from this environment `variable`")
	return cmd
}

func eventTypes(names []string) (events []api.WebhookEventType) {
	for _, name := range names {
		events = append(events, api.WebhookEventType(strings.TrimSpace(name)))
	}
	return events
}

func describeEvents(hook api.Webhook) string {
	var names []string
	for _, event := range hook.Events {
		names = append(names, string(event))
	}
	return strings.Join(names, ", ")
}

func describeState(hook api.Webhook) string {
	if hook.Enabled {
		return "on"
	}
	return "off"
}

// printWebhook answers a command that has made or changed a webhook.
func (p *program) printWebhook(hook api.Webhook, err error) error {
	if err != nil {
		return blameFlag(err, map[string]string{"url": "URL", "events": "--event", "description": "--description"})
	}
	p.answer(hook, func() {
		p.out.Fields("Id", hook.ID, "Sends to", hook.Origin, "Description", hook.Description, "Format", string(hook.Format),
			"Events", describeEvents(hook), "State", describeState(hook), "Secret", hook.Secret)
		if hook.Secret != "" {
			p.notef("Keep the secret now: it cannot be shown again. To try the webhook:")
			p.suggest(p.commandLine("webhook", "test", hook.ID))
		}
	})
	return nil
}

func (p *program) webhookListCommand() *cobra.Command {
	var flags listFlags
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List webhooks, without their paths and secrets",
		Args:  takes(),
		RunE: p.connected(func(ctx context.Context, c *client.Client, _ []string) error {
			return listing[api.Webhook]{
				none: "There is no webhook. `cadre webhook create URL` adds one.",
				columns: []display.Column{
					{Title: "ID"}, {Title: "SENDS TO", Shrinks: true}, {Title: "FORMAT"}, {Title: "STATE"}, {Title: "EVENTS", Shrinks: true}, {Title: "DESCRIPTION", Shrinks: true},
				},
				row: func(hook api.Webhook) []string {
					return []string{hook.ID, hook.Origin, string(hook.Format), describeState(hook), describeEvents(hook), hook.Description}
				},
			}.print(ctx, p, c.Webhooks(), flags)
		}),
	}
	flags.register(cmd, 0)
	return cmd
}

func (p *program) webhookUpdateCommand() *cobra.Command {
	var (
		events      []string
		description string
	)
	cmd := &cobra.Command{Use: "update WEBHOOK", Short: "Change a webhook's events or description", Args: takes("WEBHOOK")}
	cmd.RunE = p.connected(func(ctx context.Context, c *client.Client, args []string) error {
		update := api.WebhookUpdate{Events: eventTypes(events)}
		if cmd.Flags().Changed("description") {
			update.Description = &description
		} else if len(events) == 0 {
			return usagef("there is nothing to change: give --event or --description")
		}
		return p.printWebhook(c.UpdateWebhook(ctx, args[0], update))
	})
	cmd.Flags().StringSliceVar(&events, "event", nil, eventUsage+"; replaces its events)")
	cmd.Flags().StringVar(&description, "description", "", "the `text` that says what it is for")
	return cmd
}

func (p *program) webhookSwitchCommand(name, short string, enabled bool) *cobra.Command {
	return &cobra.Command{
		Use:   name + " WEBHOOK",
		Short: short,
		Args:  takes("WEBHOOK"),
		RunE: p.connected(func(ctx context.Context, c *client.Client, args []string) error {
			return p.printWebhook(c.UpdateWebhook(ctx, args[0], api.WebhookUpdate{Enabled: &enabled}))
		}),
	}
}

func (p *program) webhookRotateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rotate WEBHOOK",
		Short: "Print a new signing secret; the old one also signs for 24 hours",
		Args:  takes("WEBHOOK"),
		RunE: p.connected(func(ctx context.Context, c *client.Client, args []string) error {
			return p.printWebhook(c.RotateWebhookSecret(ctx, args[0]))
		}),
	}
}

func (p *program) webhookDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "delete WEBHOOK",
		Short: "Delete a webhook, with what it has yet to deliver",
		Args:  takes("WEBHOOK"),
		RunE: p.connected(func(ctx context.Context, c *client.Client, args []string) error {
			deleted, err := c.DeleteWebhook(ctx, args[0])
			if err != nil {
				return err
			}
			p.answer(deleted, func() { p.out.Linef(display.Plain, "Deleted %s.", deleted.ID) })
			return nil
		}),
	}
}
