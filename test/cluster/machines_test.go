package cluster

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/base/clock"
	"github.com/cadre/cadre/internal/core/backup"
	"github.com/cadre/cadre/internal/machine/machinetest"
	"github.com/cadre/cadre/internal/provider/scripted"
	"github.com/cadre/cadre/internal/store/postgres"
	"github.com/cadre/cadre/internal/store/storetest"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

var equipped = WithTools(`{"configs": {"bash": {"permission": "allow"}}}`)

// diarist adds a line to its workspace's diary at each message, and says how many that has.
func diarist(_ context.Context, req scripted.Request) scripted.Reply {
	if Step(req)%2 == 0 {
		return Do(Bash("echo line >> diary; grep -c line diary"))
	}
	return Say(strings.Fields(req.Last().Text)[0])
}

// firstLine has a diarist write once, while there is one node.
func firstLine(t *testing.T, options Options) (w *World, id string) {
	t.Helper()
	machinetest.NeedSandbox(t)
	w = New(t, diarist, options)
	s := w.Run(w.Agent("diarist", equipped).ID)
	Equal(t, "lines", s.Result, "1")
	return w, s.ID
}

func again(w *World, id string) {
	w.T.Helper()
	Must(w.Client.SendMessage(w.Ctx, id, api.MessageCreate{Message: "Again."}))(w.T)
}

func TestAToolCallIsNotStartedByANodeThatHasLostItsSessionNorRepeatedByTheNext(t *testing.T) {
	t.Parallel()
	w, id := firstLine(t, Options{Database: Postgres})
	// The session passes on at the very moment at which its call is marked as started.
	w.Tamper(`CREATE FUNCTION take_over() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
			NEW.epoch = NEW.epoch + 1; UPDATE claims SET again = TRUE; RETURN NEW; END$$;
		CREATE TRIGGER take_over BEFORE UPDATE ON sessions FOR EACH ROW
			WHEN (NEW.state LIKE '%"stage":"started"%' AND OLD.state NOT LIKE '%"stage":"started"%') EXECUTE FUNCTION take_over()`)

	again(w, id)
	w.Settle()

	_, diary := w.HTTP(http.MethodGet, "/v1/sessions/"+id+"/files/diary", "")
	Equal(t, "the diary", diary, "line\n")
	Contains(t, w.Requests("diarist")[3].Last().Text, "outcome is unknown")
}

func TestATeamRunsWhereItsWorkspaceIsAndAnyNodeServesItsFiles(t *testing.T) {
	t.Parallel()
	machinetest.NeedSandbox(t)
	nodes := three(t, Cast{"lead": Steps(fanOut("member", 9), done), "member": diarist}.Script, workers(1))
	w := nodes[0]
	w.Agent("lead", equipped, Leading(w.Agent("member", equipped)))

	lead := w.Run("lead")

	var workspaces []string
	for i, node := range nodes {
		workspaces = append(workspaces, Must(filepath.Glob(filepath.Join(node.DataDir, "workspaces", "*")))(t)...)
		files := "/v1/sessions/" + lead.ID + "/files"
		put, _ := node.HTTP(http.MethodPut, fmt.Sprint(files, "/from%20", i), "Hello.")
		_, diary := node.HTTP(http.MethodGet, files+"/diary", "")
		_, listing := node.HTTP(http.MethodGet, files, "")
		missing, _ := node.HTTP(http.MethodGet, files+"/none", "")
		Equal(t, "answers", []any{put, diary, strings.Count(listing, `"from `), missing}, []any{http.StatusOK, strings.Repeat("line\n", 9), i + 1, http.StatusNotFound})
	}
	Equal(t, "workspaces", len(workspaces), 1)
}

func TestWithoutItsNodeASessionWaitsAndSaysSo(t *testing.T) {
	t.Parallel()
	home, id := firstLine(t, Options{Database: Postgres})
	other := home.AddNode("")
	home.Stop()

	again(other, id)

	other.Await(id, api.EventSessionDegraded, 1)
	s := other.Session(id)
	Equal(t, "state", []any{s.Status, other.Events(id, api.EventSessionDegraded)[0]["reason"], len(home.Requests("diarist"))}, []any{api.StatusQueued, "node_unavailable", 2})
	Contains(t, s.Error, home.DataDir, "no running node")
	status, answer := other.HTTP(http.MethodGet, "/v1/sessions/"+id+"/files", "")
	Equal(t, "its files", status, http.StatusServiceUnavailable)
	Contains(t, answer, home.DataDir)

	// An empty disk in its place is not the old one.
	kept := filepath.Join(t.TempDir(), "kept")
	Equal(t, "moving it", os.Rename(home.DataDir, kept), nil)
	home.Open()
	status, _ = home.HTTP(http.MethodGet, "/v1/sessions/"+id+"/files", "")
	Equal(t, "its files on an empty disk", status, http.StatusServiceUnavailable)
	home.Stop()

	home.DataDir = kept
	home.Open()
	s = other.Rest(id)
	Equal(t, "afterwards", []string{s.Result, s.Error}, []string{"2", ""})
}

func TestOnASharedVolumeAnotherNodeTakesOver(t *testing.T) {
	t.Parallel()
	volume := t.TempDir()
	first, id := firstLine(t, Options{Database: Postgres, Volume: volume})
	other := first.AddNode(volume)
	keeper := func() string {
		return first.Postgres.Text(t, "SELECT url FROM nodes, placements WHERE home = keeper_id")
	}
	for range 3 {
		again(other, id)
		other.Settle()
		Equal(t, "the node that runs it", keeper(), first.URL)
	}
	first.Stop()

	again(other, id)

	Equal(t, "lines, and the node", []string{other.Rest(id).Result, keeper()}, []string{"5", other.URL})
}

func TestNothingRunsOnAVolumeThatHasBeenUnmounted(t *testing.T) {
	t.Parallel()
	volume, log := filepath.Join(t.TempDir(), "volume"), make(complaints, 1)
	Equal(t, "making it", os.Mkdir(volume, 0o700), nil)
	w, id := firstLine(t, Options{Database: Postgres, Volume: volume, ExpectedLog: "mount its volume again", Log: log})
	Equal(t, "unmounting it", os.Rename(volume, volume+".away"), nil)

	again(w, id)

	<-log
	status, _ := w.HTTP(http.MethodPut, "/v1/sessions/"+id+"/files/new", "Hello.")
	Equal(t, "a file", status, http.StatusServiceUnavailable)
	Equal(t, "its mount point", os.Mkdir(volume, 0o700), nil)
	_, err := postgres.Open(t.Context(), t.TempDir(), clock.System{}, postgres.Options{URL: w.Postgres.URL, Volume: volume, Logger: storetest.Quiet})
	Contains(t, fmt.Sprint(err), "mount it")
	Equal(t, "leaving that empty", os.Remove(volume), nil)
	Equal(t, "mounting it", os.Rename(volume+".away", volume), nil)
	Equal(t, "lines", w.Rest(id).Result, "2")
}

// complaints is signalled when an error is logged.
type complaints chan struct{}

func (c complaints) Write(line []byte) (int, error) {
	if strings.Contains(string(line), `"ERROR"`) && len(c) == 0 {
		c <- struct{}{}
	}
	return len(line), nil
}

func TestAnEmbeddedDeploymentMovesWithItsWorkspacesAndComesBackInABackup(t *testing.T) {
	t.Parallel()
	old, id := firstLine(t, Options{Database: Embedded})
	old.Stop()
	folder := filepath.Join(t.TempDir(), "moved")
	Equal(t, "copying it", os.CopyFS(folder, os.DirFS(old.DataDir)), nil)

	moved := New(t, diarist, Options{Database: Postgres, DataDir: folder})
	apart := moved.AddNode("")
	again(apart, id)

	Equal(t, "lines on PostgreSQL", apart.Rest(id).Result, "2")
	for node, warnings := range map[*World]int{apart: 1, moved: 0} {
		archive, restored := Must(node.Client.OpenBackup(node.Ctx, client.BackupOptions{}))(t), t.TempDir()
		manifest := Must(backup.Restore(t.Context(), archive, restored))(t)
		archive.Close()
		if Equal(t, "warnings of workspaces elsewhere", len(manifest.Warnings), warnings); warnings == 0 {
			back := New(t, diarist, Options{Database: Embedded, DataDir: restored})
			again(back, id)
			Equal(t, "lines back on SQLite", back.Rest(id).Result, "3")
		}
	}

	moved.Stop()
	_, err := postgres.Open(t.Context(), folder, clock.System{}, postgres.Options{URL: moved.Postgres.URL, Volume: t.TempDir(), Logger: storetest.Quiet})
	Contains(t, fmt.Sprint(err), "make that folder the volume")
	heir := apart.AddNode(folder)
	again(heir, id)
	Equal(t, "lines with the folder as a volume", heir.Rest(id).Result, "3")
}

func TestASessionWhoseSiteIsLostCanBeCancelledAndLeavesNoJob(t *testing.T) {
	t.Parallel()
	home, id := firstLine(t, Options{Database: Postgres})
	other := home.AddNode("")
	home.Stop()
	again(other, id)
	other.Await(id, api.EventSessionDegraded, 1)

	Must(other.Client.CancelRun(other.Ctx, other.Session(id).RunID))(t)

	status, jobs := other.Rest(id).Status, ""
	for jobs != "0" && other.Ctx.Err() == nil { // a job is dropped just after the commit that ends its claim, with no signal
		jobs = other.Postgres.Text(t, "SELECT COUNT(*) FROM river_job WHERE state = 'available'")
	}
	Equal(t, "its status, and jobs", []any{status, jobs}, []any{api.StatusCancelled, "0"})
}
