package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/cadre/cadre/api"
	"github.com/cadre/cadre/client"
)

// Give a team a task under a cap of $2, and wait for its answer.
func Example() {
	ctx := context.Background()
	c, err := client.New("http://127.0.0.1:7420", os.Getenv("CADRE_API_KEY"))
	if err != nil {
		log.Fatal(err)
	}

	session, err := c.CreateSession(ctx, api.SessionCreate{
		AgentID:           "release-manager",
		Message:           "Draft the notes for this release.",
		RunBudgetMicroUSD: new(int64(2_000_000)),
	})
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.CodeNotFound {
		log.Fatal("create the agent first")
	} else if err != nil {
		log.Fatal(err)
	}

	for run, err := range c.StreamRun(ctx, session.RunID) {
		if err != nil {
			log.Fatal(err)
		}
		if run.Quiet {
			break
		}
	}
	if session, err = c.Session(ctx, session.ID); err != nil {
		log.Fatal(err)
	}
	fmt.Println(session.StopReason, session.Result)
}
