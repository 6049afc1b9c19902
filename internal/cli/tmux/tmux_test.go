package tmux

import "testing"

func TestATitleIsNeitherAFormatNorAFlag(t *testing.T) {
	for name, want := range map[string]string{"scout-2": "scout-2", "#(date);": "_date_", "-x\x1b[2J": "x_2J", "契約 v1.2": "契約_v1.2"} {
		if got := title(name); got != want {
			t.Errorf("title(%q) is %q, want %q", name, got, want)
		}
	}
}
