// Package recording tells a file that `cadre run --record` wrote from a person's own.
package recording

import (
	"bytes"
	"io"
)

// Extension ends the name of every recording.
const Extension = ".json"

// Is reports whether a file starts as a recording does, even a damaged one.
func Is(file io.Reader) bool {
	start, _ := io.ReadAll(io.LimitReader(file, 64)) // what cannot be read is none
	return bytes.Contains(start, []byte(`"cadre_recording"`))
}
