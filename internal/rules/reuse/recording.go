package reuse

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cadre/cadre/api"
)

// Call is one of a recording's, with its request whole.
type Call struct {
	Agent, Place, Key string
	Parts             []string
	Reply
	// Results is as in api.RecordedCall.
	Results [][]int
}

// Parse reads and checks the file of a recording.
func Parse(data []byte) (recording api.Recording, err error) {
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &recording); err != nil {
		return recording, fmt.Errorf("it is not a recording (%w); --record writes one", err)
	}
	switch _, badDate := time.Parse(time.DateOnly, recording.Date); {
	case recording.Version > api.RecordingVersion:
		return recording, errors.New("a newer Cadre recorded it; upgrade, or record it again")
	case recording.Version < 1 || badDate != nil:
		return recording, errors.New("it is not a recording, since it lacks cadre_recording or date; --record writes one")
	case len(recording.Folder) > maxNameBytes || len(recording.Branch) > maxNameBytes:
		return recording, errors.New("its folder or branch is too long, as after an edit; record it again")
	}
	return recording, checkCalls(recording.Calls)
}

const (
	maxNameBytes = 4096
	// maxParts and maxRequestBytes bound all requests together, whole. A small file can repeat a large part many times.
	maxParts        = 16 << 20
	maxRequestBytes = 4 << 30
	// maxFigure bounds a call's tokens and micro-USD, so that their sums cannot overflow.
	maxFigure = 1 << 32
)

func checkCalls(calls []api.RecordedCall) error {
	sizes := make([][]int, len(calls)) // of each request's parts
	var parts, total int64
	for i, call := range calls {
		var known []int
		if call.Extends > 0 && call.Extends <= i {
			known = sizes[call.Extends-1]
		}
		figures := []int64{call.MicroUSD, call.Usage.Input, call.Usage.Output, call.CutAt}
		switch {
		case call.Shared < 0 || call.Shared > len(known) || call.Shared+len(call.Request) == 0:
			return fmt.Errorf("call %d lacks parts of its request, as after an edit; record it again", i+1)
		case slices.Min(figures) < 0 || slices.Max(figures) > maxFigure:
			return fmt.Errorf("call %d has an impossible cost or count of tokens, as after an edit; record it again", i+1)
		}
		sizes[i] = slices.Clone(known[:call.Shared])
		for _, part := range call.Request {
			sizes[i] = append(sizes[i], len(part))
		}
		for _, size := range sizes[i] {
			parts, total = parts+1, total+int64(size)
		}
		if parts > maxParts || total > maxRequestBytes {
			return errors.New("its requests come to over 4 GiB or 16 million messages; record a shorter run")
		}
	}
	return nil
}

// Pack writes calls as a file has them: each request without the start that it shares with an earlier one.
func Pack(calls []Call) []api.RecordedCall {
	packed := make([]api.RecordedCall, len(calls))
	firstWith := map[string]int{} // by the hash of some first parts
	for i, call := range calls {
		p := api.RecordedCall{
			Agent: call.Agent, Place: call.Place, Key: call.Key, Text: call.Text, ToolCalls: call.Calls, IDs: call.IDs, CutAt: call.CutAt,
			Usage: api.TokenUsage{Input: call.Input, Output: call.Output}, MicroUSD: call.Cost, Results: call.Results,
		}
		start := ""
		for n, part := range call.Parts {
			if start = Hash(start, part); firstWith[start] > 0 {
				p.Extends, p.Shared = firstWith[start], n+1
			} else {
				firstWith[start] = i + 1
			}
		}
		p.Request = call.Parts[p.Shared:]
		packed[i] = p
	}
	return packed
}

// unpack undoes Pack, and rewrites every text.
func unpack(packed []api.RecordedCall, rewrite func(string) string) []Call {
	calls := make([]Call, len(packed))
	for i, p := range packed {
		call := Call{Agent: p.Agent, Place: p.Place, Key: p.Key, Results: p.Results, Reply: Reply{
			Text: rewrite(p.Text), IDs: p.IDs, CutAt: p.CutAt, Input: p.Usage.Input, Output: p.Usage.Output, Cost: p.MicroUSD,
		}}
		if p.Shared > 0 {
			call.Parts = slices.Clone(calls[p.Extends-1].Parts[:p.Shared])
		}
		for _, part := range p.Request {
			call.Parts = append(call.Parts, rewrite(part))
		}
		for _, tool := range p.ToolCalls {
			call.Calls = append(call.Calls, api.RecordedTool{Name: tool.Name, Args: rewrite(tool.Args)})
		}
		calls[i] = call
	}
	return calls
}

// Join returns a recording with the calls of two.
func Join(a, b api.Recording) api.Recording {
	b.Calls = Pack(slices.Concat(unpack(a.Calls, strings.Clone), unpack(b.Calls, strings.Clone)))
	return b
}
