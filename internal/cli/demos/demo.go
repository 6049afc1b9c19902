// Package demos has the command demo.
package demos

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/app/demo"
	"github.com/cadre/cadre/internal/cli/attach"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
)

const demoTerms = "Everything is real but the model: a script stands in for it, unless you name one with\n" +
	"--model. Nothing is kept, unless you name a folder with --data."

// Command returns `cadre demo`.
func Command(env *command.Env) *cobra.Command {
	var (
		flags demoFlags
		files []string
		ui    bool
	)
	cmd := command.Group("demo", "Watch a team review eight contracts, with no key and no network", boardCommand(env), superviseCommand(env))
	cmd.Long = "Watch a coordinator hand eight contracts to isolated reviewers and merge their typed results.\n\n" + demoTerms
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		show, err := reviewDemo(env, files)
		if err != nil {
			return err
		}
		if ui {
			show.inConsole, show.script = true, demo.TourScript
		}
		return runDemo(cmd.Context(), env, flags, show)
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&ui, "ui", false, "watch in the web console, until Ctrl-C")
	cmd.Flags().StringArrayVar(&files, "file", nil, "review the documents at this `path`, folder or glob instead (repeatable)")
	return cmd
}

// reviewDemo has the documents that patterns name reviewed, or else the contracts.
func reviewDemo(env *command.Env, patterns []string) (show demoShow, err error) {
	show = demoShow{
		command: "cadre demo", script: demo.ReviewScript, lead: demo.Lead, task: demo.Task,
		team: func(model api.Model, taskCap int64) ([]api.AgentSpec, error) { return demo.Team(model, taskCap), nil },
	}
	noun := "document"
	if len(patterns) == 0 {
		noun = "fictional contract"
		show.offers = []offer{{"cadre demo --file PATH", "the same team on your own documents"}}
		show.documents, err = attach.FromFS(demo.Contracts())
	} else {
		show.documents, err = attach.Collect(patterns, env.Warnf)
	}
	if len(show.documents) > demo.MaxDocuments {
		err = fmt.Errorf("--file names %d files, and the demo takes %d: narrow it", len(show.documents), demo.MaxDocuments)
	}
	show.headline = "A coordinator hands " + display.Count(len(show.documents), noun) + " to isolated reviewers, and merges their typed results."
	show.offers = append(show.offers, offer{"cadre demo --ui", "the same in the web console"},
		offer{"cadre demo board", "a team that hands work over on a board"},
		offer{"cadre demo supervise", "a lead that steers its agents through a fix"})
	return show, err
}

func boardCommand(env *command.Env) *cobra.Command {
	var (
		flags demoFlags
		repo  string
	)
	cmd := &cobra.Command{
		Use:   "board",
		Short: "Watch a team write and check a changelog of this repository, on a board",
		Long: "Watch a release manager, a writer and a checker turn the latest commits of the current\n" +
			"repository into a changelog, through three chained cards. Outside a repository they get a sample.\n\n" + demoTerms,
		Args: command.Takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			show, err := boardDemo(cmd.Context(), repo)
			if err != nil {
				return err
			}
			return runDemo(cmd.Context(), env, flags, show)
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&repo, "repo", "", "read the commits of the repository in this `folder` instead")
	return cmd
}

// boardDemo has a changelog written for repo, or else for the current
// repository, or else for the sample.
func boardDemo(ctx context.Context, repo string) (demoShow, error) {
	show := demoShow{command: "cadre demo board", script: demo.ReleaseScript, team: demo.ReleaseTeam, lead: demo.ReleaseManager}
	log, err := demo.ReadLog(ctx, cmp.Or(repo, "."))
	source := cmp.Or(repo, "this repository")
	switch {
	case ctx.Err() != nil:
		return show, ctx.Err()
	case err != nil && repo != "":
		return show, fmt.Errorf("--repo %s: %w", repo, err)
	case err != nil:
		log, source = demo.SampleLog(), "a sample log"
		show.caveat = "These commits are fictional: there is no git log to read here."
	}
	if repo == "" {
		show.offers = []offer{{"cadre demo board --repo DIR", "the same team on another repository"}}
	}
	show.task = demo.ReleaseTask(log)
	show.headline = fmt.Sprintf("A team turns %s of %s into a checked changelog, through three chained cards.", display.Count(len(log), "commit"), source)
	return show, nil
}
