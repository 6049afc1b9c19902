// Package id makes identifiers: a prefix and a ULID, so that they sort by age.
package id

import (
	"bytes"
	"crypto/sha256"
	"strings"
	"time"

	"github.com/oklog/ulid/v2"
)

// Kind is the prefix that says what an identifier names.
type Kind string

// The kinds.
const (
	Agent   Kind = "agt_"
	Session Kind = "ses_"
	Run     Kind = "run_"
	Event   Kind = "evt_"
	File    Kind = "fil_"
	Key     Kind = "key_"
	Ledger  Kind = "led_"
	Request Kind = "req_"
	Board   Kind = "brd_"
	Batch   Kind = "bat_"
	Eval    Kind = "evl_"
	Card    Kind = "crd_"
	Comment Kind = "bcm_"
	Machine Kind = "cmp_"
	Skill   Kind = "skl_"
	Vault   Kind = "vlt_"
	Call    Kind = "call_"
	Node    Kind = "nod_"
	Outcome Kind = "outc_"

	Schedule Kind = "sch_"
	Webhook  Kind = "whk_"
	Note     Kind = "mem_"
	Delivery Kind = "msg_"

	Trigger      Kind = "trg_"
	TriggerEvent Kind = "tev_"
)

// New returns a fresh identifier of this kind.
func (k Kind) New() string { return string(k) + ulid.Make().String() }

// For returns the identifier that a name always has, as if made at a time.
func (k Kind) For(name string, t time.Time) string {
	sum := sha256.Sum256([]byte(name))
	return string(k) + ulid.MustNew(ulid.Timestamp(t), bytes.NewReader(sum[:])).String()
}

// Earliest returns an identifier that sorts before those made from a time on.
func (k Kind) Earliest(t time.Time) string {
	return string(k) + ulid.MustNew(ulid.Timestamp(t), nil).String()
}

// Names reports whether text starts like an identifier of this kind.
func (k Kind) Names(text string) bool { return strings.HasPrefix(text, string(k)) }
