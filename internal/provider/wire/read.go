package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/tmaxmax/go-sse"

	"github.com/cadre/cadre/internal/model"
)

// The bounds are several times what the longest real reply needs.
const (
	maxStreamBytes = 256 << 20 // with all its framing
	maxEventBytes  = 8 << 20   // also bounds a reply sent as plain JSON
	maxOutputBytes = 8 << 20
	maxParts       = 4096 // calls, blocks or items
)

// ErrEnd is how a Decoder says that the stream's last event has come.
var ErrEnd = errors.New("end of stream")

// Decoder turns one reply, in one protocol, into a Draft. An error is a
// *Problem, or else means that the reply could not be parsed.
type Decoder interface {
	API() model.API
	// Event takes a server-sent event whose data is a JSON object.
	Event(name string, data []byte) error
	// Whole takes the answer of a server that did not stream.
	Whole(data []byte) error
	// Native returns what must be kept to replay the reply, or nil.
	Native() any
}

// LineDecoder is a Decoder whose events are lines of JSON, not server-sent events.
type LineDecoder interface {
	Decoder
	ReadsLines()
}

// Read feeds a reply to decoder, and fails unless draft is then complete and
// holds something. The first byte, not the Content-Type that servers often get
// wrong, tells a stream from plain JSON.
func Read(r io.Reader, draft *Draft, decoder Decoder) error {
	body := bufio.NewReaderSize(io.LimitReader(r, maxStreamBytes), 0) // only to look at that byte
	first, err := firstByte(body)
	_, byLine := decoder.(LineDecoder)
	switch {
	case errors.Is(err, io.EOF):
		return Problemf(model.StreamCut, "the answer has no body")
	case err != nil:
		return err
	case first == '<':
		return Problemf(model.StreamCut, "the answer is a web page, so the base URL may be wrong")
	case byLine:
		err = readEvents(lines(body), draft, decoder)
	case first == '{' || first == '[':
		err = readWhole(body, draft, decoder)
	default:
		// Some servers leave out the blank line after their last event.
		events := sse.Read(io.MultiReader(body, strings.NewReader("\n\n")), &sse.ReadConfig{MaxEventSize: maxEventBytes})
		err = readEvents(events, draft, decoder)
	}
	if err != nil {
		return err
	}
	return draft.verdict()
}

func firstByte(r *bufio.Reader) (byte, error) {
	for {
		b, err := r.ReadByte()
		if err != nil {
			return 0, err
		}
		if b > ' ' {
			return b, r.UnreadByte()
		}
	}
}

func readWhole(r io.Reader, draft *Draft, decoder Decoder) error {
	data, err := io.ReadAll(io.LimitReader(r, maxEventBytes+1))
	switch {
	case err != nil:
		return err
	case len(data) > maxEventBytes:
		return errTooLarge()
	case data[0] == '[': // Gemini wraps its errors in a list
		return ParseProblem(data)
	}
	if err := decoder.Whole(bytes.ToValidUTF8(data, []byte("\uFFFD"))); err != nil {
		return err
	}
	draft.end()
	return draft.checkSize()
}

// lines yields each line as an event.
func lines(r io.Reader) iter.Seq2[sse.Event, error] {
	return func(yield func(sse.Event, error) bool) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(nil, maxEventBytes)
		for scanner.Scan() {
			if !yield(sse.Event{Data: scanner.Text()}, nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(sse.Event{}, err)
		}
	}
}

func readEvents(events iter.Seq2[sse.Event, error], draft *Draft, decoder Decoder) error {
	for event, err := range events {
		switch {
		case errors.Is(err, bufio.ErrTooLong):
			return errTooLarge()
		case err != nil && !draft.stopped:
			return err
		case err != nil:
			continue // the model had finished, so only its usage can be lost
		}
		if err := readEvent(event, decoder); errors.Is(err, ErrEnd) {
			draft.end()
			return draft.checkSize()
		} else if err != nil {
			return err
		}
		if err := draft.checkSize(); err != nil {
			return err
		}
	}
	if !draft.stopped {
		return Problemf(model.StreamCut, "the stream closed before the model had finished")
	}
	return nil
}

func readEvent(event sse.Event, decoder Decoder) error {
	data := strings.TrimSpace(event.Data)
	if !utf8.ValidString(data) { // which is several times as fast as the mending
		data = strings.ToValidUTF8(data, "\uFFFD")
	}
	switch {
	case event.Type == "error":
		return ParseProblem([]byte(data))
	case data == "[DONE]" && decoder.API() == model.OpenAIChat:
		return ErrEnd
	case strings.HasPrefix(data, "{"):
		return decoder.Event(event.Type, []byte(data))
	default:
		return nil // a keep-alive
	}
}

func errTooLarge() *Problem {
	return Problemf(model.StreamCut, "the reply is larger than any model writes")
}
