package rerun

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/rules/reuse"
	"github.com/cadre/cadre/internal/store"
)

// Export returns the model calls of a run that records, with what redact leaves of each text.
func Export(r *store.Reader, run store.Run, redact func(string) string) (api.Recording, error) {
	if !run.Reuse.Record {
		return api.Recording{}, fault.New(api.CodeNotFound, "run %s kept only a hash of each request; start one with --record", run.ID)
	}
	records, err := r.RunRecords(run.ID)
	if err != nil {
		return api.Recording{}, err
	}
	var calls []reuse.Call
	for _, record := range records {
		if !bytes.Contains(record.Body, []byte(`"parts":[`)) { // as a command's does not
			continue
		}
		call, err := callOf(r, record, redact)
		if err != nil {
			return api.Recording{}, err
		}
		calls = append(calls, call)
	}
	branch, branchErr := branchOf(r, run)
	folder, err := folderOf(r, run)
	return api.Recording{Version: api.RecordingVersion, Date: dateOf(run), Branch: branch, Folder: folder, Calls: reuse.Pack(calls)}, cmp.Or(branchErr, err)
}

func callOf(r *store.Reader, record store.Record, redact func(string) string) (reuse.Call, error) {
	s, err := r.Session(record.SessionID)
	if err != nil {
		return reuse.Call{}, err
	}
	body, bodyErr := readReply(r, record)
	place, placeErr := wordPlace(r, s)
	results, err := resultsAfter(r, record)
	body.Text, body.Calls = redact(body.Text), slices.Clone(body.Calls)
	for i, call := range body.Calls {
		body.Calls[i].Args = redact(call.Args)
	}
	for i, part := range body.Parts {
		body.Parts[i] = redact(part)
	}
	return reuse.Call{Agent: s.AgentName, Place: place, Key: record.Digest, Parts: body.Parts, Reply: body.Reply, Results: results}, cmp.Or(bodyErr, placeErr, err)
}
