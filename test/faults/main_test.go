// Package faults breaks things around the shipped binaries while they move pods, and has an
// independent observer judge the promises of docs/safety.md.
//
// The tests share one sandbox. The scheduler and the evictor each reach its API server through a
// proxy, which can fail, delay or lose any call. A scene is one namespace and its own nodes; when it
// ends, it asks the observer for its verdict. Tests that disturb a whole process do not call t.Parallel.
//
// SOAK=1 runs TestChurn at length, SOAK=start-first with such moves alone, and SEED=n gives it other choices.
package faults

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kube-rebalancer/rebalancer/test/faults/internal/observer"
	"github.com/kube-rebalancer/rebalancer/test/faults/internal/proxy"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

const (
	// workloadPercent is the shipped cap, which the observer holds the evictor to.
	workloadPercent = 25
	// patience bounds every wait. It is long because only a failing test waits that long.
	patience     = 2 * time.Minute
	pollInterval = 200 * time.Millisecond
)

var (
	ctx     = context.Background()
	cluster *sandbox.Sandbox
	witness *observer.Observer

	evictor = &deployment{name: sandbox.Evictor, args: []string{
		"--leader-election-lease-duration=6s", "--leader-election-renew-deadline=5s", "--leader-election-retry-period=500ms",
		"--node-triggers=false", "--max-moves-in-flight=100", "--ready-timeout=3s", "--backoff=1s", "--move-retention=10s",
	}}
	scheduler = &deployment{name: sandbox.Scheduler, args: []string{
		"--leader-elect-lease-duration=6s", "--leader-elect-renew-deadline=5s", "--leader-elect-retry-period=500ms",
	}}
	deployments = []*deployment{evictor, scheduler}
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	// These tests mostly wait, so more of them can run than there are cores. -parallel overrides this.
	if err := flag.Set("test.parallel", "16"); err != nil {
		panic(err)
	}
	code := m.Run()
	if cluster != nil {
		if err := cluster.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "closing the sandbox:", err)
			code = 1
		}
	}
	os.Exit(code)
}

// startCluster starts the sandbox for the first test that needs it.
var startCluster = sync.OnceValue(func() (err error) {
	if cluster, err = sandbox.Start(ctx, sandbox.Options{}); err != nil {
		return err
	}
	if err := cluster.InstallShipped(ctx); err != nil {
		return err
	}
	if witness, err = observer.Start(ctx, cluster.Config, workloadPercent); err != nil {
		return err
	}
	for _, d := range deployments {
		if d.Proxy, err = proxy.Start(cluster.Config, cluster.Certificate); err != nil {
			return err
		}
		if err := d.add(); err != nil {
			return err
		}
		go wait.Until(d.revive, pollInterval, wait.NeverStop)
	}
	stock := &deployment{replicas: []*sandbox.Process{cluster.DefaultScheduler}}
	go wait.Until(stock.revive, pollInterval, wait.NeverStop)
	return poll(evictor.leading, scheduler.leading)
})

// deployment is the replicas of one binary, behind their proxy.
type deployment struct {
	*proxy.Proxy
	name string
	args []string

	mu       sync.Mutex
	replicas []*sandbox.Process
	// crashes has the logs of the replicas that ended for any reason but a deliberateExit.
	crashes []string
}

// add starts one more replica.
func (d *deployment) add(args ...string) error {
	process, err := cluster.Run(ctx, sandbox.Replica{Deployment: d.name, Server: d.URL(), Args: slices.Concat(d.args, args)})
	if err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.replicas = append(d.replicas, process)
	return nil
}

// deliberateExit matches a lost lease, and kube-scheduler's exit when it lists pods again and finds
// that a StatefulSet has reused a name on another node.
var deliberateExit = regexp.MustCompile(`(?i)leader ?election lost|Pod updated on a different node`)

// revive restarts the replicas that have ended by themselves, as a kubelet would.
func (d *deployment) revive() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, process := range d.replicas {
		if !process.Crashed() {
			continue
		}
		if last := process.Tail(60); !deliberateExit.MatchString(last) {
			d.crashes = append(d.crashes, last)
		}
		if err := process.Start(); err != nil {
			d.crashes = append(d.crashes, err.Error())
		}
	}
}

func (d *deployment) takeCrashes() (crashes []string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	crashes, d.crashes = d.crashes, nil
	return crashes
}

func (d *deployment) lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: d.name}}
}

// kill sends SIGKILL to every replica, and frees the lease so that the next need not wait for it.
func (d *deployment) kill() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, process := range d.replicas {
		process.Kill()
	}
	d.replicas = nil
	return client.IgnoreNotFound(cluster.Client.Delete(ctx, d.lease()))
}

// restart kills every replica, and starts one with further arguments.
func (d *deployment) restart(args ...string) error {
	if err := d.kill(); err != nil {
		return err
	}
	if err := d.add(args...); err != nil {
		return err
	}
	return poll(d.leading)
}

// killLeader sends SIGKILL to the replica that leads and starts it again. Its lease has to run out.
func (d *deployment) killLeader() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, process := range d.replicas {
		log := strings.ToLower(process.Log())
		if strings.LastIndex(log, "successfully acquired lease") > strings.LastIndex(log, "["+d.name+" ended") {
			process.Kill()
			return process.Start()
		}
	}
	return fmt.Errorf("no replica of %s leads", d.name)
}

// leading returns nil if every replica is ready and the lease is taken.
func (d *deployment) leading() error {
	d.mu.Lock()
	replicas := slices.Clone(d.replicas)
	d.mu.Unlock()
	for _, process := range replicas {
		if err := process.Ready(ctx); err != nil {
			return fmt.Errorf("%s: %w\n%s", d.name, err, process.Tail(10))
		}
	}
	return cluster.Client.Get(ctx, client.ObjectKeyFromObject(d.lease()), d.lease())
}

// poll waits until each check in turn returns nil. If one never does, it returns its last error.
func poll(checks ...func() error) error {
	for _, check := range checks {
		var last error
		err := wait.PollUntilContextTimeout(ctx, pollInterval, patience, true, func(context.Context) (bool, error) {
			last = check()
			return last == nil, nil
		})
		if err != nil {
			return fmt.Errorf("still after %s: %w", patience, last)
		}
	}
	return nil
}

// expect is for the checks of poll: it returns nil if ok holds, and else the message.
func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
