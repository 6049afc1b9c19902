package runs

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/cli/attach"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/cli/launch"
)

// rerunDocuments are those of a rerun. One with no Read is kept as the first run had it.
type rerunDocuments []attach.Document

// currentDocuments reads a run's documents again, then those that replace some, and brings sources up to date.
// What the run itself wrote is its result, and no edit of a document.
func currentDocuments(t *command.Terminal, sources *api.Sources, written map[string]bool, given []string) (documents rerunDocuments, err error) {
	if len(sources.Files) == 0 {
		sources.Files = [][]string{{}}
	}
	if len(sources.Files[0]) > 0 {
		if documents, err = readAgain(t, sources.Files[0], sources.Documents, written); err != nil {
			return nil, cannotReadAgain(err)
		}
		sources.Documents = sourceDocuments(documents)
	}
	for _, patterns := range sources.Files[1:] {
		if documents, err = documents.with(t, patterns); err != nil {
			return nil, cannotReadAgain(err)
		}
	}
	if len(given) > 0 {
		sources.Files = append(sources.Files, absolute(given))
	}
	return documents.with(t, given)
}

// with lets each document that patterns name replace the one of its file, or else of its name, or adds it.
func (documents rerunDocuments) with(t *command.Terminal, patterns []string) (rerunDocuments, error) {
	found, err := attach.Collect(patterns, t.Warnf)
	places := map[string]int{}
	for i, d := range documents {
		places[realPath(d.Path)] = i
	}
	for _, document := range found {
		at, replaces := places[realPath(document.Path)]
		if !replaces {
			at = slices.IndexFunc(documents, func(d attach.Document) bool { return d.Name == document.Name })
		}
		if at < 0 {
			documents = append(documents, document)
		} else {
			document.Name = documents[at].Name
			documents[at] = document
		}
	}
	return documents, err
}

func cannotReadAgain(err error) error {
	return fmt.Errorf("the first run's documents cannot be read again, so put them back or start a new run: %w", err)
}

// readAgain collects what patterns name now, but keeps in its place each earlier document that is among the written paths.
func readAgain(t *command.Terminal, patterns []string, earlier []api.SourceDocument, written map[string]bool) (rerunDocuments, error) {
	if slices.ContainsFunc(earlier, func(d api.SourceDocument) bool { return written[d.Path] }) { // the run may have moved them all
		patterns = slices.DeleteFunc(slices.Clone(patterns), func(pattern string) bool { return !attach.Exists(pattern) })
	}
	documents, err := attach.CollectExcept(patterns, func(path string) bool { return written[realPath(path)] }, t.Warnf)
	names := map[string]string{}
	for i, d := range earlier {
		if names[d.Path] = d.Name; written[d.Path] {
			documents = slices.Insert(documents, min(i, len(documents)), attach.Document{Path: d.Path})
		}
	}
	paths := make([]string, len(documents))
	for i, d := range documents {
		paths[i] = d.Path
	}
	for i, name := range attach.ShortestNames(paths) { // an earlier name stays, so that its reader's calls do
		documents[i].Name = cmp.Or(names[realPath(paths[i])], name)
	}
	return documents, err
}

// writtenBy returns the real paths in a person's folder that a run has changed, or the run that it goes back to.
func writtenBy(ctx context.Context, c *client.Client, run api.Run) (written map[string]bool, err error) {
	for err == nil && run.Reuse != nil && run.Reuse.RerunOf != "" {
		run, err = c.Run(ctx, run.Reuse.RerunOf)
	}
	var changes api.Changes
	if err == nil {
		changes, err = c.Changes(ctx, run.ID, client.ChangeFilter{})
	}
	if fault.Is(err, api.CodeNotFound) { // it mounted no folder, or has been pruned
		err = nil
	}
	written = map[string]bool{}
	for _, file := range changes.Files {
		written[filepath.Join(changes.Workspace, file.Path)] = true
	}
	return written, err
}

// realPath returns a path that is gone as it is.
func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

// addTo uploads the documents for a rerun, and has its scratch copy agree with them. earlier are the first run's.
func (documents rerunDocuments) addTo(ctx context.Context, c *client.Client, t *command.Terminal, req *api.Rerun, earlier []api.SourceDocument) error {
	isKept := func(d attach.Document) bool { return d.Read == nil }
	ids, err := launch.Upload(ctx, c, t, slices.DeleteFunc(slices.Clone(documents), isKept))
	if err != nil {
		return err
	}
	var kept []string
	for _, d := range earlier { // one may have been deleted
		req.Renew = append(req.Renew, d.Path)
	}
	for _, d := range documents {
		if isKept(d) {
			req.Files, kept = append(req.Files, d.Name), append(kept, d.Path)
		} else {
			req.Files, ids, req.Renew = append(req.Files, ids[0]), ids[1:], append(req.Renew, d.Path, realPath(d.Path))
		}
	}
	req.Renew = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(req.Renew))), func(path string) bool { return slices.Contains(kept, path) })
	if len(kept) > 0 {
		t.Notef("The first run changed %s, such as %s. The rerun starts from the text before that, unless --file names it.", display.Count(len(kept), "document"), kept[0])
	}
	return nil
}
