package cluster

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/provider/scripted"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

func TestAClaimCostsNoTransactionOfItsOwn(t *testing.T) {
	t.Parallel()
	w := New(t, Steps(done), Options{Database: Postgres})
	w.Agent("clerk")
	w.Tamper(`CREATE TABLE writes (tx XID8, kind TEXT);
		CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			INSERT INTO writes VALUES (pg_current_xact_id(), TG_TABLE_NAME); RETURN NULL; END$$;
		CREATE TRIGGER note AFTER INSERT OR UPDATE OR DELETE ON claims FOR EACH ROW EXECUTE FUNCTION note();
		CREATE TRIGGER note AFTER INSERT OR UPDATE ON sessions FOR EACH ROW EXECUTE FUNCTION note()`)

	w.Run("clerk")
	w.Settle()

	Equal(t, "the transactions that queue, take and release it", w.Postgres.Text(t,
		"SELECT string_agg(kinds, '; ') FROM (SELECT string_agg(DISTINCT kind, ' and ') kinds FROM writes GROUP BY tx) each"),
		"claims and sessions; claims and sessions; claims and sessions")
}

func TestAJobThatHasBeenReplacedLeavesItsSessionAlone(t *testing.T) {
	t.Parallel()
	door := NewDoor()
	options := workers(1)
	options.Database = Postgres
	w := New(t, Cast{"busy": door.Before(Steps(done)), "clerk": Steps(done)}.Script, options)
	w.Start(api.SessionCreate{AgentID: w.Agent("busy").ID})
	w.Arrive(door, 1)
	id := w.Start(api.SessionCreate{AgentID: w.Agent("clerk").ID})
	w.Tamper("UPDATE claims SET job_id = -1, node_id = (SELECT id FROM nodes) WHERE node_id = ''")

	door.Open()
	for w.Postgres.Text(t, "SELECT COUNT(*) FROM river_job WHERE finalized_at IS NULL") != "0" && w.Ctx.Err() == nil {
		Equal(t, "calls by the old job", len(w.Requests("clerk")), 0)
	}

	Equal(t, "the session and its claim", []any{w.Session(id).Status, w.Postgres.Text(t, "SELECT job_id FROM claims")}, []any{api.StatusQueued, "-1"})
	w.Tamper("UPDATE claims SET node_id = ''") // whose job is lost, so it gets another
	Equal(t, "its calls in the end", w.Rest(id).ModelCalls, int64(1))
}

func TestAMessageThatRacesTheReleaseOfAClaimIsAnswered(t *testing.T) {
	t.Parallel()
	a, b := two(t, Steps(done, done), Options{})
	a.Agent("clerk")
	stall := stallAt(t, a, "UPDATE ON sessions", "NEW.stop_reason = 'end_turn'")
	id := a.Start(api.SessionCreate{AgentID: "clerk"})
	var err error

	stall.race(func() {}, func() { _, err = b.Client.SendMessage(b.Ctx, id, api.MessageCreate{Message: "More.", Queue: true}) })

	a.Settle()
	Equal(t, "the message, and the calls", []any{err, a.Session(id).ModelCalls}, []any{nil, int64(2)})
}

func TestANodeClaimsNoMoreSessionsThanItHasWorkers(t *testing.T) {
	t.Parallel()
	door := NewDoor()
	options := workers(2)
	options.Database = Postgres
	w := New(t, door.Before(Steps(done)), options)
	w.Agent("clerk")
	for range 4 {
		w.Start(api.SessionCreate{AgentID: "clerk"})
	}
	w.Arrive(door, 2)
	// The node fetches from its own site's queue as well, though its workers are all taken.
	w.Tamper("UPDATE river_job SET queue = (SELECT home FROM nodes) WHERE state = 'available'")
	for w.Postgres.Text(t, "SELECT COUNT(*) FROM river_job WHERE metadata ? 'snoozes'") != "2" && w.Ctx.Err() == nil {
		Equal(t, "claims", w.Postgres.Text(t, "SELECT COUNT(*) FROM claims WHERE node_id <> ''"), "2")
	}

	door.Open()
	w.Settle()
	Equal(t, "calls", len(w.Requests("clerk")), 4)
}

func TestAWideTeamDoesNotKeepALaterRunFromAWorker(t *testing.T) {
	t.Parallel()
	const members = 24
	door := NewDoor()
	options := workers(1)
	options.Database = Postgres
	var order []string
	cast := Cast{"lead": Steps(fanOut("reader", members), done), "reader": door.Before(Steps(done)), "clerk": Steps(done)}
	var mu sync.Mutex
	for name, script := range cast {
		cast[name] = func(ctx context.Context, req scripted.Request) scripted.Reply {
			mu.Lock()
			order = append(order, name)
			mu.Unlock()
			return script(ctx, req)
		}
	}
	w := New(t, cast.Script, options)
	w.Agent("lead", Leading(w.Agent("reader")))
	w.Agent("clerk")
	w.Start(api.SessionCreate{AgentID: "lead"})
	w.Arrive(door, 1)

	w.Start(api.SessionCreate{AgentID: "clerk"})
	door.Open()
	w.Settle()

	last := slices.Index(order, "clerk")
	Equal(t, "members went after the clerk", last > 0 && slices.Contains(order[last:], "reader"), true)
}
