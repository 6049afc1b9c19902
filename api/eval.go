package api

import (
	"encoding/json"
	"time"
)

// Eval compares variants on the same cases. Each variant is a batch, and the figures
// are derived from the rows that those have so far.
type Eval struct {
	ID          string           `json:"id"`
	Object      string           `json:"object"`
	Source      string           `json:"source,omitempty" doc:"Where the cases come from."`
	Cases       int              `json:"cases"`
	Repeat      int              `json:"repeat" doc:"The trials that each variant has of each case."`
	Variants    []EvalVariant    `json:"variants" nullable:"false"`
	Differences []EvalDifference `json:"differences" nullable:"false" doc:"The cases on which the variants differ, up to 1,000. Lists leave them out."`
	Failures    []EvalDifference `json:"failures" nullable:"false" doc:"The other cases that a variant failed or could not read, up to 1,000. Lists leave them out."`
	CreatedAt   time.Time        `json:"created_at"`
}

// EvalVariant is how one variant has done.
type EvalVariant struct {
	Name                string     `json:"name"`
	BatchID             string     `json:"batch_id"`
	RunID               string     `json:"run_id,omitempty" doc:"Missing until its batch is started."`
	Agents              []AgentPin `json:"agents,omitempty" doc:"As it was created with."`
	Trials              int        `json:"trials" doc:"Those that have ended. One that gave no answer has not passed."`
	Unfinished          int        `json:"unfinished" doc:"The trials still to go, which are in no figure but consumed_micro_usd."`
	Unreadable          int        `json:"unreadable" doc:"The trials whose document it cannot read, which are in no other figure."`
	Passed              int        `json:"passed"`
	PassRate            float64    `json:"pass_rate" doc:"From 0 to 1."`
	PassRateLow         float64    `json:"pass_rate_low" doc:"With pass_rate_high, the 95% Wilson interval. It counts cases, so repeats do not narrow it."`
	PassRateHigh        float64    `json:"pass_rate_high"`
	ConsumedMicroUSD    int64      `json:"consumed_micro_usd"`
	CostPerPassMicroUSD *int64     `json:"cost_per_pass_micro_usd" doc:"The cost of all its ended trials, over those that passed. Null if none did."`
	MedianMS            int64      `json:"median_ms" doc:"From a trial's start to its end."`
	Best                bool       `json:"best" doc:"Set for the one with the highest pass rate, or the cheapest of equals."`
	Wins                int        `json:"wins" doc:"The cases that it passed more often than the best did."`
	Losses              int        `json:"losses" doc:"The cases that it passed less often."`
	PValue              float64    `json:"p_value" doc:"Of a two-sided sign test on wins and losses, multiplied by the number of comparisons."`
	WithinNoise         bool       `json:"within_noise" doc:"Set if it is not the best, and p_value is 0.05 or more."`
}

// EvalDifference is a case that not every trial passed.
type EvalDifference struct {
	Index    int             `json:"index" doc:"Its place among the cases, from 1."`
	Item     string          `json:"item" doc:"A document's name, or else the index."`
	Input    json.RawMessage `json:"input,omitempty"`
	Expected json.RawMessage `json:"expected,omitempty"`
	Results  []EvalResult    `json:"results" nullable:"false" doc:"One for each variant, in their order."`
}

// EvalResult is how a variant did on one case.
type EvalResult struct {
	Passed    int    `json:"passed"`
	Trials    int    `json:"trials"`
	Why       string `json:"why,omitempty" doc:"Why its first failed trial failed, or why it cannot read the case."`
	SessionID string `json:"session_id,omitempty" doc:"That trial, or else its first."`
}

// EvalCreate makes an eval of some drafts, each of which is then started as any batch is.
type EvalCreate struct {
	Variants []EvalVariantCreate `json:"variants" doc:"1 to 20 drafts with the same items. An item needs expected fields, unless its batch has an outcome."`
	Repeat   int                 `json:"repeat,omitempty" doc:"How often each case is tried: 1 to 100, by default 1."`
}

// EvalVariantCreate names a draft.
type EvalVariantCreate struct {
	Name    string     `json:"name"`
	BatchID string     `json:"batch_id"`
	Agents  []AgentPin `json:"agents,omitempty" doc:"Up to 1,000 versions of the agents that it works with, besides its batch's own."`
}
