package postgres

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
	"golang.org/x/time/rate"

	"github.com/cadre/cadre/internal/store"
	"github.com/cadre/cadre/internal/store/internal/stmt"
)

const (
	// River's defaults would add up to a second to each hand-over.
	fetchCooldown = time.Millisecond
	// fetchPoll only backs up River's notifications.
	fetchPoll = 250 * time.Millisecond
	// jobRetention is short, since the events are the history.
	jobRetention = time.Minute
	// jobLife is when River's rescuer discards a running job, and so clears up after dead nodes.
	// A worker that still has it goes on, as its right comes from its claim.
	jobLife = 10 * time.Minute
	// declineDelay is how long a job that one node has declined waits for the next.
	declineDelay = 100 * time.Millisecond
	// stagger is how much later each job of a transaction ranks than the one before. The members of a team take turns
	// at their tree, so while there are more jobs than workers, neighbours in the queue should be of different teams.
	stagger = 500 * time.Millisecond
)

// Job means only that a session should be advanced. It has no right to do that
// until TakeClaim says so, so a job that is lost or repeated does no harm: see ClaimsWithoutJob.
type Job struct {
	ID        int64
	SessionID string
	Outline   store.Outline
}

type jobArgs struct {
	SessionID string `json:"session_id"`
	store.Outline
	// place is its number among the jobs of its transaction.
	place int
}

func (jobArgs) Kind() string { return "advance_session" }

// queueOf returns the queue that the nodes with a site serve.
func queueOf(siteID string) string {
	if siteID == "" {
		return river.QueueDefault
	}
	return siteID
}

// newJobClient returns one that inserts and lists jobs.
func newJobClient(pool *pgxpool.Pool, logger *slog.Logger) (*river.Client[pgx.Tx], error) {
	// River fetches by date and by the server's clock, so a date only ranks a job, and is long past on any node.
	dueAtOnce := river.HookInsertBeginFunc(func(_ context.Context, params *rivertype.JobInsertParams) error {
		const decade = 10 * 365 * 24 * time.Hour
		params.ScheduledAt = new(time.Now().Add(time.Duration(params.Args.(jobArgs).place)*stagger - decade))
		return nil
	})
	return river.NewClient(riverpgxv5.New(pool), &river.Config{FetchCooldown: fetchCooldown, Logger: riverLogger(logger), Hooks: []rivertype.Hook{dueAtOnce}})
}

// insertJobs adds a job for each claim, in the writer's transaction, and sets its JobID.
func (w *writer) insertJobs(claims []Claim, routes map[string]store.Route) error {
	jobs := make([]river.InsertManyParams, len(claims))
	for i, claim := range claims {
		jobs[i] = river.InsertManyParams{Args: jobArgs{claim.SessionID, routes[claim.SessionID].Outline, i}, InsertOpts: &river.InsertOpts{Queue: queueOf(claim.SiteID), MaxAttempts: 1}}
	}
	return w.trip(func(ctx context.Context) error {
		inserted, err := w.driver.jobs.InsertManyTx(ctx, w.forRiver, jobs)
		jobOf := make(map[string]int64, len(inserted))
		for _, result := range inserted {
			var args jobArgs
			if err := json.Unmarshal(result.Job.EncodedArgs, &args); err != nil {
				return err
			}
			jobOf[args.SessionID] = result.Job.ID
		}
		for i := range claims {
			claims[i].JobID = jobOf[claims[i].SessionID]
		}
		return err
	})
}

// ClaimsWithoutJob returns those of the oldest queued claims whose job will never
// take them: it has ended, or was fetched some time ago.
func (d *Driver) ClaimsWithoutJob(ctx context.Context, fetchedAgo time.Duration, limit int) (claims []Claim, err error) {
	var now time.Time
	err = d.Read(ctx, func(c stmt.Conn) (err error) {
		claims, err = stmt.All(c, func(c *Claim) []any { return append(c.fields(), &now) }, "SELECT "+claimColumns+`, now() FROM claims c
			WHERE node_id = '' AND (site_id = '' OR EXISTS (SELECT 1 FROM nodes WHERE c.site_id IN (home, volume))) ORDER BY job_id LIMIT ?`, limit)
		return err
	})
	if len(claims) == 0 {
		return nil, err
	}
	jobIDs := make([]int64, len(claims))
	for i, claim := range claims {
		jobIDs[i] = claim.JobID
	}
	listed, err := d.jobs.JobList(ctx, river.NewJobListParams().IDs(jobIDs...).First(limit))
	if err != nil {
		return nil, unavailable(err)
	}
	for _, job := range listed.Jobs {
		if job.FinalizedAt == nil && (job.State != rivertype.JobStateRunning || now.Sub(*job.AttemptedAt) < fetchedAgo) {
			claims = slices.DeleteFunc(claims, func(c Claim) bool { return c.JobID == job.ID })
		}
	}
	return claims, nil
}

// DropJob removes the job of a claim that has ended. One that stays would do nothing.
func (d *Driver) DropJob(ctx context.Context, c Claim) { _, _ = d.jobs.JobDelete(ctx, c.JobID) }

// Work calls work for the jobs that any node may do, and for those of this node's
// sites: up to workers at once for each. A job that work declines goes back to its
// queue. stop fetches no more, and returns once the calls under way have returned.
func (d *Driver) Work(workers int, work func(Job) (accepted bool)) (stop func(), err error) {
	pool, err := d.pool(riverConnections)
	if err != nil {
		return nil, err
	}
	config := &river.Config{
		ID: d.process, Logger: riverLogger(d.logger), Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{},
		FetchCooldown: fetchCooldown, FetchPollInterval: fetchPoll, JobTimeout: jobLife, RescueStuckJobsAfter: jobLife, JobStuckThreshold: 365 * 24 * time.Hour,
		CompletedJobRetentionPeriod: jobRetention, CancelledJobRetentionPeriod: jobRetention, DiscardedJobRetentionPeriod: jobRetention,
	}
	for _, siteID := range []string{"", d.home.ID, d.volume.ID} {
		config.Queues[queueOf(siteID)] = river.QueueConfig{MaxWorkers: min(workers, river.QueueNumWorkersMax)}
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(_ context.Context, job *river.Job[jobArgs]) error {
		if !work(Job{ID: job.ID, SessionID: job.Args.SessionID, Outline: job.Args.Outline}) {
			return river.JobSnooze(declineDelay)
		}
		return nil
	}))
	client, err := river.NewClient(riverpgxv5.New(pool), config)
	if err == nil {
		err = client.Start(context.Background())
	}
	if err != nil {
		pool.Close()
		return nil, err
	}
	return func() {
		_ = client.Stop(context.Background()) // fails only when its context ends
		pool.Close()
	}, nil
}

// riverLogger passes on a sample of River's complaints, as warnings. It makes
// several a second in an outage, and none means that work is lost.
func riverLogger(logger *slog.Logger) *slog.Logger {
	return slog.New(sampling{logger.Handler(), &rate.Sometimes{Interval: time.Minute}})
}

type sampling struct {
	slog.Handler
	sometimes *rate.Sometimes
}

func (s sampling) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && s.Handler.Enabled(ctx, slog.LevelWarn)
}

func (s sampling) Handle(ctx context.Context, record slog.Record) (err error) {
	record.Level = slog.LevelWarn
	s.sometimes.Do(func() { err = s.Handler.Handle(ctx, record) })
	return err
}

func (s sampling) WithAttrs(attrs []slog.Attr) slog.Handler {
	return sampling{s.Handler.WithAttrs(attrs), s.sometimes}
}

func (s sampling) WithGroup(name string) slog.Handler {
	return sampling{s.Handler.WithGroup(name), s.sometimes}
}
