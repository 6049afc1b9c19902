package session

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/cadre/cadre/internal/model"
)

// maxPeriod is the most steps in a loop that is recognised.
const maxPeriod = 8

// repeats is how often in a row a run of so many steps may get the same results.
func repeats(period int) int { return max(6-period, 3) }

// noteReply begins the digest of a new step.
func (t *Turn) noteReply(reply model.Message) {
	var digest uint32
	if len(reply.Calls) == 0 {
		digest = checksum(reply.Text)
	}
	for _, call := range reply.Calls {
		digest += checksum(call.Name) ^ checksum(call.Args)
	}
	t.Trail = append(t.Trail[max(len(t.Trail)-maxPeriod*repeats(maxPeriod)+1, 0):], digest)
}

// noteResult adds to that what followed the reply. A sum, since calls that run side by side end in any order.
func (t *Turn) noteResult(result string) {
	if len(t.Trail) > 0 {
		t.Trail[len(t.Trail)-1] += checksum(result)
	}
}

func checksum(words string) uint32 { return uint32(xxhash.Sum64String(words)) }

// loopPeriod returns the steps of the loop in which a trail ends, or 0 if it ends in none.
func loopPeriod(trail []uint32) int {
	for period := 1; period <= maxPeriod; period++ {
		if length := period * repeats(period); length <= len(trail) {
			if tail := trail[len(trail)-length:]; slices.Equal(tail[period:], tail[:length-period]) {
				return period
			}
		}
	}
	return 0
}
