package faults

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/model"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

const members = 8

// startNodes starts nodes that each have a fixed number of workers, and a lead that fans out to readers.
func startNodes(b *testing.B, nodes, workers int, roundTrip time.Duration, script scripted.Script) (*cluster, *postgres) {
	db := newPostgres(b, nodes)
	if roundTrip > 0 {
		db.nodeURL = strings.Replace(db.URL, db.Address(), delayed(b, db.Address(), roundTrip), 1)
	}
	c := newCluster(b, db, script, "1m")
	limits := fmt.Sprintf("limits: {running_sessions: %d, requests_per_minute: 1000000}\n", workers)
	Equal(b, "configuring", os.WriteFile(c.config, append(Must(os.ReadFile(c.config))(b), limits...), 0o600), nil)
	c.startAll()
	Must(c.client.CreateAgent(c.ctx, Spec("lead", Leading(Must(c.client.CreateAgent(c.ctx, Spec("reader")))(b)))))(b)
	return c, db
}

func instantFanOut() scripted.Script {
	var calls []model.ToolCall
	for i := range members {
		calls = append(calls, Send("reader", fmt.Sprintf("%1000d", i)))
	}
	return Cast{"lead": Steps(Do(append(calls, Wait())...), Say("Merged.")), "reader": Steps(Say(fmt.Sprintf("%1000d", 0)))}.Script
}

// runTeams does team runs, some at a time, and returns the model calls per second.
func (c *cluster) runTeams(runs, atOnce int) float64 {
	var group errgroup.Group
	group.SetLimit(atOnce)
	began := time.Now()
	for range runs {
		group.Go(func() error {
			s, err := c.client.CreateSession(c.ctx, api.SessionCreate{AgentID: "lead", Message: "Begin."})
			if err != nil {
				return err
			}
			run, err := c.client.WaitRun(c.ctx, s.RunID)
			if err == nil && run.StopReason != api.StopEndTurn {
				err = fmt.Errorf("%s stopped on %s: %s", run.ID, run.StopReason, run.Error)
			}
			return err
		})
	}
	Equal(c.t, "the runs", group.Wait(), nil)
	return float64(runs*(members+2)) / time.Since(began).Seconds()
}

// BenchmarkNodes gives one node and three the same work from an instant model. Both stay
// up and take short turns, so that a drift in the machine's speed falls on both.
func BenchmarkNodes(b *testing.B) {
	const rounds = 8
	type side struct {
		*cluster
		db                            *postgres
		secondsPerStep, busy, waiting float64
	}
	for _, setup := range []struct {
		roundTrip     time.Duration
		workers, runs int
	}{{0, 16, 250}, {2 * time.Millisecond, 1, 50}, {2 * time.Millisecond, 16, 150}} {
		b.Run(fmt.Sprintf("delay=%s/workers=%d", setup.roundTrip, setup.workers), func(b *testing.B) {
			for b.Loop() {
				var sides []*side
				for _, nodes := range []int{1, 3} {
					c, db := startNodes(b, nodes, setup.workers, setup.roundTrip, instantFanOut())
					c.runTeams(setup.runs, 50) // to open connections and prepare statements
					sides = append(sides, &side{cluster: c, db: db})
				}
				for turn := range 2 * rounds {
					s := sides[turn%2]
					load := sampleLoad(b, s.db)
					s.secondsPerStep += 1 / s.runTeams(setup.runs, 50) / rounds
					cores, waiters := load()
					s.busy, s.waiting = s.busy+cores/rounds, s.waiting+waiters/rounds
				}
				for _, s := range sides {
					nodes := s.db.nodes()
					b.ReportMetric(1/s.secondsPerStep, fmt.Sprint("steps/s-on-", nodes))
					b.ReportMetric(100*s.busy, fmt.Sprint("%CPU-on-", nodes))
					b.ReportMetric(s.waiting, fmt.Sprint("lock-waiters-on-", nodes))
					s.stopAll()
				}
				b.ReportMetric(sides[0].secondsPerStep/sides[1].secondsPerStep, "times")
			}
		})
	}
}

// sampleLoad returns a function that says how busy the machine's cores have been
// since, and how many transactions have waited for a lock on average.
func sampleLoad(b *testing.B, db *postgres) func() (busy, waiting float64) {
	ticks := func() (idle, all float64) {
		line, _, _ := strings.Cut(string(Must(os.ReadFile("/proc/stat"))(b)), "\n")
		for i, field := range strings.Fields(line)[1:9] {
			n := Must(strconv.ParseFloat(field, 64))(b)
			if all += n; i == 3 || i == 4 {
				idle += n
			}
		}
		return idle, all
	}
	idleBefore, allBefore := ticks()
	conn := Must(pgx.Connect(b.Context(), db.URL))(b)
	ctx, stop := context.WithCancel(b.Context())
	var sampler sync.WaitGroup
	var samples, waiters float64
	sampler.Go(func() {
		defer conn.Close(b.Context())
		for n := 0.0; conn.QueryRow(ctx, "SELECT COUNT(*) FROM pg_locks WHERE NOT granted").Scan(&n) == nil; time.Sleep(pollEvery) {
			samples, waiters = samples+1, waiters+n
		}
	})
	return func() (busy, waiting float64) {
		idle, all := ticks()
		stop()
		sampler.Wait()
		return 1 - (idle-idleBefore)/(all-allBefore), waiters / samples
	}
}

// BenchmarkTakeover times a kill -9 of the node that runs a session, up to that session's next model call.
func BenchmarkTakeover(b *testing.B) {
	calls := make(chan struct{}, 1)
	c, db := startNodes(b, 3, 16, 0, func(ctx context.Context, _ scripted.Request) scripted.Reply {
		calls <- struct{}{}
		<-ctx.Done()
		return Say("Too late.")
	})
	Must(c.client.CreateSession(c.ctx, api.SessionCreate{AgentID: "reader", Message: "Begin."}))(b)
	<-calls
	var worst, total time.Duration
	for b.Loop() {
		node := 0
		for holder := db.Text(b, "SELECT node_id FROM claims"); c.memberID(node) != holder; {
			node++
		}
		began := time.Now()
		c.kill(node)
		<-calls
		worst, total = max(worst, time.Since(began)), total+time.Since(began)
		c.start(node)
	}
	b.ReportMetric(total.Seconds()/float64(b.N), "s-mean")
	b.ReportMetric(worst.Seconds(), "s-worst")
}

// BenchmarkCostOfAStep finds what each step costs PostgreSQL.
func BenchmarkCostOfAStep(b *testing.B) {
	const runs = 100
	for b.Loop() {
		c, db := startNodes(b, 1, 16, 0, instantFanOut())
		counters := map[string]string{
			"commits/step":   "SELECT SUM(n_tup_ins + n_tup_upd) FROM pg_stat_user_tables WHERE relname = 'receipts'",
			"rows/step":      "SELECT SUM(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_user_tables",
			"WAL-bytes/step": "SELECT pg_current_wal_lsn() - '0/0'",
			"bytes/step":     "SELECT pg_database_size(current_database())",
		}
		read := func(query string) float64 { return Must(strconv.ParseFloat(db.Text(b, query), 64))(b) }
		before := map[string]float64{}
		for unit, query := range counters {
			before[unit] = read(query)
		}
		c.runTeams(runs, 50)
		c.stopAll() // a connection reports its rows as it ends
		for unit, query := range counters {
			b.ReportMetric((read(query)-before[unit])/(runs*(members+2)), unit)
		}
	}
}
