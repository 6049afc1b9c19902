package journal

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/core/computer"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/gitdir"
	"github.com/cadre/cadre/internal/machine/snapshot"
	"github.com/cadre/cadre/internal/store"
)

// visit is one run's turn at its folder.
type visit struct {
	*Journal
	folder *folder
	run    store.Run
	// spec has the fence that goes with now, the last snapshot taken, and scope is that one's.
	spec  machine.Spec
	scope scope
	now   snapshot.Snapshot
	// next is the number of the next step.
	next int
}

func (j *Journal) newVisit(ctx context.Context, runID string) (*visit, error) {
	return store.Get(ctx, j.DB, func(r *store.Reader) (*visit, error) {
		run, err := r.Run(runID)
		if err != nil {
			return nil, err
		}
		if run.MachineID == "" {
			return nil, fault.New(api.CodeNotFound, "run %s mounted no folder, so it changed none; `cadre session files` lists a workspace of its own", run.ID)
		}
		m, err := r.Machine(run.MachineID)
		// A mounted machine's folder under workspaces is otherwise unused, and goes when the run is pruned.
		own := filepath.Join(j.Fleet.DataDir, computer.WorkspacesDir, m.ID)
		return &visit{Journal: j, run: run, spec: machine.Spec{Workspace: m.Mounted, Mounted: true, SeenAt: run.Reuse.Copy.Of, Home: own, Toolchains: run.Local, Environ: run.Origin.Toolchains}}, err
	})
}

// look takes a snapshot, and readies the fence. It ends the step that is open if
// cut is set, or if no call is left to end it.
func (v *visit) look(ctx context.Context, cut bool) error {
	last, err := v.lastStep(ctx)
	switch v.next = last.Number + 1; {
	case err != nil:
	case last.RunID == "":
		err = v.start(ctx)
	case !last.Open:
		err = v.take(ctx, snapshot.Rules{Previous: last.After})
	case len(v.folder.working[v.run.ID]) == 0:
		last.Unwatched = true
		if _, err = v.close(ctx, last); err == nil { // the scope may have changed since the crash
			err = v.take(ctx, snapshot.Rules{Previous: v.now.Tree})
		}
	case cut:
		_, err = v.close(ctx, last)
	default:
		err = v.take(ctx, last.rules())
	}
	for _, standin := range v.standins() {
		err = cmp.Or(err, standin.Refresh(ctx))
	}
	return err
}

// rules are those for a snapshot during an open step, or at its end.
func (rec record) rules() snapshot.Rules {
	return snapshot.Rules{Previous: rec.Before, ByAgents: true, AlsoByPerson: rec.Unwatched, Skip: rec.Skip, Reveal: rec.Reveal}
}

// start records step 0. First it ends the steps that a crash has left open in
// the folder, or this run's changes would be counted as theirs.
func (v *visit) start(ctx context.Context) error {
	open, err := v.decodeAll(ctx, func(r *store.Reader) ([]store.FolderStep, error) { return r.OpenFolderSteps(v.folder.path) })
	for _, rec := range open {
		if other, failure := v.newVisit(ctx, rec.RunID); failure == nil && len(v.folder.working[rec.RunID]) == 0 {
			other.folder = v.folder
			_ = other.look(ctx, true) // another run's trouble must not stop this one
		}
	}
	if err := cmp.Or(err, v.fill(ctx)); err != nil {
		return err
	}
	if err := cmp.Or(v.label(), v.take(ctx, snapshot.Rules{})); err != nil {
		return err
	}
	_, err = v.save(ctx, record{details: details{
		Author: Author{Action: actionStart}, Before: v.now.Tree, After: v.now.Tree, Secrets: v.now.Secrets, ReadOnly: cover(v.now.TooLarge), Heads: v.heads(ctx),
	}})
	return err
}

// open starts a step from the last snapshot.
func (v *visit) open(ctx context.Context, author Author) error {
	rec := record{store.FolderStep{Number: v.next, Open: true}, details{Author: author, scope: v.scope, Before: v.now.Tree}}
	if top := v.folder.repositories["."]; top != nil && !v.isSandboxed() {
		rec.Branch = gitdir.Move{Repository: top.Path, CheckedOut: true}
		rec.Branch.Ref, rec.Branch.From = top.Head(ctx)
	}
	_, err := v.save(ctx, rec)
	return err
}

// end closes the open step as an author's, and opens another for the calls that are still under way.
func (v *visit) end(ctx context.Context, author Author) (notes []string, err error) {
	rec, err := v.lastStep(ctx)
	if err != nil || !rec.Open {
		return nil, err
	}
	working := v.folder.working[v.run.ID]
	if !author.Unwatched || len(working) == 0 {
		rec.Author = author
	}
	if notes, err = v.close(ctx, rec); err != nil || len(working) == 0 {
		return notes, err
	}
	return notes, v.open(ctx, likeliest(working))
}

// close ends an open step: it disarms the repositories that agents have made,
// takes the snapshot, and brings their commits over.
func (v *visit) close(ctx context.Context, rec record) (notes []string, err error) {
	if err := v.take(ctx, rec.rules()); err != nil {
		return nil, err
	}
	if v.isSandboxed() && rec.Action != actionUndo {
		if rec.Notes, err = v.disarm(ctx, rec.Before); err == nil && len(rec.Notes) > 0 {
			err = v.take(ctx, rec.rules())
		}
		if err != nil {
			return nil, err
		}
	}
	v.collectCommits(ctx, &rec)
	rec.Open, rec.After, v.next = false, v.now.Tree, rec.Number
	kept, err := v.save(ctx, rec)
	if kept {
		v.next++
	}
	return rec.Notes, err
}

func (v *visit) collectCommits(ctx context.Context, rec *record) {
	if top := v.folder.repositories["."]; top != nil && rec.Branch.Ref != "" {
		if ref, commit := top.Head(ctx); ref == rec.Branch.Ref && commit != rec.Branch.From {
			rec.Branch.To = commit
			rec.Moves = append(rec.Moves, rec.Branch)
		}
	}
	w, err := v.Fleet.Open(v.spec)
	if err != nil {
		return // the folder has gone since the snapshot
	}
	defer w.Close()
	courier := gitdir.Courier{Driver: v.Fleet.Driver, Spec: v.spec, Workspace: w, Prefix: "cadre/" + strings.ToLower(v.run.ID[len(v.run.ID)-6:]) + "/"}
	for _, standin := range v.standins() {
		delivered, err := standin.Deliver(ctx, courier)
		rec.Moves, rec.Notes = append(rec.Moves, delivered.Moves...), append(rec.Notes, delivered.Notes...)
		if err != nil {
			rec.Notes = append(rec.Notes, fmt.Sprintf("Commits could not be brought to the person's repository, which is unharmed: %v", err))
		}
	}
}

// take sets now and the fence. A repository can be asked what it tracks only
// once a snapshot has found it, so a new one costs a second snapshot.
func (v *visit) take(ctx context.Context, rules snapshot.Rules) error {
	v.spec.Fence = machine.Fence{}
	w, err := v.Fleet.Open(v.spec)
	if err != nil {
		return err
	}
	defer w.Close()
	if v.scope = (scope{rules.Skip, rules.Reveal}); !rules.ByAgents {
		v.scope = scope{w.Hidden(), v.revealed()}
	}
	rules.Reveal = v.scope.Reveal
	if v.folder.repositoriesOf != v.run.ID { // the person's settings may have changed
		v.findRepositories(ctx)
	}
	for again := true; again; again = v.updateRepositories(ctx) {
		rules.Skip, rules.Tracked, rules.Excludes = slices.Concat(v.scope.Skip, v.gitDirsInside()), v.tracked(ctx), v.excludes()
		if v.now, err = v.folder.snapshots.Take(ctx, v.folder.path, rules); err != nil {
			return err
		}
	}
	v.spec.Fence = v.fence()
	return nil
}

// revealed keeps what the configuration reveals out of a recording, and so from its replay.
func (v *visit) revealed() []string {
	if v.run.Reuse.Record || v.run.Reuse.Replay != "" {
		return v.run.Reveal
	}
	return slices.Concat(v.Reveal, v.run.Reveal)
}
