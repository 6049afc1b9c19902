package managed

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/plainjson"
	"github.com/cadre/cadre/internal/store"
)

// The SDKs repeat a POST whose answer was lost, and send no key by which to
// know it. So a request that must not happen twice is known by its bytes.

// retryWindow is longer than the ten minutes for which an SDK waits for an answer.
const retryWindow = 15 * time.Minute

func fingerprint(r Request, slot int64) string {
	return fmt.Sprintf("managed:%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %d %s", r.KeyID, r.URL.Path, slot, r.Body)))
}

// replayed gives a repeat the first answer. It is for a request that answers a
// call, and so cannot be meant twice.
func replayed(r Request, change Change) Change {
	id := fingerprint(r, 0)
	return func(tx *store.Tx) (any, error) {
		if earlier, err := tx.Replay(id); !errors.Is(err, store.ErrNotFound) {
			return json.RawMessage(earlier.Answer), err
		}
		out, err := change(tx)
		if err != nil {
			return nil, err
		}
		answer, err := plainjson.Marshal(out)
		if err != nil {
			return nil, err
		}
		return answer, tx.InsertReplay(store.Replay{ID: id, Answer: answer})
	}
}

// notRetried refuses an SDK's retry of a request that has lately taken effect. It
// is for a message, which can be meant twice: the attempt that this one repeats
// may never have come, so to replay an answer could lose it in silence.
func notRetried(r Request, change Change) Change {
	if r.Header.Get("Idempotency-Key") != "" {
		return change // the server tells its repeats for certain
	}
	attempts := r.Header.Get("X-Stainless-Retry-Count")
	isRetry := attempts != "" && attempts != "0"
	return func(tx *store.Tx) (any, error) {
		slot := tx.Now.UnixNano() / int64(retryWindow)
		id := fingerprint(r, slot)
		seen, err := onRecord(tx, id)
		seenBefore := false
		if isRetry && err == nil {
			seenBefore, err = onRecord(tx, fingerprint(r, slot-1))
		}
		if err != nil {
			return nil, err
		}
		if isRetry && (seen || seenBefore) {
			return nil, fault.New(api.CodeIdempotencyConflict, "this is a retry, and the same request has already taken effect, so it was not carried out again; "+
				"list the events or sessions to see it. With an Idempotency-Key header, a retry gets the first answer")
		}
		out, err := change(tx)
		if err != nil || seen {
			return out, err
		}
		return out, tx.InsertReplay(store.Replay{ID: id, Answer: []byte("{}")})
	}
}

func onRecord(tx *store.Tx, id string) (bool, error) {
	_, err := tx.Replay(id)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
