package api

// ErrorCode names why a request was refused.
type ErrorCode string

// The error codes, in the order of their HTTP statuses.
const (
	CodeValidationFailed    ErrorCode = "validation_failed"
	CodeWindowUnavailable   ErrorCode = "window_unavailable"
	CodeUnauthorized        ErrorCode = "unauthorized"
	CodeBudgetExceeded      ErrorCode = "budget_exceeded"
	CodeInsufficientCredits ErrorCode = "insufficient_credits"
	CodeForbidden           ErrorCode = "forbidden"
	CodeNotFound            ErrorCode = "not_found"
	CodeVersionConflict     ErrorCode = "version_conflict"
	CodeNameConflict        ErrorCode = "name_conflict"
	CodeIdempotencyConflict ErrorCode = "idempotency_conflict"
	CodeStateConflict       ErrorCode = "state_conflict"
	CodeSessionRunning      ErrorCode = "session_running"
	CodeSessionTerminal     ErrorCode = "session_terminal"
	CodeTooLarge            ErrorCode = "too_large"
	CodeRateLimited         ErrorCode = "rate_limited"
	CodeInternal            ErrorCode = "internal"
	CodeUnavailable         ErrorCode = "unavailable"
	CodeDiskFull            ErrorCode = "disk_full"
)

// Error is a refused request. It travels as {"error": Error}.
type Error struct {
	Type      string    `json:"type" doc:"The broad class of the code."`
	Code      ErrorCode `json:"code"`
	Message   string    `json:"message" doc:"The cause and the fix."`
	RequestID string    `json:"request_id"`
	Param     string    `json:"param,omitempty" doc:"The path of the field at fault, such as multiagent.agents[1]."`
}

func (e *Error) Error() string { return e.Message }
