package sessions

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/attach"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/follow"
	"github.com/cadre/cadre/internal/cli/launch"
	"github.com/cadre/cadre/internal/cli/report"
)

// sessionFlags describe a new session.
type sessionFlags struct {
	create         api.SessionCreate // the fields that a flag gives as they are
	cap, runCap    command.Dollars
	system, schema string
	required       bool
	files          []string
	metadata       map[string]string
	access         launch.AccessFlags
	outcome        command.OutcomeFlags
}

func (f *sessionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.create.AgentID, "agent", "", "the `agent` to run, by name or id")
	flags.StringVarP(&f.create.Message, "message", "m", "", "the `text` of the task, or - to read it from standard input")
	flags.IntVar(&f.create.AgentVersion, "agent-version", 0, "run version `N` instead of the current one")
	flags.Var(&f.cap, "budget-usd", "the cap of the session with its threads (default: the agent's cap for a task)")
	flags.Var(&f.runCap, "run-budget-usd", "a cap on all that it causes, handoffs included")
	flags.StringArrayVar(&f.files, "file", nil, "attach the documents at this `path`, folder or glob (repeatable)")
	flags.StringVar(&f.schema, "output-schema", "", "a `file` with the JSON Schema of the answer")
	flags.BoolVar(&f.required, "structured-output-required", false, "fail if it gives no typed answer")
	flags.StringVar(&f.create.Overrides.Model, "model", "", "use the model with this `id` instead of the agent's")
	flags.StringVar(&f.system, "system", "", "use this system `prompt` instead of the agent's")
	f.access.Register(flags)
	f.outcome.Register(flags)
	command.WindowVar(cmd, &f.create.Window)
	flags.StringToStringVar(&f.metadata, "metadata", nil, "`key=value` pairs to keep with it (repeatable)")
}

// startCommand returns a command that starts a session, and follows it if wait is set.
func startCommand(env *command.Env, verb, short string, wait bool) *cobra.Command {
	var flags sessionFlags
	cmd := &cobra.Command{
		Use:   verb + " --agent AGENT --message TEXT",
		Short: short,
		Args:  command.Takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := command.Require(cmd, "agent")
			if err != nil {
				return err
			}
			create := flags.create
			create.BudgetMicroUSD, create.RunBudgetMicroUSD = flags.cap.Micro, flags.runCap.Micro
			create.Overrides.System = command.IfGiven(cmd, "system", flags.system)
			create.StructuredOutputRequired = command.IfGiven(cmd, "structured-output-required", flags.required)
			create.Metadata = command.AsMetadata(flags.metadata)
			if create.Message, err = env.ReadMessage("--message", create.Message); err != nil {
				return err
			}
			if create.OutputSchema, err = command.LoadSchema(flags.schema); err != nil {
				return err
			}
			if create.Outcome, err = flags.outcome.Read(); err != nil {
				return err
			}
			if err := launch.Grant(env, &create, flags.access); err != nil {
				return err
			}
			documents, err := attach.Collect(flags.files, env.Warnf)
			if err != nil {
				return err
			}
			c, err := env.Connect(cmd.Context())
			if err != nil {
				return err
			}
			session, err := launch.CreateSession(cmd.Context(), c, env, create, documents)
			if err != nil {
				return err
			}
			if wait {
				return reportSession(cmd.Context(), c, env.Terminal, session, follow.Mount{Workspace: create.Workspace})
			}
			printSession(env.Terminal, session)
			return nil
		},
	}
	flags.register(cmd)
	return cmd
}

// reportSession follows a session to its end, and prints it.
func reportSession(ctx context.Context, c *client.Client, t *command.Terminal, session api.Session, mount follow.Mount) error {
	t.Notef("Following %s. Ctrl-C pauses it.", session.ID)
	followed, err := follow.New(c, t, mount).Run(ctx, session.RunID, follow.UntilFinished(session.ID))
	if err != nil {
		return err
	}
	result := followed.Session
	if result.ID != session.ID {
		lasting, release := command.Outlast(ctx)
		defer release()
		if session, err = c.Session(lasting, session.ID); err != nil {
			return err
		}
		result = report.SessionOf(session)
	}
	t.Answer(result, func() {
		t.Out.Line(display.Plain, "")
		describeSession(t, result.Session)
	})
	if result.StopReason == api.StopEndTurn && followed.Run.Status != api.RunPaused {
		follow.WarnOfShortfalls(t, followed.Run)
		return nil
	}
	return follow.Conclude(ctx, c, t, followed.Run)
}
