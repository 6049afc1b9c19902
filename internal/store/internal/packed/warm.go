package packed

import (
	"bytes"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	warmTexts    = 1024
	maxWarmBytes = 8 << 10
)

// Warm has a process's recent texts, both plain and compressed. Each is known by the
// digest of its content, so none can be out of date. It says nothing of what is stored.
type Warm struct{ texts *lru.Cache[warmKey, warmText] }

type warmKey struct {
	runID  string
	digest int64
}

type warmText struct{ content, compressed []byte }

// NewWarm returns an empty Warm, which is safe for concurrent use.
func NewWarm() *Warm {
	texts, _ := lru.New[warmKey, warmText](warmTexts) // fails only for a size below 1
	return &Warm{texts}
}

// Prepare compresses the long strings of a document that is about to be packed.
func (w *Warm) Prepare(runID string, doc []byte) {
	p := packer{Texts: &Texts{Warm: w}, runID: runID}
	replaceStrings(doc, p.packString)
}

func (w *Warm) content(runID string, digest int64) []byte {
	if w == nil {
		return nil
	}
	known, _ := w.texts.Get(warmKey{runID, digest})
	return known.content
}

// compress returns a text in both forms, which share no bytes with content.
func (w *Warm) compress(runID string, digest int64, content []byte) warmText {
	if w == nil || len(content) > maxWarmBytes {
		return bothForms(content)
	}
	known, ok := w.texts.Get(warmKey{runID, digest})
	if !ok {
		known = bothForms(content)
		w.texts.Add(warmKey{runID, digest}, known)
	}
	return known
}

func bothForms(content []byte) warmText {
	return warmText{bytes.Clone(content), compressor.EncodeAll(content, nil)}
}
