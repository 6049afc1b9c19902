package cli

import (
	"context"
	"fmt"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
	"github.com/cadre/cadre/internal/money"
)

func (p *program) resumeRun(ctx context.Context, id string, newCap *int64) error {
	c, err := p.connect(ctx)
	if err != nil {
		return err
	}
	run, err := c.Run(ctx, id)
	if err != nil {
		return err
	}
	lead, isLead, err := p.rejoinLead(ctx, c, run.SessionID)
	if err != nil {
		return err
	}
	if newCap != nil {
		if err := p.raiseCaps(ctx, c, run, *newCap); err != nil {
			return blameFlag(err, map[string]string{"cap_micro_usd": "--budget-usd"})
		}
	}
	lasting, release := outlast(ctx)
	defer release()
	if run, err = c.ResumeRun(lasting, run.ID); err != nil {
		return err
	}
	if run.BudgetMicroUSD != nil {
		p.notef("Resumed %s, with %s spent of its cap of %s.", run.ID, money.Format(run.ConsumedMicroUSD), money.Format(*run.BudgetMicroUSD))
	}
	switch {
	case isLead && lead.session.Metadata[conversationKey] == true:
		return p.converse(ctx, c, runPlan{}, lead)
	case isLead:
		return p.seeLeadThrough(ctx, c, lead)
	default:
		return p.seeThrough(ctx, c, run.ID)
	}
}

// raiseCaps sets a run's cap, and lifts that of its first session to match.
func (p *program) raiseCaps(ctx context.Context, c *client.Client, run api.Run, newCap int64) error {
	root, err := c.Session(ctx, run.SessionID)
	if err != nil {
		return err
	}
	if _, err := c.UpdateRunBudget(ctx, run.ID, api.BudgetUpdate{CapMicroUSD: &newCap}); err != nil {
		return err
	}
	if newCap <= root.BudgetMicroUSD || root.Status == api.StatusCancelled || root.Status == api.StatusFailed {
		return nil
	}
	agent, err := c.Agent(ctx, root.AgentID)
	if err == nil && agent.Project != "" {
		agent, err = p.makeRoom(ctx, c, agent, max(newCap-run.ConsumedMicroUSD, 0))
	}
	if err != nil {
		return fmt.Errorf("the run's cap is raised, but not its first session's: %w", err)
	}
	_, err = c.UpdateSessionBudget(ctx, root.ID, api.BudgetUpdate{CapMicroUSD: p.sessionCap(agent, newCap)})
	return err
}
