// Package retryafter reads how long a server asks to be left alone.
package retryafter

import (
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Max keeps a garbled header from putting work off for ever.
const Max = 24 * time.Hour

// In returns the wait that an answer's headers ask for, up to Max, and whether they ask for one.
func In(header http.Header, now time.Time) (time.Duration, bool) {
	if wait, ok := Parse(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait, true
	}
	value := header.Get("Retry-After")
	at, err := http.ParseTime(value)
	if err != nil {
		return Parse(value, time.Second)
	}
	// The server's own clock cancels any skew between the two.
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return min(max(at.Sub(now), 0), Max), true
}

// Parse reads a number of units, or a duration such as "1m30s", up to Max.
func Parse(text string, unit time.Duration) (time.Duration, bool) {
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseFloat(text, 64); err == nil && n >= 0 {
		return time.Duration(min(n*float64(unit), float64(Max))), true
	}
	if wait, err := time.ParseDuration(text); err == nil && wait >= 0 {
		return min(wait, Max), true
	}
	return 0, false
}
