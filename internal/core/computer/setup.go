package computer

import (
	"context"
	"fmt"
	"strings"

	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/store"
)

// shownSetupBytes is how much of a failed command's output its error holds.
const shownSetupBytes = 1500

// SetupOf returns the commands that prepare a session's new worktree or checkout:
// its agent's, or else its nearest owner's, its board's owner's or the fleet's.
func (f Fleet) SetupOf(r *store.Reader, s *store.Session) ([]string, error) {
	version, err := r.AgentVersion(s.AgentID, s.AgentVersion)
	if err != nil || len(version.Setup) > 0 {
		return version.Setup, err
	}
	if s.IsThread() {
		owner, err := r.Session(s.ParentID)
		if err != nil {
			return nil, err
		}
		return f.SetupOf(r, owner)
	}
	if s.Options.CardID != "" {
		b, err := r.Board(s.BoardID)
		if err != nil {
			return nil, err
		}
		if owner, err := r.AgentIn(s.RunID, b.AgentID); err != nil || len(owner.Spec.Setup) > 0 {
			return owner.Spec.Setup, err
		}
	}
	return f.Setup, nil
}

// SetUp runs commands in a workspace, in order, and explains the first that fails.
func (f Fleet) SetUp(ctx context.Context, spec machine.Spec, commands []string, redact func(string) string) error {
	spec.NameDenied = true
	for _, command := range commands {
		result, err := f.Driver.Run(ctx, spec, machine.Command{Script: command, Timeout: machine.MaxTimeout})
		if err != nil {
			return fmt.Errorf("setup could not run: %w", err)
		}
		if result.ExitCode == 0 {
			continue
		}
		return fmt.Errorf("the setup command `%s` failed (%s): %s", text.Line(redact(command), 200), result.Ending(),
			text.CutMiddle(strings.TrimSpace(result.Redacted(redact)), shownSetupBytes))
	}
	return nil
}
