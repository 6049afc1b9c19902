package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/internal/machine/gitdir"
	"github.com/cadre/cadre/internal/machine/snapshot"
	"github.com/cadre/cadre/internal/store"
)

// A rerun or a fork mounts a scratch copy of a person's folder. It is filled from
// the first run's snapshots at the first look, and from then on is a folder like any other.

// StartingBranch returns the branch that a run's folder was on when the run began, or "".
func StartingBranch(r *store.Reader, runID string) (string, error) {
	rows, err := r.FolderSteps(runID)
	if err != nil || len(rows) == 0 {
		return "", err
	}
	start, err := decode(rows[0])
	for _, head := range start.Heads {
		if branch, onBranch := strings.CutPrefix(head.Ref, "refs/heads/"); onBranch && (head.Repository == "." || !filepath.IsLocal(head.Repository)) {
			return branch, err
		}
	}
	return "", err
}

func (v *visit) heads(ctx context.Context) (heads []gitdir.Move) {
	for _, r := range v.repositories() {
		head := gitdir.Move{Repository: r.Path}
		head.Ref, head.To = r.Head(ctx)
		heads = append(heads, head)
	}
	return heads
}

// withFirst gives fn the folder of the run whose snapshots a scratch copy comes from.
func (v *visit) withFirst(ctx context.Context, fn func(first *visit) error) error {
	return v.with(ctx, v.run.Reuse.Copy.RunID, fn)
}

// fill makes a scratch copy. A crash may have left a part of one.
func (v *visit) fill(ctx context.Context) error {
	scratch := v.run.Reuse.Copy
	if scratch.Of == "" {
		return nil
	}
	if err := errors.Join(os.RemoveAll(v.folder.path), os.MkdirAll(v.folder.path, 0o755)); err != nil {
		return err
	}
	err := v.withFirst(ctx, func(first *visit) error {
		steps, err := first.steps(ctx, first.run.ID)
		if err == nil && len(steps) == 0 { // none of its agents looked at the folder
			if err = first.look(ctx, false); err == nil {
				steps, err = first.steps(ctx, first.run.ID)
			}
		}
		if err != nil {
			return err
		}
		kept, origin := 1, scratch.Of
		for ; kept < len(steps) && !steps[kept].Open && steps[kept].CreatedAt.Before(scratch.At); kept++ {
			origin = first.folder.path // which has what those steps installed and committed
		}
		if _, err := first.folder.snapshots.Redo(ctx, snapshot.Span{After: steps[kept-1].After}, v.folder.path, origin); err != nil {
			return err
		}
		if err := snapshot.Renew(ctx, v.folder.path, scratch.Of, slices.DeleteFunc(slices.Clone(scratch.Renew), inGitDir)); err != nil {
			return err
		}
		return v.cloneRepositories(ctx, first, origin, steps, kept)
	})
	if err != nil {
		return fmt.Errorf("copy %s as %s had it: %w", scratch.Of, scratch.RunID, err)
	}
	return nil
}

// cloneRepositories gives the copy each repository in origin, with its branches as the first steps left them.
func (v *visit) cloneRepositories(ctx context.Context, first *visit, origin string, steps []record, kept int) error {
	host := v.git()
	host.Folder = origin
	for _, head := range steps[0].Heads {
		if !filepath.IsLocal(head.Repository) {
			continue
		}
		refs := map[string]string{head.Ref: head.To}
		for i, step := range steps {
			for _, m := range step.Moves {
				switch _, known := refs[m.Ref]; {
				case m.Repository != head.Repository:
				case i < kept:
					refs[m.Ref] = m.To
				case !known:
					refs[m.Ref] = m.From
				}
			}
		}
		source, err := host.Open(ctx, head.Repository)
		if err == nil {
			err = source.Standin(first.spec.Home).Clone(ctx, filepath.Join(v.folder.path, head.Repository), head, refs)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Likeness says how a rerun's folder stands to its first run's.
type Likeness struct {
	// At has, for each tree that was asked about, whether the folder has its files.
	At []bool
	// Visited is set if it has those of any of that run's steps.
	Visited bool
}

// Compare looks at a rerun's folder, and compares it with some trees of its first run.
func (j *Journal) Compare(ctx context.Context, runID string, trees []snapshot.ID) (like Likeness, err error) {
	err = j.with(ctx, runID, func(v *visit) error {
		if err := v.look(ctx, false); err != nil {
			return err
		}
		return v.withFirst(ctx, func(first *visit) error {
			isAt := func(tree snapshot.ID) bool {
				alike, _ := first.folder.snapshots.Alike(tree, v.folder.snapshots, v.now.Tree) // one that was pruned is like none
				return alike
			}
			for _, tree := range trees {
				like.At = append(like.At, isAt(tree))
			}
			steps, err := first.steps(ctx, first.run.ID)
			like.Visited = slices.Contains(like.At, true) || slices.ContainsFunc(steps, func(step record) bool { return !step.Open && isAt(step.After) })
			return err
		})
	})
	return like, err
}

// Redo makes in a rerun's folder a change of its first run's. It belongs between Begin and End,
// and reports whether it could make all of it.
func (j *Journal) Redo(ctx context.Context, runID string, span snapshot.Span) (whole bool, err error) {
	err = j.with(ctx, runID, func(v *visit) error {
		return v.withFirst(ctx, func(first *visit) (err error) {
			whole, err = first.folder.snapshots.Redo(ctx, span, v.folder.path, first.folder.path)
			return err
		})
	})
	return whole, err
}

// WroteUnseen reports whether a file of a run's dependency or build folders has been written since a time.
func (j *Journal) WroteUnseen(ctx context.Context, runID string, since time.Time) (wrote bool, err error) {
	err = j.with(ctx, runID, func(v *visit) error {
		last, err := v.lastStep(ctx)
		if err != nil {
			return err
		}
		all, err := v.folder.snapshots.Diff(snapshot.ID{}, cmp.Or(last.After, last.Before))
		for _, c := range all {
			if c.After.Kind == snapshot.Omitted && !inGitDir(c.Path) && !wrote && !strings.HasSuffix(c.Path, "_cache") && !snapshot.IsBytecode(c.Path) {
				wrote = snapshot.WrittenSince(ctx, v.folder.path, c.Path, since)
			}
		}
		return err
	})
	return wrote, err
}
