package runs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/cli/command"
	"github.com/cadre/cadre/internal/cli/display"
	"github.com/cadre/cadre/internal/config/catalog"
	"github.com/cadre/cadre/internal/format/recording"
	"github.com/cadre/cadre/internal/rules/reuse"
)

// absentKey stands in for a key during a replay, which sends nothing.
const absentKey = "none"

// recorderFlags have a run's replies written to a file, or taken from one.
type recorderFlags struct {
	record, replay string
	now            bool
	// request is what a run is started with. connect sets it.
	request api.Recorder
}

func (f *recorderFlags) register(set *pflag.FlagSet) {
	set.StringVar(&f.record, "record", "", "write the requests and replies to this `file`, for --replay")
	set.StringVar(&f.replay, "replay", "", "take every reply from this `file`, with no model and no key; a request that it lacks fails")
	set.BoolVar(&f.now, "now", false, "with --replay, tell agents today's date and not the recorded one")
	command.Exclude(set, "record", "replay")
}

func (f *recorderFlags) check() error {
	if f.now && f.replay == "" {
		return command.Usagef("--now goes only with --replay")
	}
	if info, err := os.Stat(f.record); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		file, err := os.Open(f.record)
		if err != nil {
			return fmt.Errorf("--record: %w", err)
		}
		defer file.Close()
		if !recording.Is(file) {
			return command.Usagef("--record would overwrite %s, which is no recording: name another file", f.record)
		}
	}
	if f.record != "" && filepath.Ext(f.record) != recording.Extension {
		return command.Usagef("--record writes JSON: give a name that ends in %s", recording.Extension)
	}
	return checkWritable("--record", f.record)
}

// connect also uploads a recording to replay. The providers that had a key when it was
// made count as having one now, so that the same models are chosen and accepted.
func (f *recorderFlags) connect(ctx context.Context, env *command.Env) (*client.Client, error) {
	f.request = api.Recorder{Record: f.record != "", Now: f.now}
	if file := cmp.Or(f.record, f.replay); file != "" && env.BaseURL() == "" {
		f.request.File = absolutePath(file)
	}
	if f.replay == "" {
		return env.Connect(ctx)
	}
	data, err := os.ReadFile(f.replay)
	if err != nil {
		return nil, fmt.Errorf("--replay: %w; --record writes such a file", err)
	}
	parsed, err := reuse.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("--replay %s: %w", f.replay, err)
	}
	getenv := env.Getenv
	env.Getenv = func(name string) string {
		if slices.Contains(parsed.KeyVariables, name) && slices.Contains(catalog.KeyVariables(), name) {
			return cmp.Or(getenv(name), absentKey)
		}
		return getenv(name)
	}
	c, err := env.Connect(ctx)
	if err != nil {
		return nil, err
	}
	file, err := c.UploadFile(ctx, filepath.Base(f.replay), data)
	f.request.Replay = file.ID
	return c, err
}

// after returns what a command's report of a run came to, once any recording of it is written.
func (f *recorderFlags) after(ctx context.Context, c *client.Client, env *command.Env, runID string, reported error) error {
	if err := f.finish(ctx, c, env, runID); err != nil || f.record == "" || reported == nil {
		return cmp.Or(err, reported)
	}
	env.Warnf("the recording ends where the run stopped. If you resume the run, give --record %s again.", f.record)
	return reported
}

// checkRecords refuses --record for a run that was started without it, before more is spent.
func (f *recorderFlags) checkRecords(ctx context.Context, c *client.Client, runID string) error {
	if f.record == "" {
		return nil
	}
	if _, err := c.Recording(ctx, runID); err != nil {
		return fmt.Errorf("--record: %w", err)
	}
	return nil
}

// finish writes the recording of some runs, if one was asked for.
func (f *recorderFlags) finish(ctx context.Context, c *client.Client, env *command.Env, runIDs ...string) error {
	if f.record == "" {
		return nil
	}
	ctx, release := command.Outlast(ctx)
	defer release()
	var all api.Recording
	for _, runID := range runIDs {
		if runID == "" {
			continue
		}
		own, err := c.Recording(ctx, runID)
		if err != nil {
			return fmt.Errorf("--record: %w", err)
		}
		all = reuse.Join(all, own)
	}
	if len(all.Calls) == 0 {
		env.Warnf("no reply was recorded, so %s is left as it was.", f.record)
		return nil
	}
	all.KeyVariables = slices.DeleteFunc(catalog.KeyVariables(), func(name string) bool { return env.Getenv(name) == "" })
	err := replaceFile(f.record, func(out io.Writer) error { return writeIndented(out, all) })
	if err == nil {
		env.Notef("Recorded %s in %s.", display.Count(len(all.Calls), "call"), f.record)
	}
	return err
}
