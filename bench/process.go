package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cadre/cadre/internal/cli"
)

// The server and the model are this program again, each in a process of its own.
const (
	roleEnv    = "BENCH_ROLE"
	profileEnv = "BENCH_CPUPROFILE"
	roleCadre  = "cadre"
	roleModel  = "model"
)

// playRole returns only in the process that the user started.
func playRole() {
	switch os.Getenv(roleEnv) {
	case roleCadre:
		os.Exit(profiled(os.Getenv(profileEnv), cli.Main))
	case roleModel:
		fmt.Fprintln(os.Stderr, serveModel())
		os.Exit(1)
	}
}

func profiled(path string, program func() int) int {
	if path != "" {
		file, err := os.Create(path)
		if err == nil {
			err = pprof.StartCPUProfile(file)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		defer pprof.StopCPUProfile()
	}
	return program()
}

// process is a child that serves HTTP.
type process struct {
	url string
	cmd *exec.Cmd
	// errors receives what it has logged as errors, once it has ended.
	errors chan error
}

var listening = regexp.MustCompile(`listening url=(\S+)`)

// start returns once a program has logged its address. It is given no part of
// this environment, so no key or proxy of the user's.
func start(ctx context.Context, program string, args, env []string) (*process, error) {
	p := &process{cmd: exec.CommandContext(ctx, program, args...), errors: make(chan error, 1)}
	p.cmd.Env = env
	stderr, err := p.cmd.StderrPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	log := bufio.NewReader(stderr)
	for said := ""; p.url == ""; {
		line, err := log.ReadString('\n')
		if said += line; err != nil {
			return nil, errors.Join(fmt.Errorf("%s did not start: %s", program, said), p.cmd.Wait())
		}
		if found := listening.FindStringSubmatch(line); found != nil {
			p.url = found[1]
		}
	}
	go func() {
		rest, err := io.ReadAll(log)
		if _, logged, found := strings.Cut(string(rest), "level=ERROR"); found {
			err = fmt.Errorf("the server logged an error:%.500s", logged)
		}
		p.errors <- err
	}()
	return p, nil
}

// stop asks the process to end, and waits for that. A second call does nothing.
func (p *process) stop() error {
	if p.cmd.ProcessState != nil {
		return nil
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // Wait reports one that had ended already
	logged := <-p.errors
	return cmp.Or(logged, p.cmd.Wait())
}

func (p *process) pid() int { return p.cmd.Process.Pid }

// cpuTime returns the user and system time of some processes so far.
func cpuTime(pids ...int) (total time.Duration, err error) {
	const tick = 10 * time.Millisecond // USER_HZ
	for _, pid := range pids {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		if err != nil {
			return 0, err
		}
		afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		for _, field := range afterName[11:13] {
			ticks, err := strconv.ParseInt(field, 10, 64)
			if err != nil {
				return 0, err
			}
			total += time.Duration(ticks) * tick
		}
	}
	return total, nil
}

// The sizes that memory reads.
const (
	resident     = "VmRSS:"
	peakResident = "VmHWM:"
)

// memory returns one of the process's sizes, in bytes.
func (p *process) memory(size string) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid()))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), size)
	var kib int64
	_, err = fmt.Sscan(value, &kib)
	return kib << 10, err
}
