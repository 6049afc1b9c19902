package eval

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/base/text"
	"github.com/cadre/cadre/internal/core/batch"
	"github.com/cadre/cadre/internal/rules/score"
	"github.com/cadre/cadre/internal/store"
)

const (
	maxListed   = 1000
	itemsAtOnce = 500
)

// tally is a variant, with its result for each case.
type tally struct {
	api.EvalVariant
	cases []api.EvalResult
}

// View derives an eval's figures from its batches' rows.
func View(r *store.Reader, evalID string) (view api.Eval, err error) {
	batches, err := r.EvalBatches(evalID)
	if err != nil {
		return view, err
	} else if len(batches) == 0 {
		return view, fault.New(api.CodeNotFound, "there is no eval %q; GET /v1/evals lists them", text.Clip(evalID, 120))
	}
	slices.SortFunc(batches, func(a, b store.Batch) int { return cmp.Compare(a.Eval.Position, b.Eval.Position) })
	tallies := make([]tally, len(batches))
	for i, b := range batches {
		if tallies[i], err = tallyOf(r, b); err != nil {
			return view, err
		}
	}
	first := batches[0]
	view = api.Eval{
		ID: evalID, Object: "eval", Source: first.Plan.Source, Cases: len(tallies[0].cases), Repeat: first.Eval.Repeat,
		Variants: rank(tallies), CreatedAt: first.CreatedAt,
	}
	if view.Differences, err = listCases(r, first.ID, tallies, differ); err != nil {
		return view, err
	}
	view.Failures, err = listCases(r, first.ID, tallies, failAlike)
	return view, err
}

func tallyOf(r *store.Reader, b store.Batch) (t tally, err error) {
	view, err := batch.View(r, b)
	if err != nil {
		return t, err
	}
	t.EvalVariant = api.EvalVariant{
		Name: b.Eval.Variant, BatchID: b.ID, RunID: b.RunID, Agents: b.Eval.Agents,
		Unfinished: view.Counts.Pending + view.Counts.Running, Unreadable: view.Counts.Unreadable, ConsumedMicroUSD: view.ConsumedMicroUSD,
	}
	t.cases = make([]api.EvalResult, view.Counts.Total/b.Eval.Repeat)
	var cost int64
	var times []time.Duration
	for after := 0; after < view.Counts.Total; after += itemsAtOnce {
		rows, err := batch.Rows(r, b, after, itemsAtOnce)
		if err != nil {
			return t, err
		}
		for _, row := range rows {
			if row.Status == api.ItemUnreadable {
				t.resultOf(row).Why = "it cannot be read: " + row.Error
			}
			if row.Status != api.ItemDone && row.Status != api.ItemFailed {
				continue
			}
			s, err := r.Session(row.SessionID)
			if err != nil {
				return t, err
			}
			if t.count(row); s.Ended() {
				times = append(times, s.EndedAt.Sub(cmp.Or(s.StartedAt, s.CreatedAt)))
			}
			cost += row.CostMicroUSD
		}
	}
	if t.Unfinished == 0 {
		cost = t.ConsumedMicroUSD // which has their hand-offs and crew too
	}
	t.conclude(cost, times)
	return t, nil
}

func (t *tally) resultOf(row api.BatchRow) *api.EvalResult {
	return &t.cases[(row.Index-1)%len(t.cases)]
}

// count adds a trial that has ended.
func (t *tally) count(row api.BatchRow) {
	result := t.resultOf(row)
	why := score.Mismatch(row.Expected, row.Output)
	if row.Status == api.ItemFailed {
		why = row.Error
	}
	if result.Trials == 0 || result.Why == "" && why != "" {
		result.Why, result.SessionID = why, row.SessionID
	}
	t.Trials, result.Trials = t.Trials+1, result.Trials+1
	if row.Status == api.ItemDone && why == "" {
		t.Passed, result.Passed = t.Passed+1, result.Passed+1
	}
}

func (t *tally) conclude(cost int64, times []time.Duration) {
	tried := 0
	for _, result := range t.cases {
		tried += min(result.Trials, 1)
	}
	t.PassRate = float64(t.Passed) / float64(max(t.Trials, 1))
	t.PassRateLow, t.PassRateHigh = score.Interval(t.PassRate, tried)
	if t.Passed > 0 {
		t.CostPerPassMicroUSD = new(cost / int64(t.Passed))
	}
	if slices.Sort(times); len(times) > 0 {
		t.MedianMS = (times[(len(times)-1)/2] + times[len(times)/2]).Milliseconds() / 2
	}
}

// compare orders two results by how often they passed. One with no trial is like any other.
func compare(a, b api.EvalResult) int { return cmp.Compare(a.Passed*b.Trials, b.Passed*a.Trials) }

// rank finds the best variant, and tests each other against it, case by case.
func rank(tallies []tally) []api.EvalVariant {
	best := slices.MaxFunc(tallies, func(a, b tally) int {
		return cmp.Or(cmp.Compare(a.PassRate, b.PassRate), cmp.Compare(min(a.Trials, 1), min(b.Trials, 1)),
			cmp.Compare(b.ConsumedMicroUSD*int64(a.Trials), a.ConsumedMicroUSD*int64(b.Trials)))
	})
	variants := make([]api.EvalVariant, len(tallies))
	for i, t := range tallies {
		for c, result := range t.cases {
			order := compare(result, best.cases[c])
			t.Wins, t.Losses = t.Wins+max(order, 0), t.Losses+max(-order, 0)
		}
		t.Best = t.BatchID == best.BatchID
		t.PValue = min(score.SignTest(t.Wins, t.Losses)*float64(max(len(tallies)-1, 1)), 1)
		t.WithinNoise = !t.Best && t.PValue >= score.Significant
		variants[i] = t.EvalVariant
	}
	return variants
}

func differ(results []api.EvalResult) bool {
	return slices.ContainsFunc(results, func(a api.EvalResult) bool {
		return slices.ContainsFunc(results, func(b api.EvalResult) bool { return compare(a, b) != 0 })
	})
}

func failAlike(results []api.EvalResult) bool {
	return !differ(results) && slices.ContainsFunc(results, func(result api.EvalResult) bool { return result.Why != "" })
}

// listCases returns the first cases whose results are wanted.
func listCases(r *store.Reader, batchID string, tallies []tally, wanted func([]api.EvalResult) bool) ([]api.EvalDifference, error) {
	found := []api.EvalDifference{}
	for c := 0; c < len(tallies[0].cases) && len(found) < maxListed; c++ {
		results := make([]api.EvalResult, len(tallies))
		for i, t := range tallies {
			results[i] = t.cases[c]
		}
		if !wanted(results) {
			continue
		}
		items, err := r.Items(batchID, c, 1)
		if err != nil {
			return nil, err
		}
		item := items[0]
		found = append(found, api.EvalDifference{
			Index: c + 1, Item: nameOf(item), Input: json.RawMessage(item.Input), Expected: json.RawMessage(item.Expected), Results: results,
		})
	}
	return found, nil
}
