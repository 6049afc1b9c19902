package harness

import (
	"slices"

	"github.com/cadre/cadre/internal/budget"
	"github.com/cadre/cadre/internal/model"
)

const cautiousBytesPerKiloToken = 3000

// roomInBytes is how much text fits a model's window beside an output limit.
func roomInBytes(m model.Model, outputLimit, bytesPerKiloToken int64) int {
	return int((m.ContextWindow*9/10 - outputLimit) * bytesPerKiloToken / 1000)
}

// contextSize is an estimate, in tokens, of the next request.
type contextSize struct {
	window, reserve int64 // the model's, and the part kept for the reply
	total           int64
	fixed           int64 // the system prompt and the tools
	// latest is the model's last reply and all that followed, from latestStart
	// on. It is never summarised. latestStart is 0 if the model has not replied.
	latest      int64
	latestStart int
	// bytesPerKiloToken is as measured, or else cautious.
	bytesPerKiloToken int64
}

func (w *worker) measure(m model.Model) contextSize {
	size := contextSize{window: m.ContextWindow, reserve: min(w.outputLimit(m), m.ContextWindow/4), bytesPerKiloToken: cautiousBytesPerKiloToken}
	fixedBytes := len(w.setup.System)
	for _, tool := range w.setup.Tools.Definitions {
		fixedBytes += len(tool.Description) + len(tool.Parameters)
	}
	size.fixed = budget.EstimateTokens(int64(fixedBytes))
	for i, message := range slices.Backward(w.context) {
		if message.Role == model.Assistant {
			size.latestStart = i
			break
		}
	}
	size.latest = estimate(w.context[size.latestStart:])
	size.total = size.fixed + estimate(w.context[:size.latestStart]) + size.latest
	// The last request held all but the latest turn.
	if prefix := w.session.Prefix; prefix.Model == m.ID && prefix.Tokens > 0 && size.latestStart > 0 {
		size.total = prefix.Tokens + size.latest
		size.bytesPerKiloToken = min(max(prefix.Bytes*1000/prefix.Tokens, 1000), 5000)
	}
	return size
}

func estimate(messages []model.Message) int64 {
	bytes := 0
	for _, message := range messages {
		bytes += len(message.Text)
		for _, call := range message.Calls {
			bytes += len(call.Name) + len(call.Args)
		}
	}
	return budget.EstimateTokens(int64(bytes))
}

type advice int

const (
	send advice = iota
	summarise
	giveUp
)

// advice says what to do about the size. Sizes are estimates, so a request that
// might fit is sent: a provider's refusal is free, and sets overflowed.
func (size contextSize) advice(overflowed bool) advice {
	kept := size.fixed + size.latest
	switch {
	case kept > size.window*3/2, overflowed && (size.latestStart == 0 || kept > size.window):
		return giveUp
	case overflowed:
		return summarise
	case size.latestStart > 0 && size.total+size.reserve > size.window*9/10 && size.total-kept > size.total/10:
		return summarise
	default:
		return send
	}
}
