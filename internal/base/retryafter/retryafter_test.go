package retryafter_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/cadre/cadre/internal/base/retryafter"
)

func TestAWaitIsReadInEveryForm(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	in := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for _, c := range []struct {
		after, ms, date string
		want            time.Duration
		asked           bool
	}{
		{},
		{after: "soon"},
		{after: "-3"},
		{after: "NaN"},
		{after: "0", asked: true},
		{after: " 1.5", want: 1500 * time.Millisecond, asked: true},
		{after: "1m30s", want: 90 * time.Second, asked: true},
		{after: "1", ms: "250", want: 250 * time.Millisecond, asked: true},
		{after: "1e30", want: retryafter.Max, asked: true},
		{after: in(time.Minute), want: time.Minute, asked: true},
		{after: in(-time.Minute), asked: true},
		{after: in(time.Hour + time.Second), date: in(time.Hour), want: time.Second, asked: true},
	} {
		got, asked := retryafter.In(http.Header{"Retry-After": {c.after}, "Retry-After-Ms": {c.ms}, "Date": {c.date}}, now)
		if got != c.want || asked != c.asked {
			t.Errorf("%+v: got %s, %t", c, got, asked)
		}
	}
}
