// Package runs has the commands run, rerun, eval, batch, diff and undo.
package runs

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/agents"
	"github.com/cadre/cadre/internal/cli/ask"
	"github.com/cadre/cadre/internal/cli/attach"
	"github.com/cadre/cadre/internal/cli/chat"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/launch"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/config/definition"
	"github.com/cadre/cadre/internal/config/project"
	"github.com/cadre/cadre/internal/config/trust"
)

type runFlags struct {
	team, files          []string
	agent, model, schema string
	resume               string
	cap                  command.Dollars
	each                 eachFlags
	access               launch.AccessFlags
	outcome              command.OutcomeFlags
	recorder             recorderFlags
	noWorkspace, again   bool
}

// forLead reports whether the task goes to the lead of the current project.
func (f runFlags) forLead() bool { return f.agent == "" && len(f.team) == 0 }

// Command returns `cadre run`.
func Command(env *command.Env) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   `run [-f TEAM] [--agent AGENT] [--file PATH]... ["TASK"]`,
		Short: "Give a task to this repository's lead or to a team, and follow it to the answer",
		Long: "Give a task to this repository's lead or to a team, and follow it to the answer. A TASK of - is read from standard input.\n\n" +
			"With neither -f nor --agent, a lead supervises the bundled agents and those that .cadre/agents defines.\n" +
			"With no TASK either, it is a conversation: you can type to the lead while its agents work.\n\n" +
			"With --each, the agent does the task once for each item, and --out gets a row for each. The same command with --resume\n" +
			"does only the items that are missing, changed or failed.\n\n" +
			"Every run has a cap. Ctrl-C pauses the run, which stops its spending.\n" +
			"Agents that have a machine work in the current folder. On a terminal, you are asked about each call that needs approval.\n" +
			"The exit code says how it stopped: 0 finished, 4 awaiting approval, 5 at a cap, 6 interrupted, 7 failed, 11 awaiting an answer, 13 outcome unmet.",
		Example: "  cadre run \"Fix the failing test.\"\n" +
			"  cadre run --continue \"Now add a test for it.\"\n" +
			"  cadre run --check 'go test ./...' --protect '*_test.go' --escalate anthropic/claude-sonnet-5 \"Fix the failing test.\"\n" +
			"  cadre run -f team/ --budget-usd 2 --file 'contracts/**/*.txt' \"Which of these renew by themselves?\"\n" +
			"  cadre run --agent fixer --allow 'bash(go test *)' --allow-network go \"Make the tests pass.\"\n" +
			"  cadre run --each 'contracts/*.pdf' --agent reviewer --output-schema terms.json --out terms.xlsx --budget-usd 20 \"Review it.\"\n" +
			"  cadre run --resume run_01K7… --budget-usd 5",
		RunE: func(cmd *cobra.Command, args []string) error { return chooseRun(env, cmd, flags, args) },
	}
	set := cmd.Flags()
	set.SortFlags = false
	set.StringArrayVarP(&flags.team, "team", "f", nil, "apply the agent file or folder at this `path` first (repeatable)")
	set.StringVar(&flags.agent, "agent", "", "the `agent` that gets the task (default: the one coordinator, or the one agent, in -f; without -f, the lead)")
	set.StringVar(&flags.model, "model", "", "run that agent on the model with this `id`; its members keep their own (for the lead, default: CADRE_MODEL)")
	set.Var(&flags.cap, "budget-usd", "the run's cap (default: the agent's cap for a task; $5 for the lead, and with --each)")
	set.StringArrayVar(&flags.files, "file", nil, "attach the documents at this `path`, folder or glob (repeatable)")
	set.StringVar(&flags.schema, "output-schema", "", "require an answer that fits the JSON Schema in this `file`")
	flags.access.Register(set)
	flags.outcome.Register(set)
	set.BoolVar(&flags.noWorkspace, "no-workspace", false, "give agents an empty workspace instead of the current folder")
	flags.each.register(set)
	flags.recorder.register(set)
	set.StringVar(&flags.resume, "resume", "", "continue the run with this `id`, or that of one of its sessions, with TASK as a follow-up; with --each, the last run of the same command")
	set.BoolVarP(&flags.again, "continue", "c", false, "continue the last run in this folder, with TASK as a follow-up")
	set.Lookup("resume").NoOptDefVal = resumeLast
	command.Exclude(set, "workspace", "no-workspace")
	return cmd
}

func runTask(env *command.Env, cmd *cobra.Command, flags runFlags, args []string) error {
	plan, err := planRun(env, flags, args)
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	if flags.forLead() {
		if err := offerServers(ctx, env); err != nil {
			return err
		}
	}
	c, err := flags.recorder.connect(ctx, env)
	if err != nil {
		return err
	}
	if plan.Create.Recorder, plan.Create.Sources = flags.recorder.request, sourcesOf(flags, plan.Documents); flags.forLead() {
		return runLead(ctx, c, env, flags, plan)
	}
	if flags.access.Workspace == "" {
		if err := plan.PreferRepository(ctx, c, env.Terminal); err != nil {
			return err
		}
	}
	session, err := launch.Start(ctx, c, env, plan)
	if err != nil {
		return err
	}
	env.Notef("Started %s. Ctrl-C pauses it.", session.RunID)
	return flags.recorder.after(ctx, c, env, session.RunID, plan.Follower(c, env.Terminal).Report(ctx, session.RunID))
}

func planRun(env *command.Env, flags runFlags, args []string) (plan launch.Plan, err error) {
	if len(args) > 1 {
		return plan, command.Usagef("there are %d arguments, and run takes one: put quotes around the task, and around a glob after --file or --each", len(args))
	}
	plan.Create = api.SessionCreate{AgentID: flags.agent, RunBudgetMicroUSD: flags.cap.Micro, Overrides: api.Overrides{Model: flags.model}}
	if len(args) > 0 || !flags.forLead() {
		if plan.Create.Message, err = env.ReadMessage("TASK", strings.Join(args, "")); err != nil {
			return plan, err
		}
	}
	if len(flags.team) > 0 {
		if plan.Definitions, err = agents.LoadDefinitions(env, flags.team...); err != nil {
			return plan, err
		}
	}
	if flags.agent == "" && !flags.forLead() {
		if plan.Create.AgentID, err = leadOf(plan.Definitions); err != nil {
			return plan, err
		}
	}
	if plan.Create.OutputSchema, err = command.LoadSchema(flags.schema); err != nil {
		return plan, err
	}
	if plan.Create.OutputSchema != nil {
		plan.Create.StructuredOutputRequired = new(true)
	}
	if plan.Create.Outcome, err = flags.outcome.Read(); err != nil {
		return plan, err
	}
	if err := launch.Grant(env, &plan.Create, flags.access); err != nil {
		return plan, err
	}
	if plan.Create.Workspace == "" && !flags.noWorkspace && env.BaseURL() == "" {
		plan.Create.Workspace, plan.WhyUnmounted = launch.DefaultWorkspace(env)
	}
	plan.Documents, err = attach.Collect(flags.files, env.Warnf)
	return plan, err
}

// leadOf names the only coordinator among definitions, or else their only agent.
func leadOf(definitions []definition.Definition) (string, error) {
	var all, coordinators []string
	for _, d := range definitions {
		all = append(all, d.Spec.Name)
		if d.Spec.Multiagent.Type != "" {
			coordinators = append(coordinators, d.Spec.Name)
		}
	}
	candidates := all
	if len(coordinators) > 0 {
		candidates = coordinators
	}
	switch len(candidates) {
	case 0:
		return "", command.Usagef("-f defines no agent; `cadre init` writes a starter team")
	case 1:
		return candidates[0], nil
	default:
		return "", command.Usagef("say who gets the task, with --agent and one of %s", strings.Join(candidates, ", "))
	}
}

// runLead gives plan to the lead of the current project. A plan with no message
// starts a conversation.
func runLead(ctx context.Context, c *client.Client, env *command.Env, flags runFlags, plan launch.Plan) error {
	model, err := launch.LeadModel(ctx, c, env, flags.model)
	if err != nil {
		return err
	}
	proj, err := launch.LoadProject(ctx, c, env, project.Options{Dir: cmp.Or(flags.access.Workspace, "."), UserDir: config.UserDir(env.Getenv), Model: model})
	if err != nil {
		return err
	}
	if flags.access.Workspace == "" && !flags.noWorkspace && launch.WhyNotMount(env, proj.Root) == "" {
		plan.Create.Workspace = proj.Root
	}
	if plan, err = launch.PlanLead(ctx, c, env.Terminal, proj, plan); err != nil {
		return err
	}
	if plan.Create.Sources.Project = proj.Root; plan.Create.Message == "" {
		plan.Create.Metadata = map[string]any{conversationKey: true}
		return chat.Start(ctx, c, env, plan)
	}
	session, err := launch.CreateSession(ctx, c, env, plan.Create, plan.Documents)
	if err != nil {
		return err
	}
	env.Notef("Started %s. Ctrl-C pauses it.", session.RunID)
	follower := plan.Follower(c, env.Terminal)
	return flags.recorder.after(ctx, c, env, session.RunID, follower.ReportLead(ctx, follower.JoinLead(session)))
}

// offerServers asks a person at the terminal about the project's MCP servers,
// once for each content. It must come before the configuration is read.
func offerServers(ctx context.Context, env *command.Env) error {
	if env.BaseURL() != "" || ask.NewTerminal(env.In, env.Notes) == nil {
		return nil
	}
	for _, servers := range trust.FindServers(".", env.Getenv) {
		if servers.NeedsTrust() && servers.Status != trust.Declined {
			if err := env.Review(ctx, &servers.ProjectFile); err != nil {
				return err
			}
		}
	}
	return nil
}
