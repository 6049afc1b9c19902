package worktree

import (
	"context"
	_ "embed" // for the scripts
	"io"
	"os"
	"strings"

	"github.com/cadre/cadre/internal/machine"
)

var (
	//go:embed scripts/export.sh
	exportScript string
	//go:embed scripts/import.sh
	importScript string
)

// Export resolves a revision in a machine's repository, and gives take a pack of
// the objects that it leads to and the known ones do not. The repository can
// make both the id and the pack anything, so the caller must check them.
func Export(ctx context.Context, driver machine.Driver, spec machine.Spec, revision string, known []string, take func(pack io.Reader) error) (id string, err error) {
	v, err := Pair{Driver: driver, Child: spec}.newVisit("")
	if err != nil {
		return "", err
	}
	defer v.close()
	v.tip = revision
	if err := os.WriteFile(v.path("known"), []byte(strings.Join(known, "\n")+"\n"), 0o600); err != nil {
		return "", err
	}
	if err := v.run(ctx, spec, exportScript); err != nil {
		return "", err
	}
	if id, err = v.readCommit("tip"); err != nil {
		return "", err
	}
	if _, err := v.size("work.pack"); err != nil {
		return "", err
	}
	pack, err := os.Open(v.path("work.pack"))
	if err != nil {
		return "", err
	}
	defer pack.Close()
	return id, take(pack)
}

// Import adds objects to a machine's repository, and points origin/branch at the
// commit tip. write leaves them in a pack whose name starts with prefix.
func Import(ctx context.Context, driver machine.Driver, spec machine.Spec, branch, tip string, write func(prefix string) error) error {
	v, err := Pair{Driver: driver, Child: spec, Branch: branch}.newVisit("")
	if err != nil {
		return err
	}
	defer v.close()
	v.tip = tip
	if err := write(v.path("news")); err != nil {
		return err
	}
	return v.run(ctx, spec, importScript)
}
