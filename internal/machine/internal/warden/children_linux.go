package warden

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	killInterval = 5 * time.Millisecond
	// killPatience bounds the wait for a process that cannot be killed, such as
	// one that sudo started.
	killPatience = 500 * time.Millisecond
)

// adoptOrphans makes the warden the parent of any descendant that loses its
// own, so that neither setsid nor a double fork leads out of reach.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func hasStrays(int) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}

// killAll ends every descendant.
func killAll(shell int, childless <-chan struct{}) {
	if os.Getpid() == 1 {
		return // the kernel empties a namespace when its first process exits
	}
	_ = syscall.Kill(-shell, syscall.SIGKILL) // fails if the group is empty
	giveUp := time.After(killPatience)
	for {
		select {
		case <-childless:
			return
		case <-giveUp:
			return
		case <-time.After(killInterval):
		}
		for _, pid := range descendants() {
			_ = syscall.Kill(pid, syscall.SIGKILL) // fails if it has just ended
		}
	}
}

func descendants() []int {
	children := map[int][]int{}
	for _, pid := range processes() {
		parent := int(readProc(pid, "status").sum("PPid"))
		children[parent] = append(children[parent], pid)
	}
	family := []int{os.Getpid()}
	for i := 0; i < len(family); i++ {
		family = append(family, children[family[i]]...)
		delete(children, family[i])
	}
	return family[1:]
}

// processes lists every visible process but the warden.
func processes() []int {
	entries, _ := os.ReadDir("/proc") // what was read before a failure is still of use
	self := os.Getpid()
	var pids []int
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && pid != self {
			pids = append(pids, pid)
		}
	}
	return pids
}

// procFile is a file of "Name: number" lines. It is empty if its process is gone.
type procFile []byte

func readProc(pid int, name string) procFile {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	return data
}

// sum adds up the named fields. One that is missing counts as zero.
func (f procFile) sum(names ...string) (total int64) {
	for _, name := range names {
		_, rest, _ := bytes.Cut(f, []byte("\n"+name+":"))
		line, _, _ := bytes.Cut(rest, []byte("\n"))
		number, _ := strconv.ParseInt(string(bytes.Trim(line, " \tkB")), 10, 64)
		total += number
	}
	return total
}
