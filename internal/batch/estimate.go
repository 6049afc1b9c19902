package batch

import (
	"cmp"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/agent"
	"github.com/cadre/cadre/internal/budget"
	"github.com/cadre/cadre/internal/document"
	"github.com/cadre/cadre/internal/store"
)

const (
	// framingBytes covers what a request holds beside the task: the protocol's
	// JSON, the documents' tags and submit_output's description.
	framingBytes = 600
	// A likely answer takes answerTokens, and fieldTokens for each of its fields.
	answerTokens = 30
	fieldTokens  = 25
)

// Estimate prices the items that a start would run, from their sizes alone.
func Estimate(r *store.Reader, models agent.Models, b store.Batch) (estimate api.BatchEstimate, err error) {
	version, err := r.AgentVersion(b.Plan.AgentID, b.Plan.AgentVersion)
	if err != nil {
		return estimate, err
	}
	spec := agent.Override(version.AgentSpec, b.Plan.Options.Overrides)
	m, err := models.Model(spec.Model)
	if err != nil {
		return estimate, err
	}
	shared, err := document.Find(r, b.Plan.Files)
	if err != nil {
		return estimate, err
	}
	common := reading{first: int64(framingBytes + len(spec.System) + len(b.Plan.Message) + len(b.Plan.Options.OutputSchema))}
	for _, file := range shared {
		common = common.with(store.ItemSize{TextBytes: file.TextSize, Parts: file.Parts})
	}
	sizes, err := r.SizesToRun(b.ID, b.Resumes)
	prices, limit := m.Windows[spec.Window].Prices, min(cmp.Or(spec.MaxOutputTokens, m.DefaultOutputTokens), m.MaxOutputTokens)
	answer := min(int64(answerTokens+fieldTokens*len(b.OutputFields)), limit)
	estimate = api.BatchEstimate{Object: "batch_estimate", Model: m.ID, Items: len(sizes)}
	for _, size := range sizes {
		likely, worst := common.with(size).cost(prices, answer, limit)
		estimate.LikelyMicroUSD += min(likely, *spec.Budget.MaxTaskMicroUSD)
		estimate.WorstMicroUSD += min(worst, *spec.Budget.MaxTaskMicroUSD)
	}
	return estimate, err
}

// reading is what one session reads: its first request, and the bytes that
// read_document then adds in so many parts.
type reading struct{ first, later, parts int64 }

func (r reading) with(size store.ItemSize) reading {
	if size.Parts == 0 {
		r.first += size.TextBytes
		return r
	}
	return reading{r.first + document.PartBytes, r.later + size.TextBytes - document.PartBytes, r.parts + int64(size.Parts) - 1}
}

// cost takes a call for each part, which repeats all before it with no cache.
func (r reading) cost(prices api.Prices, answer, limit int64) (likely, worst int64) {
	calls := r.parts + 1
	bytes := calls*r.first + calls*r.later/2
	likely = budget.Cost(api.TokenUsage{Input: budget.EstimateTokens(bytes), Output: answer + r.parts*answerTokens}, prices)
	templates := calls * budget.Input{HasTools: true}.Bound()
	return likely, budget.Quote{Input: bytes + templates, Output: calls * limit, Prices: prices}.Amount()
}
