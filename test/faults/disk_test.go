package faults

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/base/disk"
	"github.com/cadre/cadre/internal/core/backup"
	"github.com/cadre/cadre/internal/machine/machinetest"
	. "github.com/cadre/cadre/internal/testkit/apptest"
)

const (
	smallDiskEnv   = "FAULTS_SMALL_DISK"
	smallDiskBytes = 160 << 20
)

// onSmallDisk runs a test again in a mount namespace of its own, with a tmpfs.
func onSmallDisk(t *testing.T, test func(smallDisk)) {
	if dir := os.Getenv(smallDiskEnv); dir != "" {
		test(smallDisk{t, dir})
		return
	}
	machinetest.NeedSandbox(t)
	t.Parallel()
	dir := t.TempDir()
	again := exec.CommandContext(patient(t), "bwrap", "--die-with-parent", "--dev-bind", "/", "/", "--size", fmt.Sprint(smallDiskBytes), "--tmpfs", dir,
		Must(os.Executable())(t), "-test.v", "-test.run", "^"+t.Name()+"$",
		"-kills=0") // less patient than this process, so that a hang ends with its own report
	again.Env = append(os.Environ(), smallDiskEnv+"="+dir)
	if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()) {
		t.Fatalf("%v\n%s", err, output)
	}
}

type smallDisk struct {
	t   *testing.T
	dir string
}

func (d smallDisk) data() folder { return folder(filepath.Join(d.dir, "data")) }

// fill takes every free byte, as another program might.
func (d smallDisk) fill() {
	file := Must(os.OpenFile(filepath.Join(d.dir, "filler"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600))(d.t)
	defer file.Close()
	var err error
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	Equal(d.t, "the disk is full", errors.Is(err, syscall.ENOSPC), true)
}

func (d smallDisk) clear() { Equal(d.t, "making room", os.Remove(filepath.Join(d.dir, "filler")), nil) }

var waitsForRoom = regexp.MustCompile(`the disk is full; a result waits for room`)

// longResult is more than the database's log can take without growing, even compressed.
var longResult = func() string {
	noise := make([]byte, 4_500_000)
	_, _ = rand.Read(noise) // it never fails
	return base64.StdEncoding.EncodeToString(noise)
}()

func TestAFullDiskRefusesNewWorkAndKeepsAPaidReplyUntilThereIsRoom(t *testing.T) {
	onSmallDisk(t, func(d smallDisk) {
		h := newHeldTeam(t, d.data(), longResult)
		s := h.inFlight()
		thread := All(t, h.client.Threads(s.ID).All(h.ctx))[0]

		d.fill()
		close(h.letGo)

		Equal(t, "the server says that it waits", h.nodes[0].await(waitsForRoom, h.ctx.Done()) != nil, true)
		_, err := h.client.CreateSession(h.ctx, api.SessionCreate{AgentID: "lead", Message: "More."})
		Refused(t, err, api.CodeDiskFull, "disk is full", "cadre prune")
		_, err = h.client.UploadFile(h.ctx, "a.txt", []byte("Text."))
		Refused(t, err, api.CodeDiskFull)
		_, err = h.client.SendMessage(h.ctx, s.ID, api.MessageCreate{Message: longResult, Queue: true})
		Refused(t, err, api.CodeDiskFull)
		Equal(t, "readiness", h.readiness(), http.StatusInsufficientStorage)
		Equal(t, "the thread, which can still be read", Must(h.client.Session(h.ctx, thread.ID))(t).Status, api.StatusRunning)
		h.finish(h.command("backup", filepath.Join(t.TempDir(), "backup")), 0)

		d.clear()

		var result string
		for event, err := range h.client.StreamEvents(h.ctx, thread.ID, client.EventFilter{}) {
			if Must(event, err)(t).Type == api.EventSessionIdle {
				result = Must(h.client.Session(h.ctx, thread.ID))(t).Result
				break
			}
		}
		Equal(t, "the reply is whole", result == longResult, true)
		Equal(t, "calls of the reader after the first", len(h.arrived), 0)
		Equal(t, "readiness", h.readiness(), http.StatusOK)
	})
}

func TestANearlyFullDiskKeepsItsLastRoomForTheWorkInHand(t *testing.T) {
	onSmallDisk(t, func(d smallDisk) {
		h := newHeldTeam(t, d.data(), "Read.")
		s := h.inFlight()
		draft := Must(h.client.CreateBatch(h.ctx, api.BatchCreate{AgentID: "reader", Message: "Read.", OutputSchema: []byte(`{"type": "object"}`)}))(t)
		items := []api.BatchItem{{Input: []byte(`{"a": "b"}`)}}
		Must(h.client.AddBatchItems(h.ctx, draft.ID, items))(t)
		d.fill()
		filler := filepath.Join(d.dir, "filler")
		Equal(t, "leaving a little room", os.Truncate(filler, Must(os.Stat(filler))(t).Size()-disk.Floor/2), nil)

		_, err := h.client.AddBatchItems(h.ctx, draft.ID, items)
		Refused(t, err, api.CodeDiskFull, "new work needs")
		_, err = h.client.StartBatch(h.ctx, draft.ID, api.BatchStart{RunBudgetMicroUSD: new(int64(1_000_000))})
		Refused(t, err, api.CodeDiskFull)
		_, err = h.client.UploadSkill(h.ctx, api.SkillUpload{})
		Refused(t, err, api.CodeDiskFull)
		_, err = h.client.Apply(h.ctx, api.Apply{Agents: []api.AgentSpec{Spec("third")}})
		Refused(t, err, api.CodeDiskFull)

		Must(h.client.Apply(h.ctx, api.Apply{Agents: []api.AgentSpec{Spec("third")}, DryRun: true}))(t)
		Must(h.client.DeleteBatch(h.ctx, draft.ID))(t)
		close(h.letGo)
		Equal(t, "estimates", h.finished(s), 0)
	})
}

func TestASlowBackupIsCutOffBeforeItFillsTheDisk(t *testing.T) {
	onSmallDisk(t, func(d smallDisk) {
		h := newHeldTeam(t, d.data(), "Read.")
		upload := func(size int) {
			noise := make([]byte, size)
			Must(rand.Read(noise))(t)
			Must(h.client.UploadFile(h.ctx, "noise", noise))(t)
		}
		upload(16 << 20) // more than a connection buffers
		h.stopAll()      // which leaves no log
		h.start(0)
		d.fill()
		filler := filepath.Join(d.dir, "filler")
		Equal(t, "leaving room", os.Truncate(filler, Must(os.Stat(filler))(t).Size()-(48<<20)), nil)
		unbuffered := Must(client.New("http://"+Must(h.nextHost(h.ctx))(t), AdminKey, client.WithHTTPClient(&http.Client{Transport: direct})))(t)
		archive := Must(unbuffered.OpenBackup(h.ctx, client.BackupOptions{}))(t)
		defer archive.Close()

		for range 13 {
			upload(2 << 20)
		}
		_, err := backup.Verify(archive)

		Contains(t, fmt.Sprint(err), "not a whole backup")
		Equal(t, "the server says why", h.nodes[0].await(regexp.MustCompile(`log grew by over 24 MiB`), h.ctx.Done()) != nil, true)
	})
}

func (c *cluster) readiness() int {
	resp, err := c.RoundTrip(Must(http.NewRequestWithContext(c.ctx, http.MethodGet, "http://cluster/readyz", nil))(c.t))
	Equal(c.t, "asking", err, nil)
	defer resp.Body.Close()
	return resp.StatusCode
}

var diskIsFull = regexp.MustCompile(`(?m)^.*disk is full.*$`)

func TestAWorkloadLosesNothingToADiskThatKeepsFilling(t *testing.T) {
	onSmallDisk(t, func(d smallDisk) {
		w := newWorkload(t, d.data())
		w.outlasts = http.StatusInsufficientStorage
		var allowed atomic.Pointer[chan struct{}] // a model call waits for a value, or for the channel to be closed
		w.provider.onCall = func() {
			if calls := allowed.Load(); calls != nil {
				select {
				case <-*calls:
				case <-t.Context().Done():
				}
			}
		}
		w.begin()

		for round := range 3 {
			// A stop leaves no log, so each write needs a new block until the log starts over. Ten calls are too few for that.
			w.stopAll()
			calls := make(chan struct{})
			allowed.Store(&calls)
			w.start(0)
			for range 10 {
				select {
				case calls <- struct{}{}:
				case <-w.ctx.Done():
				}
			}
			d.fill()
			close(calls)
			if w.nodes[0].await(diskIsFull, w.ctx.Done()) == nil {
				t.Fatalf("no write of the work in hand failed in round %d: %v\n%s", round, context.Cause(w.ctx), w.log())
			}
			if round == 1 {
				w.kill(0)
				w.start(0)
			}
			d.clear()
		}
		w.end()

		e := w.gather()
		e.log = diskIsFull.ReplaceAllString(e.log, "")
		for id, decision := range e.decisions {
			if decision == api.DecisionAllow {
				e.commands[id] = max(e.commands[id], 1) // a command may have found no room for its line
			}
		}
		e.verify(allChecks())
	})
}

func TestPruneMakesRoomOnAFullDisk(t *testing.T) {
	onSmallDisk(t, func(d smallDisk) {
		h := newHeldTeam(t, d.data(), "Read.")
		close(h.letGo)
		for _, running := range []bool{true, false} {
			h.finished(h.inFlight())
			Must(h.client.UploadFile(h.ctx, "big", make([]byte, 2*disk.Floor)))(t)
			if !running {
				h.stopAll()
			}
			d.fill()

			report := Decode[api.Pruned](t, h.finish(h.command("prune", "--older-than", "0"), 0).stdout.String())

			Equal(t, "what went", []any{report.Runs, report.Files, report.DatabaseBytes >= 2*disk.Floor}, []any{1, 1, true})
			if !running {
				h.start(0)
			}
			Equal(t, "readiness", h.readiness(), http.StatusOK)
			d.clear()
			Must(h.client.Prune(h.ctx, api.Prune{OlderThanSeconds: new(int64(0))}))(t)
			Must(os.Stat(filepath.Join(string(d.data()), disk.ReserveFile)))(t)
		}
		h.audit()
	})
}
