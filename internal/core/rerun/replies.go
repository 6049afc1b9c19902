package rerun

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"sync"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/core/intake"
	"github.com/cadre/cadre/internal/rules/reuse"
	"github.com/cadre/cadre/internal/store"
)

// replyBody is the record of a model call.
type replyBody struct {
	// Reply lacks its words if the conversation's message with the ordinal Message has them as they came.
	reuse.Reply
	Message int  `json:"message,omitempty"`
	Own     bool `json:"own,omitempty"`
	// At is when it came, in microseconds since 1970.
	At int64 `json:"at,omitempty"`
	// Parts are those of the request, in a run that records.
	Parts []string `json:"parts,omitempty"`
}

// Exchange is a request with its reply.
type Exchange struct {
	Request reuse.Request
	Reply   reuse.Reply
	// Ordinal is the reply's in the conversation, or 0 for a summary or advice. Verbatim is set if it stands there as it came.
	Ordinal  int
	Verbatim bool
}

// Keep records an exchange, in the transaction that has acted on its reply.
func Keep(tx *store.Tx, s *store.Session, plan store.Reuse, e Exchange) error {
	body := replyBody{Reply: e.Reply, Message: e.Ordinal, Own: !e.Verbatim, At: tx.Now.UnixMicro()}
	if e.Verbatim {
		body.Text, body.Calls = "", nil
	}
	if plan.Record {
		body.Parts = e.Request.Parts()
	}
	return tx.InsertRecord(s, e.Request.Key, body)
}

// Recalled is a reply that a session may take.
type Recalled struct {
	reuse.Reply
	// Results has the assignments whose results the first session went on to read, for each of its waits.
	Results [][]int
}

// Library finds recorded replies. Its zero value is ready, and it is safe for concurrent use.
type Library struct {
	mu sync.Mutex
	// player is that of the last replay, whose run is playing.
	player  *reuse.Player
	playing string
}

// Recall returns the recorded reply to a request. If there is none and the run may send nothing, whyNot says so.
func (l *Library) Recall(r *store.Reader, s *store.Session, plan store.Reuse, request reuse.Request, limit int64) (found *Recalled, whyNot string, err error) {
	if plan.Replay != "" {
		return l.replay(r, s, request, limit)
	}
	if !isFresh(s, plan) {
		found, err = recall(r, s, plan.From, request, limit)
	}
	if found == nil && plan.DryRun {
		whyNot = "This call would be paid for."
	}
	return found, whyNot, err
}

func isFresh(s *store.Session, plan store.Reuse) bool {
	return slices.Contains(plan.Fresh, s.AgentName) || s.Options.Label != "" && slices.Contains(plan.Fresh, s.Options.Label)
}

func recall(r *store.Reader, s *store.Session, firstID string, request reuse.Request, limit int64) (*Recalled, error) {
	records, err := ownFirst(r, s, firstID, request.Key)
	if err != nil {
		return nil, err
	}
	for _, record := range records {
		body, err := readReply(r, record)
		if err != nil {
			return nil, err
		}
		if body.Fits(limit) {
			results, err := resultsAfter(r, record)
			return &Recalled{body.Reply, results}, err
		}
	}
	return nil, nil //nolint:nilnil // The call is new.
}

func readReply(r *store.Reader, record store.Record) (body replyBody, err error) {
	if err := json.Unmarshal(record.Body, &body); err != nil || body.Own {
		return body, err
	}
	message, err := r.Message(record.SessionID, body.Message)
	body.Text, body.Calls = message.Text, reuse.CallsOf(message)
	return body, err
}

// ownFirst returns the first run's records of something. Several sessions may have asked the same and got
// different answers, so that of the session in the same place comes first, and that of the same step.
func ownFirst(r *store.Reader, s *store.Session, firstID, digest string) ([]store.Record, error) {
	records, err := r.Records(firstID, digest)
	if err != nil || len(records) < 2 {
		return records, err
	}
	place, err := placeOf(r, s)
	twin := ""
	for i := 0; i < len(place) && err == nil; i++ {
		twin, err = r.NthSibling(firstID, twin, place[i])
	}
	distance := func(record store.Record) int64 {
		if steps := record.Step - s.ModelCalls - s.ReusedCalls; record.SessionID == twin {
			return max(steps, -steps)
		}
		return 1 << 40
	}
	slices.SortStableFunc(records, func(a, b store.Record) int { return cmp.Compare(distance(a), distance(b)) })
	return records, err
}

// placeOf returns a session's rank among its siblings, after that of each of its owners.
func placeOf(r *store.Reader, s *store.Session) (place []int, err error) {
	if s.IsThread() {
		owner, err := r.Session(s.ParentID)
		if err != nil {
			return nil, err
		}
		if place, err = placeOf(r, owner); err != nil {
			return nil, err
		}
	}
	rank, err := r.SiblingsBefore(s)
	return append(place, rank), err
}

// wordPlace returns a session's place in a recording. An eval's has a run for each variant, whose number comes first.
func wordPlace(r *store.Reader, s *store.Session) (words string, err error) {
	batchID, err := r.BatchOfRun(s.RunID)
	if batchID != "" {
		var b store.Batch
		if b, err = r.Batch(batchID); b.Eval.Position > 0 {
			words = strconv.Itoa(b.Eval.Position + 1)
		}
	}
	place, placeErr := placeOf(r, s)
	for _, rank := range place {
		words += "/" + strconv.Itoa(rank+1)
	}
	return words, cmp.Or(err, placeErr)
}

// resultsAfter returns what store.Tx.RecordResults noted between a reply and the next.
func resultsAfter(r *store.Reader, reply store.Record) (results [][]int, err error) {
	records, err := r.Records(reply.RunID, store.ResultsDigest(reply.SessionID, reply.Step))
	for _, record := range records {
		var ordinals []int
		err = cmp.Or(err, json.Unmarshal(record.Body, &ordinals))
		results = append(results, ordinals)
	}
	return results, err
}

func (l *Library) replay(r *store.Reader, s *store.Session, request reuse.Request, limit int64) (*Recalled, string, error) {
	player, err := l.playerOf(r, s.RunID)
	if fault.Is(err, api.CodeValidationFailed) || fault.Is(err, api.CodeNotFound) {
		return nil, "The recording has been pruned. Start the replay again.", nil
	} else if err != nil {
		return nil, "", err
	}
	calls := slices.DeleteFunc(slices.Clone(player.Find(request)), func(call reuse.Call) bool { return !call.Fits(limit) })
	if len(calls) == 0 {
		return nil, "The recording lacks this request of " + s.AgentName + ". " + player.Difference(s.AgentName, request), nil
	}
	place, err := wordPlace(r, s)
	call := calls[max(slices.IndexFunc(calls, func(call reuse.Call) bool { return call.Place == place }), 0)]
	return &Recalled{call.Reply, call.Results}, "", err
}

func (l *Library) playerOf(r *store.Reader, runID string) (*reuse.Player, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.playing == runID {
		return l.player, nil
	}
	run, err := r.Run(runID)
	if err != nil {
		return nil, err
	}
	recording, readErr := intake.ReadRecording(r, run.Reuse.Replay)
	folder, err := folderOf(r, run)
	if err := cmp.Or(readErr, err); err != nil {
		return nil, err
	}
	l.player, l.playing = reuse.NewPlayer(recording, folder, run.Reuse.File), runID
	return l.player, nil
}

func folderOf(r *store.Reader, run store.Run) (string, error) {
	if run.MachineID == "" {
		return "", nil
	}
	m, err := r.Machine(run.MachineID)
	return m.Mounted, err
}
