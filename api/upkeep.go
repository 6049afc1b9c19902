package api

import "time"

// Prune asks to delete the work that has been over for some time.
type Prune struct {
	OlderThanSeconds *int64 `json:"older_than_seconds" nullable:"false" doc:"How long a run must have been over. 0 takes every finished run."`
	DryRun           bool   `json:"dry_run,omitempty" doc:"Report what would go, and delete nothing."`
}

// Pruned counts what was deleted or, in a dry run, would be.
type Pruned struct {
	Object        string    `json:"object"`
	DryRun        bool      `json:"dry_run"`
	Before        time.Time `json:"before" doc:"Nothing that has been in use since then is deleted."`
	Runs          int       `json:"runs"`
	Sessions      int       `json:"sessions"`
	Files         int       `json:"files" doc:"Uploaded documents."`
	Replays       int       `json:"replays" doc:"Expired answers to idempotency keys."`
	Workspaces    int       `json:"workspaces"`
	Homes         int       `json:"homes"`
	FolderBytes   int64     `json:"folder_bytes" doc:"The size of the files in those workspaces and homes."`
	DatabaseBytes int64     `json:"database_bytes" doc:"How much the database shrank. 0 in a dry run."`
	Warnings      []string  `json:"warnings,omitempty" doc:"The folders that could not be removed. The next prune tries them again."`
}
