package intake

import (
	"errors"
	"time"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/internal/base/fault"
	"github.com/cadre/cadre/internal/core/document"
	"github.com/cadre/cadre/internal/format/cron"
	"github.com/cadre/cadre/internal/rules/reuse"
	"github.com/cadre/cadre/internal/store"
)

// recorderOf checks what a request asks to have recorded or replayed.
func recorderOf(r *store.Reader, asked api.Recorder, timezone string) (store.Reuse, error) {
	plan := store.Reuse{Record: asked.Record, Replay: asked.Replay}
	if asked.Record { // a recording has one date, even if its run goes on past midnight
		plan.Date = DayIn(timezone, r.Now)
	}
	if asked.Replay == "" {
		return plan, nil
	}
	recording, err := ReadRecording(r, asked.Replay)
	if plan.Branch = recording.Branch; !asked.Now {
		plan.Date = recording.Date
	}
	return plan, err
}

// DayIn returns the date that a run with a time zone, or with none, tells its agents.
func DayIn(timezone string, at time.Time) string {
	zone, err := cron.Zone(timezone)
	if err != nil || timezone == "" {
		zone = time.Local
	}
	return at.In(zone).Format(time.DateOnly)
}

// ReadRecording returns the recording in an uploaded file.
func ReadRecording(r *store.Reader, fileID string) (api.Recording, error) {
	const param = "recorder.replay"
	if _, err := document.Find(r, []string{fileID}); err != nil {
		return api.Recording{}, fault.Under(param, err)
	}
	var data []byte
	for i := 0; ; i++ {
		chunk, err := r.Chunk(fileID, i)
		if errors.Is(err, store.ErrNotFound) {
			break
		} else if err != nil {
			return api.Recording{}, err
		}
		data = append(data, chunk...)
	}
	recording, err := reuse.Parse(data)
	if err != nil {
		err = fault.Invalid(param, "%v", err)
	}
	return recording, err
}
