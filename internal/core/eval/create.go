// Package eval compares variants of an agent or a team on the same cases.
//
// An eval is only a name for some batches with the same items. It runs nothing
// and stores no figure, so it has the caps and the recovery of any batch.
package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/id"
	"github.com/cadre/cadre/internal/core/batch"
	"github.com/cadre/cadre/internal/core/registry"
	"github.com/cadre/cadre/internal/store"
)

const (
	maxVariants  = 20
	maxRepeat    = 100
	maxNameBytes = 200
)

// Create checks that some drafts can be compared, and returns the id of their eval.
func Create(tx *store.Tx, req api.EvalCreate) (string, error) {
	switch {
	case len(req.Variants) == 0 || len(req.Variants) > maxVariants:
		return "", fault.Invalid("variants", "has %d; give 1 to %d", len(req.Variants), maxVariants)
	case req.Repeat < 0 || req.Repeat > maxRepeat:
		return "", fault.Invalid("repeat", "is %d; give 1 to %d", req.Repeat, maxRepeat)
	}
	evalID := id.Eval.New()
	var cases []store.Item
	for i, variant := range req.Variants {
		param := fmt.Sprintf("variants[%d]", i)
		if strings.TrimSpace(variant.Name) == "" || len(variant.Name) > maxNameBytes ||
			slices.ContainsFunc(req.Variants[:i], func(other api.EvalVariantCreate) bool { return other.Name == variant.Name }) {
			return "", fault.Invalid(param, "needs a name of its own, of up to %d bytes", maxNameBytes)
		}
		b, items, err := draftOf(tx, variant)
		if err == nil {
			b.Plan.Grants.Pins, err = registry.Pins(tx.Reader, variant.Agents)
		}
		if err != nil {
			return "", fault.Under(param, err)
		}
		b.Plan.Grants.Pins[b.Plan.AgentID] = b.Plan.AgentVersion
		if i == 0 {
			cases = items
		}
		if !slices.EqualFunc(cases, items, func(a, b store.Item) bool { return a.Digest == b.Digest && a.Expected == b.Expected }) {
			return "", fault.Invalid(param, "has other items than the first; give each draft the same, in the same order")
		}
		b.Eval = store.EvalPart{ID: evalID, Variant: variant.Name, Position: i, Repeat: cmp.Or(req.Repeat, 1), Agents: variant.Agents}
		if err := join(tx, b, len(items)); err != nil {
			return "", err
		}
	}
	return evalID, nil
}

// draftOf returns a draft with its items, each of which must be able to fail.
func draftOf(tx *store.Tx, variant api.EvalVariantCreate) (store.Batch, []store.Item, error) {
	b, err := batch.Lock(tx, variant.BatchID)
	if err != nil {
		return b, nil, err
	}
	items, err := tx.Items(b.ID, 0, batch.MaxItems)
	switch unjudged := slices.IndexFunc(items, func(item store.Item) bool { return item.Expected == "" }); {
	case err != nil:
	case b.RunID != "" || b.Resumes != "" || b.Eval.ID != "":
		err = fault.New(api.CodeStateConflict, "batch %s has been started, resumes another or is in an eval; make a new draft", b.ID)
	case len(items) == 0:
		err = fault.New(api.CodeValidationFailed, "batch %s has no items; add the cases first", b.ID)
	case unjudged >= 0 && !b.Plan.Judged:
		err = fault.New(api.CodeValidationFailed, "case %s has no expected field, and %s has no outcome, so any answer would pass; give one of the two",
			nameOf(items[unjudged]), variant.Name)
	}
	return b, items, err
}

func nameOf(item store.Item) string { return cmp.Or(item.Name, strconv.Itoa(item.Ordinal)) }

func join(tx *store.Tx, b store.Batch, cases int) error {
	if cases*b.Eval.Repeat > batch.MaxItems {
		return fault.Invalid("repeat", "brings a variant to over %d trials; lower it, or give fewer cases", batch.MaxItems)
	}
	for round := 1; round < b.Eval.Repeat; round++ {
		if err := tx.RepeatItems(b.ID, cases, cases*round); err != nil {
			return err
		}
	}
	return tx.JoinEval(b)
}
