package api

import "encoding/json"

// Rerun starts a run's task again, on the current versions of its agents. A model call
// whose request has the same content as one of that run's takes the recorded reply.
type Rerun struct {
	AgentID           string          `json:"agent_id,omitempty" doc:"Another agent for the task. Default: the first run's."`
	Model             string          `json:"model,omitempty" doc:"Another model for that agent."`
	Agents            []AgentPin      `json:"agents,omitempty" doc:"Up to 1,000 versions to use in place of those agents' current ones."`
	Files             []string        `json:"files,omitempty" doc:"Ids of uploaded documents. Each replaces the first run's of its name, or is added. With only_files, a name keeps that document of the first run."`
	OnlyFiles         bool            `json:"only_files,omitempty" doc:"Leave out the first run's documents that files does not replace."`
	Renew             []string        `json:"renew,omitempty" doc:"Absolute paths. The scratch copy takes those in the run's folder as they are now, and not from the snapshot."`
	OutputSchema      json.RawMessage `json:"output_schema,omitempty" doc:"Another schema for the answer. Default: the first run's."`
	Rubric            string          `json:"rubric,omitempty" doc:"Another rubric for its outcome. Default: the first run's."`
	Fresh             []string        `json:"fresh,omitempty" doc:"The names or labels of agents that reuse nothing."`
	Now               bool            `json:"now,omitempty" doc:"Tell agents today's date, and not the first run's."`
	DryRun            bool            `json:"dry_run,omitempty" doc:"Send nothing: a session whose request differs stops with the code not_recorded."`
	RunBudgetMicroUSD *int64          `json:"run_budget_micro_usd,omitempty" doc:"Default: the first run's cap. If that was its agent's cap for a task, which is now lower, the lower holds."`
	Allow             []string        `json:"allow,omitempty" doc:"Adds to the first run's rules. Only these approve a call to an MCP server, a push or a custom tool."`
	Sources           *Sources        `json:"sources,omitempty" doc:"Default: the first run's."`
}

// Sources are the absolute paths from which a command read a run's agents and documents, so that
// `cadre rerun` can read them again. They are kept, and shown, only for the data folder's own user.
type Sources struct {
	Team         []string         `json:"team,omitempty"`
	Project      string           `json:"project,omitempty" doc:"The folder whose lead got the task."`
	Files        [][]string       `json:"files,omitempty" doc:"Lists of paths and globs. The first is that of the first run, and may be empty. A later list's documents replace those of the same files or names."`
	Documents    []SourceDocument `json:"documents,omitempty" doc:"What the first of those lists came to."`
	OutputSchema string           `json:"output_schema,omitempty"`
	Rubric       string           `json:"rubric,omitempty"`
}

// SourceDocument is a document's name in a run, and the real path of its file.
type SourceDocument struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

// Fork starts a run that goes on from a step of a session.
type Fork struct {
	Step              *int   `json:"step" nullable:"false" doc:"How many of the session's replies to keep, with their calls' results. 0 keeps only its task."`
	Message           string `json:"message,omitempty" doc:"What to tell it there. Required after a step that ended its turn."`
	Model             string `json:"model,omitempty" doc:"Another model to go on with."`
	RunBudgetMicroUSD *int64 `json:"run_budget_micro_usd,omitempty" doc:"Default: the cap of the session's run."`
}

// RunReuse is what a rerun or a replay has taken from the record.
type RunReuse struct {
	RerunOf       string `json:"rerun_of,omitempty" doc:"The first run. Missing from a replay."`
	DryRun        bool   `json:"dry_run,omitempty"`
	ReusedCalls   int64  `json:"reused_calls"`
	PaidCalls     int64  `json:"paid_calls" doc:"The calls that were sent to a model."`
	SavedMicroUSD int64  `json:"saved_micro_usd" doc:"What the reused replies cost when they were made."`
}

// Recorder has a run keep its requests, or take every reply from a Recording.
type Recorder struct {
	Record bool   `json:"record,omitempty" doc:"Keep the text of each request, for GET /v1/runs/{id}/recording."`
	Replay string `json:"replay,omitempty" doc:"The id of an uploaded recording. No model is called. A session whose request it lacks stops with the code not_recorded."`
	Now    bool   `json:"now,omitempty" doc:"Tell the agents of a replay today's date, and not the recorded one."`
	File   string `json:"file,omitempty" doc:"The absolute path at which the recording is kept. If that is in the workspace, a command's lines that name it are no difference."`
}

// RecordingVersion is that of the format which Recording describes.
const RecordingVersion = 1

// Recording is a run's model calls. Saved as JSON, it is the file of `cadre run --record`.
type Recording struct {
	Version int    `json:"cadre_recording"`
	Date    string `json:"date" doc:"The day that agents were told, as 2026-03-06."`
	Branch  string `json:"branch,omitempty"`
	Folder  string `json:"folder,omitempty" doc:"The workspace's path. A replay puts its own in its place."`
	// KeyVariables are names, and never values.
	KeyVariables []string       `json:"key_variables,omitempty" doc:"The variables of built-in providers that were set. The command's --replay needs none of them."`
	Calls        []RecordedCall `json:"calls" nullable:"false"`
}

// RecordedCall is a request and its reply.
type RecordedCall struct {
	Agent   string   `json:"agent"`
	Place   string   `json:"place" doc:"Its session's position in the run, which tells apart sessions that made the same request."`
	Key     string   `json:"key" doc:"A hash of the request's content."`
	Extends int      `json:"extends,omitempty" doc:"An earlier call, counted from 1, whose first parts are this request's too."`
	Shared  int      `json:"shared,omitempty" doc:"How many parts those are."`
	Request []string `json:"request" nullable:"false" doc:"The other parts: the model, the tools, the system prompt, each message and the settings."`

	Text      string         `json:"text,omitempty"`
	ToolCalls []RecordedTool `json:"tool_calls,omitempty"`
	IDs       map[string]int `json:"ids,omitempty" doc:"The request's ids that the reply mentions, each with its number there."`
	CutAt     int64          `json:"cut_at,omitempty" doc:"The output limit, if that ended the reply."`
	Usage     TokenUsage     `json:"token_usage"`
	MicroUSD  int64          `json:"micro_usd"`
	Results   [][]int        `json:"results,omitempty" doc:"The assignments whose results the session read next, for each wait that took them as they came."`
}

// RecordedTool is a tool call in a recorded reply.
type RecordedTool struct {
	Name string `json:"name"`
	Args string `json:"args"`
}
