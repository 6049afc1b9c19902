package runs

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/report"
)

// DiffCommand returns `cadre diff`.
func DiffCommand(env *command.Env) *cobra.Command {
	var step int
	var stat bool
	cmd := &cobra.Command{
		Use: "diff [RUN]", Short: "Show what a run changed in its folder, and by which agent", Args: cobra.MaximumNArgs(1),
		Long: "Show what a run changed in its folder, and by which agent. By default the run is the last one in the current folder.\n" +
			"Your own edits between its steps are left out.",
		Example: "  cadre diff\n  cadre diff --step 3\n  cadre diff run_01K7… --human > run.patch",
		RunE: env.Connected(func(ctx context.Context, c *client.Client, args []string) error {
			runID, err := namedOrLatestRun(ctx, args, c.LatestRunOrCopy)
			if err != nil {
				return err
			}
			changes, err := c.Changes(ctx, runID, client.ChangeFilter{Step: step, Patches: !stat})
			if err != nil {
				return command.BlameFlag(err, map[string]string{"step": "--step"})
			}
			env.Answer(changes, func() { report.Diff(env.Out, changes) })
			if changes.CopyOf != "" && len(changes.Files) > 0 && !stat {
				env.Notef("This is in a scratch copy. To bring it over, undo the first run, and pipe this diff to:")
				env.Suggest(display.Command("git", "-C", changes.CopyOf, "--work-tree=.", "apply")) // without those, git skips files in silence when in a subfolder
			}
			if changes.PatchesCut {
				env.Warnf("the diff is too long to show whole; --step shows one step")
			}
			return nil
		}),
	}
	cmd.Flags().IntVar(&step, "step", 0, "show only the step with this `number`")
	cmd.Flags().BoolVar(&stat, "stat", false, "list the steps and the files, without their lines")
	return cmd
}

func namedOrLatestRun(ctx context.Context, args []string, latest func(context.Context, string) (api.Run, error)) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	run, err := latest(ctx, dir)
	return run.ID, err
}
