package packed

import lru "github.com/hashicorp/golang-lru/v2"

const (
	warmTexts    = 1024
	maxWarmBytes = 8 << 10
)

// Warm has a process's recent texts. Each is known by the digest of its
// content, so none can be out of date. It says nothing of what is stored.
type Warm struct{ contents *lru.Cache[warmKey, []byte] }

type warmKey struct {
	runID  string
	digest int64
}

// NewWarm returns an empty Warm, which is safe for concurrent use.
func NewWarm() *Warm {
	contents, _ := lru.New[warmKey, []byte](warmTexts) // fails only for a size below 1
	return &Warm{contents}
}

func (w *Warm) add(t text) {
	if w != nil && len(t.content) <= maxWarmBytes {
		w.contents.Add(warmKey{t.runID, t.digest}, t.content)
	}
}

func (w *Warm) content(runID string, digest int64) (content []byte) {
	if w != nil {
		content, _ = w.contents.Get(warmKey{runID, digest})
	}
	return content
}
