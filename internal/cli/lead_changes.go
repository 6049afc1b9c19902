package cli

import (
	"context"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/worktree"
)

// changesShown keeps a generated tree from pushing the answer off the screen.
const changesShown = 40

// changedFile is a file of the workspace that differs from when the command began.
type changedFile struct {
	Path string `json:"path"`
	Kind string `json:"kind"`
}

// changeWatch remembers a workspace as it was. The zero value watches nothing.
type changeWatch struct{ before *worktree.State }

// watchChanges takes note of the files in dir, if it can.
func (p *program) watchChanges(ctx context.Context, dir string) changeWatch {
	if dir == "" {
		return changeWatch{}
	}
	before, err := worktree.Snapshot(ctx, dir)
	if err != nil {
		p.notef("Changed files will not be listed, since git cannot read %s as a repository.", dir)
		return changeWatch{}
	}
	return changeWatch{&before}
}

// list returns nil only if the changes are not known.
func (w changeWatch) list(ctx context.Context) ([]changedFile, error) {
	if w.before == nil {
		return nil, nil
	}
	changes, err := w.before.Changes(ctx)
	if err != nil {
		return nil, err
	}
	files := make([]changedFile, len(changes))
	for i, change := range changes {
		files[i] = changedFile(change)
	}
	return files, nil
}

var changeStyle = map[string]display.Style{worktree.Added: display.Green, worktree.Modified: display.Yellow, worktree.Deleted: display.Red}

func describeChanges(screen *display.Screen, files []changedFile) {
	if files == nil {
		return
	}
	if len(files) == 0 {
		screen.Line(display.Faint, "\nNo file changed.")
		return
	}
	screen.Raw("\n")
	screen.Line(display.Bold, display.Count(len(files), "file")+" changed")
	for _, file := range files[:min(len(files), changesShown)] {
		screen.Linef(changeStyle[file.Kind], "  %-8s  %s", file.Kind, display.RevealLine(file.Path))
	}
	if len(files) > changesShown {
		screen.Linef(display.Faint, "  … and %d more", len(files)-changesShown)
	}
}

// describeBranches lists the branches of agents that had worktrees of their own.
func describeBranches(screen *display.Screen, run api.Run) {
	table := display.Table{Columns: []display.Column{{Title: "BRANCH"}, {Title: "AGENT"}}}
	for _, s := range run.Sessions {
		if s.Branch != "" {
			table.Add(display.Plain, s.Branch, s.Label)
		}
	}
	if len(table.Rows) > 0 {
		screen.Raw("\n")
		screen.Table(table)
	}
}
