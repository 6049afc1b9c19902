package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/display"
)

func (p *program) sessionFilesCommand() *cobra.Command {
	var flags listFlags
	cmd := &cobra.Command{
		Use:   "files SESSION [DIR]",
		Short: "List, get and put the files of a session's workspace",
		Args:  takesUpTo(2, "SESSION"),
		RunE: p.connected(func(ctx context.Context, c *client.Client, args []string) error {
			return listing[api.WorkspaceFile]{
				none:    "There are no files.",
				columns: []display.Column{{Title: "PATH"}, {Title: "BYTES", Right: true}, {Title: "MODIFIED", Optional: true}},
				row: func(file api.WorkspaceFile) []string {
					return []string{display.RevealLine(file.Path), display.Number(file.Size), display.Time(file.ModifiedAt)}
				},
			}.print(ctx, p, c.WorkspaceFiles(args[0], append(args, "")[1]), flags)
		}),
	}
	flags.register(cmd, 0)
	cmd.AddCommand(p.filesGetCommand(), p.filesPutCommand())
	return withSessionFlag(cmd)
}

func (p *program) filesGetCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "get SESSION PATH",
		Short: "Write a workspace file to standard output, or to a file",
		Args:  takes("SESSION", "PATH"),
		RunE: p.connected(func(ctx context.Context, c *client.Client, args []string) error {
			content, err := c.OpenWorkspaceFile(ctx, args[0], args[1])
			if err != nil {
				return err
			}
			defer content.Close()
			switch {
			case output != "-":
				return save(output, path.Base(args[1]), content)
			case p.out.Terminal():
				return p.out.CopyRevealed(content)
			default:
				_, err = io.Copy(p.stdout, content)
				return err
			}
		}),
	}
	cmd.Flags().StringVarP(&output, "output", "o", "-", "the `path` of a file or folder to write to")
	return withSessionFlag(cmd)
}

// save writes content to target, or to name inside it if it is a folder. A file
// is replaced only by a whole download, which may be of that very file.
func save(target, name string, content io.Reader) error {
	if info, err := os.Stat(target); err == nil && info.IsDir() {
		target = filepath.Join(target, name)
	}
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	mode := os.FileMode(0o666)
	if info, err := os.Stat(target); err == nil {
		if mode = info.Mode(); !mode.IsRegular() {
			return copyTo(target, os.O_WRONLY, mode, content) // a device or a pipe
		}
	}
	partial := filepath.Join(filepath.Dir(target), ".cadre-"+rand.Text())
	defer os.Remove(partial)
	if err := copyTo(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode, content); err != nil {
		return fmt.Errorf("save %s: %w", target, err)
	}
	return os.Rename(partial, target)
}

func copyTo(name string, flag int, mode os.FileMode, content io.Reader) error {
	file, err := os.OpenFile(name, flag, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func (p *program) filesPutCommand() *cobra.Command {
	return withSessionFlag(&cobra.Command{
		Use:   "put SESSION LOCAL [PATH]",
		Short: "Copy a file into a workspace",
		Long:  "Copy a file into a workspace, replacing any that is there. It keeps its name if PATH is left out or ends in a slash.",
		Args:  takesUpTo(3, "SESSION", "LOCAL"),
		RunE: func(cmd *cobra.Command, args []string) error {
			local, target := args[1], append(args, "")[2]
			if target == "" || target == "." || strings.HasSuffix(target, "/") {
				target = path.Join(target, filepath.Base(local))
			}
			info, err := os.Stat(local)
			if err != nil {
				return err
			}
			if !info.Mode().IsRegular() {
				return fmt.Errorf("%s is not a regular file: put files one at a time", local)
			}
			content, err := os.Open(local)
			if err != nil {
				return err
			}
			defer content.Close()
			c, err := p.connect(cmd.Context())
			if err != nil {
				return err
			}
			file, err := c.PutWorkspaceFile(cmd.Context(), args[0], target, content, info.Size())
			if err != nil {
				return err
			}
			p.answer(file, func() { p.out.Linef(display.Plain, "Wrote %s, %s.", file.Path, display.Count(file.Size, "byte")) })
			return nil
		},
	})
}
