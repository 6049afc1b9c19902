package server

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/fault"
	"github.com/cadre/cadre/internal/store"
)

const (
	idempotencyHeader   = "Idempotency-Key"
	maxIdempotencyBytes = 255
)

// idempotency records a POST's answer in the transaction of its change, so no
// crash can part them. A refused request changes nothing, and leaves no record.
//
// An answer may hold a new key's secret, so it is sealed under the caller's own
// key, of which the store has only a hash. The zero value records nothing.
type idempotency struct {
	id, request string
	seal        cipher.AEAD
}

func idempotencyOf(r *request) (idempotency, error) {
	key := r.Header.Get(idempotencyHeader)
	if key == "" || r.Method != http.MethodPost {
		return idempotency{}, nil
	}
	if len(key) > maxIdempotencyBytes {
		return idempotency{}, fault.Invalid(idempotencyHeader, "is too long; keep it to %d bytes", maxIdempotencyBytes)
	}
	_, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	derive := func(purpose string, data []byte) []byte {
		mac := hmac.New(sha256.New, []byte(strings.TrimSpace(secret)))
		mac.Write([]byte(purpose + "\n" + key + "\n"))
		mac.Write(data)
		return mac.Sum(nil)
	}
	block, err := aes.NewCipher(derive("seal", nil))
	if err != nil {
		return idempotency{}, err
	}
	seal, err := cipher.NewGCMWithRandomNonce(block)
	return idempotency{
		id: hex.EncodeToString(derive("id", nil)), request: hex.EncodeToString(derive(r.URL.RequestURI(), r.body)), seal: seal,
	}, err
}

func (i idempotency) recall(tx *store.Tx) (answer []byte, found bool, err error) {
	if i.id == "" {
		return nil, false, nil
	}
	replay, err := tx.Replay(i.id)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, false, nil
	case err != nil:
		return nil, false, err
	case replay.Request != i.request:
		return nil, false, fault.Field(api.CodeIdempotencyConflict, idempotencyHeader, "was used for another route or body; use a new key for a new request")
	}
	answer, err = i.seal.Open(nil, nil, replay.Answer, nil)
	return answer, true, err
}

func (i idempotency) record(tx *store.Tx, answer []byte) error {
	if i.id == "" {
		return nil
	}
	return tx.InsertReplay(store.Replay{ID: i.id, Request: i.request, Answer: i.seal.Seal(nil, nil, answer, nil)})
}
