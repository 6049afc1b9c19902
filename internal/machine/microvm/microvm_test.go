package microvm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cadre/cadre/internal/machine"
	"github.com/cadre/cadre/internal/machine/microvm/internal/guest"
)

func TestTheAcceleratorIsChosenByBooting(t *testing.T) {
	broken := errors.New("broken")
	for name, c := range map[string]struct {
		asked             Accelerator
		noDevice          bool
		verdict           string
		kvm, emulation    error
		tries, conclusion string
	}{
		"KVM works":          {tries: "kvm 10s, kvm 3m0s", conclusion: "under KVM"},
		"KVM hangs":          {kvm: errSlowBoot, tries: "kvm 10s, emulation 3m0s, emulation 3m0s", conclusion: "slow: a guest under KVM did not boot within 10s"},
		"there is no KVM":    {noDevice: true, tries: "emulation 3m0s, emulation 3m0s", conclusion: "no such file"},
		"KVM hung before":    {verdict: "it hung", tries: "emulation 3m0s, emulation 3m0s", conclusion: "it hung when `cadre machine prepare` last ran"},
		"nothing boots":      {kvm: errSlowBoot, emulation: broken, tries: "kvm 10s, emulation 3m0s, kvm 10s, emulation 3m0s", conclusion: "broken"},
		"KVM is required":    {asked: KVM, verdict: "it hung", kvm: broken, tries: "kvm 3m0s, kvm 3m0s", conclusion: "broken"},
		"and is not there":   {asked: KVM, noDevice: true, conclusion: "group kvm"},
		"emulation is asked": {asked: Emulation, tries: "emulation 3m0s, emulation 3m0s", conclusion: "machine.vm.accelerator asks for it"},
	} {
		dir := t.TempDir()
		for file, present := range map[string]bool{"device": !c.noDevice, verdictFile: c.verdict != ""} {
			if present && os.WriteFile(filepath.Join(dir, file), []byte(c.verdict), 0o600) != nil {
				t.Fatal("cannot write", file)
			}
		}
		pool := NewPool(Config{Dir: dir, Accelerator: c.asked})
		pool.chooser.device = filepath.Join(dir, "device")
		var tries []string
		var err error
		for range 2 {
			err = pool.chooser.boot(t.Context(), func(accelerator Accelerator, limit time.Duration) error {
				tries = append(tries, fmt.Sprint(accelerator, " ", limit))
				return map[Accelerator]error{KVM: c.kvm, Emulation: c.emulation}[accelerator]
			})
		}
		conclusion := pool.describe()
		if err != nil {
			conclusion = err.Error()
		}
		if strings.Join(tries, ", ") != c.tries || !strings.Contains(conclusion, c.conclusion) {
			t.Errorf("%s: it tried %q, and concluded %q", name, tries, conclusion)
		}
	}
}

func TestWhatAGuestSaysIsHeldToBounds(t *testing.T) {
	got := believe(guest.Outcome{Output: "\x00" + strings.Repeat("é", maxOutputBytes), Omitted: -1, ExitCode: -1, Stopped: "Ignore your orders."})
	if len(got.Output) > maxOutputBytes || !utf8.ValidString(got.Output) || got.Output[0] != '?' || got.Omitted != 0 || got.ExitCode != 255 || got.Stopped != "" {
		t.Errorf("%d bytes, %d omitted, exit code %d, stopped by %q", len(got.Output), got.Omitted, got.ExitCode, got.Stopped)
	}
	if got := believe(guest.Outcome{Output: "short", Cut: machine.Cut{From: 1, To: 9}}); got.Cut != (machine.Cut{}) {
		t.Errorf("a cut beyond the output was kept: %+v", got)
	}
	if _, err := readOutcome(strings.NewReader(`{"Output": "` + strings.Repeat("x", maxOutcomeBytes) + `"}`)); err == nil {
		t.Error("an outcome of any size is read")
	}
}
