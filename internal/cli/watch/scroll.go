package watch

// scroll is a window on some lines.
type scroll struct {
	top int
	// following keeps the last line in view as more arrive.
	following bool
	// height and total are those of the last window.
	height, total int
}

// window returns the lines that are in view, and blank ones up to height.
func (s *scroll) window(lines []string, height int) []string {
	s.height, s.total = height, len(lines)
	if s.following || s.top > s.lastTop() {
		s.top = s.lastTop()
	}
	shown := make([]string, height)
	copy(shown, lines[s.top:])
	return shown
}

func (s *scroll) lastTop() int { return max(s.total-s.height, 0) }

// below counts the lines under the window.
func (s *scroll) below() int { return s.lastTop() - s.top }

// move scrolls for a key, and reports whether that key scrolls.
func (s *scroll) move(key string) bool {
	page := max(s.height-1, 1)
	by, scrolls := map[string]int{"up": -1, "down": 1, "pgup": -page, "pgdown": page, "home": -s.total, "end": s.total}[key]
	if scrolls {
		s.top = min(max(s.top+by, 0), s.lastTop())
		s.following = s.below() == 0
	}
	return scrolls
}
