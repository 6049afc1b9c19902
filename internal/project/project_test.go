package project

import "testing"

func TestBundled(t *testing.T) {
	p, err := Load(Options{Dir: t.TempDir(), Model: "m"})
	if err != nil || len(p.Agents) != 5 || !p.Lead.Agents.All || p.Lead.Tools != nil || len(p.Warnings)+len(p.Faults) > 0 {
		t.Fatal(p, err)
	}
}
