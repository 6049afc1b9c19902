package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

// rounds is how often two things that are compared take turns, so that a drift
// in the machine's speed falls on both.
const rounds = 4

// tally sums the rounds of one side of a comparison.
type tally struct {
	runs    int
	elapsed time.Duration
	// serverCPU is Cadre's, and otherCPU that of the model and of this program.
	serverCPU, otherCPU time.Duration
}

func (t tally) perSecond() float64 { return float64(t.runs) / t.elapsed.Seconds() }

func (t tally) perRun(cpu time.Duration) float64 { return ms(cpu) / float64(t.runs) }

// round adds n runs to a tally.
func (l *lab) round(ctx context.Context, t *tally, s *server, n int, job func(context.Context) error) error {
	add := func(sign time.Duration) error {
		own, err := cpuTime(s.pid())
		if err != nil {
			return err
		}
		others, err := cpuTime(l.model.pid(), os.Getpid())
		t.serverCPU, t.otherCPU = t.serverCPU+sign*own, t.otherCPU+sign*others
		return err
	}
	if err := add(-1); err != nil {
		return err
	}
	start := time.Now()
	if err := repeat(ctx, n, concurrency, job); err != nil {
		return err
	}
	t.runs, t.elapsed = t.runs+n, t.elapsed+time.Since(start)
	return add(1)
}

// warmServer returns a server that has opened its connections and prepared its
// statements, and leaves the baseline as ready.
func (l *lab) warmServer(ctx context.Context, name string) (*server, error) {
	s, err := l.serve(ctx, name)
	if err == nil {
		err = repeat(ctx, l.count(concurrency), concurrency, verified(s.team))
	}
	if err == nil {
		err = repeat(ctx, l.count(concurrency), concurrency, verified(l.bare))
	}
	return s, err
}

func (l *lab) throughput(ctx context.Context) (row, error) {
	s, err := l.warmServer(ctx, "data")
	var team, bare tally
	for i := 0; i < rounds && err == nil; i++ {
		if err = l.round(ctx, &bare, s, l.count(1000), verified(l.bare)); err == nil {
			err = l.round(ctx, &team, s, l.count(300), verified(s.team))
		}
	}
	share := 100 * team.perSecond() / bare.perSecond()
	return row{
		measure: fmt.Sprintf("Team runs/s, %d at a time", concurrency),
		result:  fmt.Sprintf("%.0f, which is %.0f%% of bare (%.0f)", team.perSecond(), share, bare.perSecond()),
		target:  "20% of bare; aim 40%",
		verdict: metIf(share >= 20).withAim(share >= 40),
		detail: fmt.Sprintf("CPU time for a team run: %.1f ms in the server, and %.1f ms in the model and the client. For the bare calls: %.1f ms.",
			team.perRun(team.serverCPU), team.perRun(team.otherCPU), bare.perRun(bare.otherCPU)),
	}, err
}

func (l *lab) latency(ctx context.Context) (row, error) {
	s, err := l.warmServer(ctx, "data")
	var team, bare []time.Duration
	for i := 0; i < rounds && err == nil; i++ {
		if err = repeat(ctx, l.count(100), 1, timed(&bare, verified(l.bare))); err == nil {
			err = repeat(ctx, l.count(100), 1, timed(&team, verified(s.team)))
		}
	}
	if err != nil {
		return row{}, err
	}
	times := ms(percentile(team, 50)) / ms(percentile(bare, 50))
	return row{
		measure: "One run, p50",
		result:  fmt.Sprintf("%.1f ms, which is %.1fx bare (%.1f ms)", ms(percentile(team, 50)), times, ms(percentile(bare, 50))),
		target:  "8x bare; aim 4x",
		verdict: metIf(times <= 8).withAim(times <= 4),
		detail:  fmt.Sprintf("One run at p99: %.1f ms, and %.1f ms bare.", ms(percentile(team, 99)), ms(percentile(bare, 99))),
	}, nil
}

func timed(samples *[]time.Duration, job func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		defer func(start time.Time) { *samples = append(*samples, time.Since(start)) }(time.Now())
		return job(ctx)
	}
}

// history compares a small store with a large one. Each round of the small one
// is on a fresh copy, and ends with a tenth of the runs that the large one began with.
func (l *lab) history(ctx context.Context) (row, error) {
	stored, measured := l.count(100), l.count(200)
	few := stored + l.count(concurrency) + measured
	seed, err := l.filled(ctx, "small", stored)
	if err != nil {
		return row{}, err
	}
	full, err := l.filled(ctx, "large", 10*few)
	if err != nil {
		return row{}, err
	}
	size, err := folderBytes(full)
	var small, large tally
	for i := 0; i < rounds && err == nil; i++ {
		name := fmt.Sprint("copy-", i)
		if err = copyFolder(filepath.Join(l.dir, name), seed); err == nil {
			err = l.roundOn(ctx, &small, name, measured)
		}
		if err == nil {
			err = l.roundOn(ctx, &large, "large", measured)
		}
	}
	share := 100 * large.perSecond() / small.perSecond()
	return row{
		measure: "10x the stored history",
		result: fmt.Sprintf("%.0f%% of the speed: %.0f runs/s after %s runs, %.0f after %s",
			share, large.perSecond(), humanize.Comma(int64(10*few)), small.perSecond(), humanize.Comma(int64(few))),
		target:  "within 15%",
		verdict: metIf(share >= 85),
		detail: fmt.Sprintf("The server's CPU time for a run: %.1f ms on the small store, and %.1f ms on the large one, which holds %.0f KiB a run.",
			small.perRun(small.serverCPU), large.perRun(large.serverCPU), float64(size>>10)/float64(10*few)),
	}, err
}

// filled returns a data folder that holds n finished runs.
func (l *lab) filled(ctx context.Context, name string, n int) (string, error) {
	s, err := l.serve(ctx, name)
	if err == nil {
		err = repeat(ctx, n, concurrency, verified(s.team))
	}
	if err != nil {
		return "", err
	}
	return s.data, s.stop()
}

// roundOn is a round on a server that is started for it.
func (l *lab) roundOn(ctx context.Context, t *tally, name string, n int) error {
	s, err := l.warmServer(ctx, name)
	if err == nil {
		err = l.round(ctx, t, s, n, verified(s.team))
	}
	if err != nil {
		return err
	}
	return s.stop()
}
