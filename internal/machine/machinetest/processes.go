package machinetest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Descendants returns the live processes below one. It finds none except on Linux.
func Descendants(pid int) []int {
	children := map[string][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	for _, path := range paths {
		if child, err := strconv.Atoi(filepath.Base(path)); err == nil && isAlive(child) {
			parent := Status(child, "PPid")
			children[parent] = append(children[parent], child)
		}
	}
	family := []int{pid}
	for i := 0; i < len(family); i++ {
		family = append(family, children[strconv.Itoa(family[i])]...)
	}
	return family[1:]
}

// QEMUs returns the Descendants that are QEMU.
func QEMUs(pid int) []int {
	return slices.DeleteFunc(Descendants(pid), func(child int) bool { return !strings.HasPrefix(Status(child, "Name"), "qemu-system") })
}

// AwaitGone waits for processes to end.
func AwaitGone(t testing.TB, pids ...int) {
	t.Helper()
	Await(t, fmt.Sprint("the end of the processes ", pids), func() bool { return !slices.ContainsFunc(pids, isAlive) })
}

func isAlive(pid int) bool {
	state := Status(pid, "State")
	return state != "" && state[0] != 'Z'
}

// Status returns a field of a process's status, or "" if it is gone.
func Status(pid int, field string) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut("\n"+string(status), "\n"+field+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}
