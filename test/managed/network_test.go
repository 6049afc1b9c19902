package managed

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/cadre/cadre/internal/apptest"
	"github.com/cadre/cadre/internal/config"
	"github.com/cadre/cadre/internal/machine/machinetest"
)

func TestACommandReachesOnlyTheHostsOfItsEnvironment(t *testing.T) {
	t.Parallel()
	machinetest.NeedSandbox(t)
	site := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, _ *http.Request) { fmt.Fprint(rw, "THE-PAGE") }))
	t.Cleanup(site.Close)
	address := site.Listener.Addr().String()
	w := New(t, Steps(Do(Bash(`curl -sS --noproxy "" `+site.URL)), Say("Done.")),
		Options{Config: func(c *config.Config) { c.Network.AllowPrivate = []string{address} }})
	id := newAgent(w, "solo", `"tools": [{"type": "agent_toolset_20260401"}]`)

	for networking, reaches := range map[string]bool{`{"type": "limited", "allowed_hosts": ["` + address + `"]}`: true, `{"type": "unrestricted"}`: false} {
		environment := accepted(w, "POST /environments", `{"name": "lab", "config": {"type": "cloud", "networking": `+networking+`}}`).Get("id").Str
		session := accepted(w, "POST /sessions", fmt.Sprintf(`{"agent": %q, "environment_id": %q, "initial_events": [%s]}`, id, environment, message("Go.")))
		output := rest(w, "/sessions/"+session.Get("id").Str, "agent.tool_result")[0].Get("content.0.text").Str
		Equal(t, networking+": "+output, strings.Contains(output, "THE-PAGE"), reaches)
	}
}
