package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	loopback     = "127.0.0.1"
	pollInterval = 50 * time.Millisecond
	// stopGrace is a pod's default grace period.
	stopGrace = 30 * time.Second
)

// Process is a program in the sandbox. It can be stopped and started again, with the same arguments and ports.
type Process struct {
	// MetricsURL is where one of our binaries serves metrics.
	MetricsURL string
	// WebhookAddress is where an evictor serves its webhook.
	WebhookAddress string

	name, binary string
	args, env    []string
	readyURL     string
	logFile      string
	group        int

	mu  sync.Mutex
	run *run // nil unless it was started and not asked to end
	// logStart is where in the log the latest start begins.
	logStart int64
}

type run struct {
	process *os.Process
	exited  chan struct{}
}

func (r *run) over() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

// add makes p part of the sandbox, without starting it.
func (s *Sandbox) add(p *Process) (err error) {
	p.group = s.janitor.group
	p.logFile, err = s.writeFile(p.name+".log", nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processes = append(s.processes, p)
	return err
}

// Start starts the process, unless it is running. It does not wait: see WaitReady.
func (p *Process) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.run != nil && !p.run.over() {
		return nil
	}
	log, err := os.OpenFile(p.logFile, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if p.logStart, err = log.Seek(0, io.SeekEnd); err != nil {
		return errors.Join(err, log.Close())
	}
	cmd := exec.Command(p.binary, p.args...)
	// Nothing is inherited, so that no process finds the user's kubeconfig, proxy or cloud credentials.
	cmd.Env = append([]string{}, p.env...)
	cmd.Dir = filepath.Dir(p.logFile)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: p.group}
	if err := cmd.Start(); err != nil {
		return errors.Join(fmt.Errorf("starting %s: %w", p.name, err), log.Close())
	}
	current := &run{process: cmd.Process, exited: make(chan struct{})}
	p.run = current
	go func() {
		defer close(current.exited)
		_ = cmd.Wait() // ProcessState says the same
		_, _ = fmt.Fprintf(log, "[%s ended: %s]\n", p.name, cmd.ProcessState)
		_ = log.Close()
	}()
	return nil
}

// Stop ends the process as a kubelet would: SIGTERM, and SIGKILL after 30 seconds.
func (p *Process) Stop() { p.end(syscall.SIGTERM) }

// Kill ends the process with SIGKILL.
func (p *Process) Kill() { p.end(syscall.SIGKILL) }

func (p *Process) end(signal syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.run == nil {
		return
	}
	// Signals fail only if the process has ended already.
	_ = p.run.process.Signal(signal)
	select {
	case <-p.run.exited:
	case <-time.After(stopGrace):
		_ = p.run.process.Kill()
		<-p.run.exited
	}
	p.run = nil
}

// Running reports whether the process is alive.
func (p *Process) Running() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run != nil && !p.run.over()
}

// Crashed reports whether the process has ended without Stop or Kill.
func (p *Process) Crashed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run != nil && p.run.over()
}

// probeClient trusts any certificate, as a kubelet's probes do.
var probeClient = &http.Client{
	Timeout:   10 * time.Second,
	Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true},
}

// Ready asks the readiness endpoint once. An error includes the answer.
func (p *Process) Ready(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.readyURL, nil)
	if err != nil {
		return err
	}
	response, err := probeClient.Do(request)
	if err != nil {
		return err
	}
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return errors.Join(err, response.Body.Close())
}

// WaitReady waits until the process is ready. It fails, with the end of the log, if the process or ctx ends first.
func (p *Process) WaitReady(ctx context.Context) error {
	var unready error
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		if !p.Running() {
			return false, errors.New("it is not running")
		}
		unready = p.Ready(ctx)
		return unready == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w\n%s", p.name, errors.Join(err, unready), p.Tail(20))
	}
	return nil
}

// Log returns all that the process has written, over all its starts.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Tail returns the last lines of the latest start, so that an earlier exit is not taken for this one's cause.
func (p *Process) Tail(lines int) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	log, err := os.ReadFile(p.logFile)
	if err != nil {
		return err.Error()
	}
	return tail(string(log[p.logStart:]), lines, "")
}

func tail(log string, lines int, about string) string {
	all := slices.DeleteFunc(strings.Split(strings.TrimSpace(log), "\n"), func(line string) bool { return !strings.Contains(line, about) })
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

// portsTaken holds the ports that this process has handed out.
var portsTaken sync.Map

// freePorts finds n unused loopback ports. They lie below the range for outgoing connections,
// so that none is taken while its process is down.
func freePorts(n int) ([]string, error) {
	var ports []string
	for range 1000 {
		port := strconv.Itoa(10000 + rand.IntN(22000))
		if _, taken := portsTaken.LoadOrStore(port, true); taken {
			continue
		}
		listener, err := net.Listen("tcp", address(port))
		if err != nil {
			continue
		}
		if err := listener.Close(); err != nil {
			return nil, err
		}
		if ports = append(ports, port); len(ports) == n {
			return ports, nil
		}
	}
	return nil, errors.New("found no free port on " + loopback)
}

func address(port string) string { return net.JoinHostPort(loopback, port) }
