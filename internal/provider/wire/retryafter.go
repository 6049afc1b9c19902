package wire

import (
	"net/http"
	"regexp"
	"time"

	"github.com/cadre/cadre/internal/base/retryafter"
)

// waitInBody finds Gemini's retryDelay, and the wait that OpenAI and Groq write
// into the message of an error inside a stream.
var waitInBody = regexp.MustCompile(`(?i)(?:"retryDelay":\s*"|(?:try again|retry) in )((?:[\d.]+(?:ms|h|m|s))+)`)

// retryAfter returns the wait that an error answer asks for, or 0.
func retryAfter(header http.Header, body string, now time.Time) time.Duration {
	wait, asked := retryafter.In(header, now)
	if match := waitInBody.FindStringSubmatch(body); !asked && match != nil {
		wait, _ = retryafter.Parse(match[1], time.Second)
	}
	return wait
}
