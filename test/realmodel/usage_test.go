//go:build realmodel

package realmodel_test

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/cadre/cadre/api"
)

// checkUsage compares what Cadre recorded with the server's own counters, which
// do not pass through the adapter. They leave out cached tokens, as Input does.
func checkUsage(t *testing.T, run api.Run) {
	var input, cached, output int64
	for _, session := range run.Sessions {
		if session.Model != scriptedLead {
			input += session.TokenUsage.Input
			cached += session.TokenUsage.CacheRead
			output += session.TokenUsage.Output
		}
	}
	metrics := readMetrics(t)
	fmt.Fprintln(t.Output())
	for _, sum := range []struct {
		what, source   string
		recorded, want int64
	}{
		{"Tokens read", "the server", input, int64(metrics["prompt_tokens_total"])},
		{"Tokens written", "the server", output, int64(metrics["tokens_predicted_total"])},
		{"Micro-USD", "the made-up prices", run.ConsumedMicroUSD, (input+cached)*inputPrice + output*outputPrice},
	} {
		fmt.Fprintf(t.Output(), "%s: %d by Cadre, %d by %s\n", sum.what, sum.recorded, sum.want, sum.source)
		if sum.recorded != sum.want {
			t.Errorf("%s: the counts differ", sum.what)
		}
	}
	fmt.Fprintf(t.Output(), "Tokens from the server's cache: %d\nThe server read for %.0f s and wrote for %.0f s\n",
		cached, metrics["prompt_seconds_total"], metrics["tokens_predicted_seconds_total"])
}

func readMetrics(t *testing.T) map[string]float64 {
	response, err := http.Get(*server + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("read the server's metrics: %s, %v", response.Status, err)
	}
	metrics := map[string]float64{}
	for line := range strings.Lines(string(body)) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if value, err := strconv.ParseFloat(text, 64); err == nil {
			metrics[strings.TrimPrefix(name, "llamacpp:")] = value
		}
	}
	return metrics
}
