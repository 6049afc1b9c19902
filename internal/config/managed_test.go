package config_test

import (
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/config"
)

func TestAManagedBudgetIsOneThatAnAgentCanHave(t *testing.T) {
	cfg, err := config.Parse("cadre.yaml", []byte("managed_agents: {budget: {cap_usd: 1}}"))
	if err != nil || *cfg.ManagedBudget.MaxTaskMicroUSD != 1_000_000 {
		t.Fatalf("a cap below the default for a task must lower that: %v", err)
	}
	for stated, says := range map[string]string{
		"max_task_usd: 101": "max_task_usd: is above the cap", "period: year": "period:", "max_task_tokens: 0": "max_task_tokens:", "cap_usd: lots": "cap_usd:",
	} {
		_, err := config.Parse("cadre.yaml", []byte("managed_agents: {budget: {"+stated+"}}"))
		if err == nil || !strings.Contains(err.Error(), "cadre.yaml:1: managed_agents.budget."+says) {
			t.Errorf("%s: got %v, want %q", stated, err, says)
		}
	}
}
