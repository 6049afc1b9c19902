package machine_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cadre/cadre/internal/machine"
)

// echoer asks its endpoints once, and then answers each line of its input.
const echoer = `exec 3<>/dev/tcp/127.0.0.1/${URL##*:}; printf 'GET /tools HTTP/1.0\r\n\r\n' >&3
while read -r line <&3; do answer=$line; done
echo "$answer $(<"$1") $ADDED"
while read -r line; do echo "got $line"; done
echo leaving >&2; exit 4`

func runsAProgram(t *testing.T, r *rig) {
	install, mount := filepath.Join(r.data, "install"), t.TempDir()
	put(t, install+"/echoer", echoer)
	put(t, mount+"/file", "mounted")
	stdin, toStdin := io.Pipe()
	fromStdout, stdout := io.Pipe()
	ended := make(chan machine.Result, 1)
	go func() {
		defer stdout.Close()
		defer stdin.Close()
		result, err := drivers[r.driver](r.options).Launch(t.Context(), r.spec, machine.Program{
			Command: func(view machine.View) ([]string, map[string]string, error) {
				return []string{"/bin/bash", view.Install + "/echoer", mount + "/file"}, map[string]string{"URL": view.URL, "ADDED": "added"}, nil
			},
			Install: install, Mounts: []string{mount}, Stdin: stdin, Stdout: stdout,
			Endpoints: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { fmt.Fprintln(w, request.URL.Path) }),
		})
		if err != nil {
			t.Error(err)
		}
		ended <- result
	}()

	lines := bufio.NewReader(fromStdout)
	first, _ := lines.ReadString('\n')
	fmt.Fprintln(toStdin, "one")
	second, _ := lines.ReadString('\n')
	toStdin.Close()
	rest, _ := io.ReadAll(lines)

	if got := first + second + string(rest); got != "/tools mounted added\ngot one\n" {
		t.Errorf("it printed %q", got)
	}
	if got := <-ended; got.ExitCode != 4 || strings.TrimSpace(got.Output) != "leaving" {
		t.Errorf("got %+v", got)
	}
}
