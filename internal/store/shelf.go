package store

// shelfBytes bounds each of a shelf's two generations.
const shelfBytes = 1 << 20

// shelf holds recent answers. When its young generation is full, that becomes
// the old one, and the old one is dropped.
type shelf struct {
	young, old map[slot]answer
	youngBytes int
}

type answer struct {
	value any   // a *T that is never changed
	err   error // nil or ErrNotFound
	bytes int
}

func (s *shelf) get(at slot) answer {
	if found, ok := s.young[at]; ok {
		return found
	}
	return s.old[at]
}

func (s *shelf) forget(at slot) {
	s.youngBytes -= s.young[at].bytes
	delete(s.young, at)
	delete(s.old, at)
}

// add replaces or hides any earlier answer.
func (s *shelf) add(at slot, a answer) {
	s.youngBytes -= s.young[at].bytes
	if s.young == nil || s.youngBytes+a.bytes > shelfBytes {
		s.young, s.old, s.youngBytes = make(map[slot]answer, len(s.young)), s.young, 0
	}
	s.young[at] = a
	s.youngBytes += a.bytes
}
