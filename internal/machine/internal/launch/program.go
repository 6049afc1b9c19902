package launch

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/cadre/cadre/internal/machine"
)

// Attached is Run for a command whose standard input and output are a program's.
func Attached(ctx context.Context, job Job, program machine.Program) (machine.Result, error) {
	stdin, toStdin, err := os.Pipe()
	if err != nil {
		return machine.Result{}, err
	}
	defer stdin.Close()
	defer toStdin.Close()
	fromStdout, stdout, err := os.Pipe()
	if err != nil {
		return machine.Result{}, err
	}
	defer fromStdout.Close()

	job.Orders.Stdin, job.Orders.Stdout = FirstFileFD+len(job.Files), FirstFileFD+len(job.Files)+1
	job.Files = append(slices.Clip(job.Files), stdin, stdout)
	go func() {
		defer toStdin.Close()
		_, _ = io.Copy(toStdin, program.Stdin) // a program need not read all of it
	}()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		_, _ = io.Copy(program.Stdout, fromStdout) // a reader that has left wants no more
		_, _ = io.Copy(io.Discard, fromStdout)
	}()

	result, err := Run(ctx, job)
	err = errors.Join(err, stdout.Close())
	// With no sandbox, a process that has escaped its warden may keep the pipe open.
	defer time.AfterFunc(escapeGrace, func() { _ = fromStdout.Close() }).Stop()
	<-copied
	return result, err
}

const escapeGrace = 5 * time.Second
