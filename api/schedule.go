package api

import "time"

// Schedule starts a run of its agent at the times of a cron expression.
type Schedule struct {
	Cron              string `json:"cron" doc:"Minute, hour, day of month, month and day of week, such as 0 9 * * MON; or @hourly, @daily, @weekly, @monthly or @yearly."`
	Timezone          string `json:"timezone,omitempty" doc:"An IANA name, such as Europe/Berlin. Default: UTC."`
	Message           string `json:"message" doc:"The first message of each run."`
	RunBudgetMicroUSD *int64 `json:"run_budget_micro_usd,omitempty" doc:"The cap of each run."`
	RunBudgetUSD      USD    `json:"run_budget_usd,omitempty" doc:"The same in dollars. Answers carry micro-USD alone."`
}

// ScheduleOutcome is what a schedule did when its time came.
type ScheduleOutcome string

// The outcomes.
const (
	ScheduleStarted ScheduleOutcome = "started"
	ScheduleSkipped ScheduleOutcome = "skipped"
	ScheduleFailed  ScheduleOutcome = "failed"
)

// ScheduleStatus is one schedule of an agent's current version, with its past and its future.
type ScheduleStatus struct {
	ID        string `json:"id"`
	Object    string `json:"object"`
	AgentID   string `json:"agent_id"`
	AgentName string `json:"agent_name"`
	Schedule
	NextFires   []time.Time     `json:"next_fires" doc:"The next three. The first is in the past if no server has run since it fell due."`
	LastDueAt   *time.Time      `json:"last_due_at" doc:"The last of its times that has been dealt with."`
	LastOutcome ScheduleOutcome `json:"last_outcome,omitempty" enum:"started,skipped,failed"`
	LastError   string          `json:"last_error,omitempty" doc:"Why it skipped or failed."`
	LastRunID   *string         `json:"last_run_id" doc:"The last run that it started."`
}
