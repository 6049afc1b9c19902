package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/fault"
	"github.com/cadre/cadre/internal/refusal"
	"github.com/cadre/cadre/internal/spelling"
	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/text"
)

// Find returns the uploads that a new run names, which must differ in name.
func Find(r *store.Reader, ids []string) ([]api.File, error) {
	if len(ids) > maxPerRun {
		return nil, fault.Invalid("files", "has %d documents; attach at most %d to a run", len(ids), maxPerRun)
	}
	files := make([]api.File, 0, len(ids))
	for i, fileID := range ids {
		param := fmt.Sprintf("files[%d]", i)
		file, err := r.File(fileID)
		switch {
		case errors.Is(err, store.ErrNotFound):
			return nil, fault.Invalid(param, "there is no file %q; upload it to POST /v1/files, and pass the id in the answer", fileID)
		case err != nil:
			return nil, err
		case slices.ContainsFunc(files, func(other api.File) bool { return other.Name == file.Name }):
			return nil, fault.Invalid(param, "two documents are named %q; upload one under another name", file.Name)
		}
		files = append(files, file)
	}
	return files, nil
}

// Listing words a run's documents for a coordinator, which passes them on unread.
// placed says that they will be copied to the reader's workspace.
func Listing(r *store.Reader, runID string, names []string, placed bool) (string, error) {
	if len(names) == 0 {
		return "", nil
	}
	var out strings.Builder
	out.WriteString("\n\nAttached documents (pass them by name in the files argument of send_to_agent):")
	for _, name := range names {
		file, err := r.RunFile(runID, name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "\n- %q (%d bytes)", name, file.Size)
		if !file.Embedded {
			out.WriteString(": not text, or longer than 128 KiB, so only an agent with a machine can read it")
		}
		if !file.Embedded && placed {
			out.WriteString(", at " + Path(name))
		}
	}
	return out.String(), nil
}

// Contents words a run's documents for the agent that reads them.
func Contents(r *store.Reader, runID string, names []string, placed bool) (string, error) {
	var out strings.Builder
	for _, name := range names {
		file, err := r.RunFile(runID, name)
		content := leftOut(file.Size, "You cannot read it. Say so; do not guess at it")
		switch {
		case err != nil:
		case file.Embedded:
			content, err = r.FileText(file.ID)
		case placed:
			content = leftOut(file.Size, "It is in your workspace, at "+Path(name))
		}
		if err != nil {
			return "", err
		}
		out.WriteString(Tagged(name, content))
	}
	return out.String(), nil
}

func leftOut(size int64, advice string) string {
	return fmt.Sprintf("[%d bytes left out: not text, or longer than 128 KiB. %s.]", size, advice)
}

// Tagged words a named text, which cannot close its own tag and speak as the sender.
func Tagged(name, content string) string {
	return fmt.Sprintf("\n\n<document name=%q>\n%s\n</document>", name, strings.ReplaceAll(content, "</document>", `<\/document>`))
}

// Known returns names without repeats, or a *refusal.Refusal if one is no document of the run.
func Known(r *store.Reader, runID string, names []string) ([]string, error) {
	var files []string
	for _, name := range names {
		switch _, err := r.RunFile(runID, name); {
		case errors.Is(err, store.ErrNotFound):
			return nil, unknownFile(r, runID, name)
		case err != nil:
			return nil, err
		case !slices.Contains(files, name):
			files = append(files, name)
		}
	}
	return files, nil
}

func unknownFile(r *store.Reader, runID, name string) error {
	names, err := r.RunFileNames(runID)
	if err != nil {
		return err
	}
	hint := "this run has no documents, so call again without files"
	if len(names) > 0 {
		hint = spelling.Hint(name, names)
	}
	return refusal.New(refusal.UnknownFile, "No document is named %q, and nothing was done; %s", text.Clip(name, 200), hint)
}
