package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

const (
	// poolLabel is on a test's nodes, with its namespace as the value.
	poolLabel = "test.kore.boring.io/pool"
	// patience bounds every wait. It is long because only a failing test waits that long.
	patience = 90 * time.Second
)

// env is one test's part of a sandbox.
type env struct {
	*sandbox.Sandbox
	// Cluster collects objects for the next load. Its Namespace is the test's.
	fixture.Cluster
	t   *testing.T
	ctx context.Context

	history   *podHistory
	requests  int
	inShared  bool
	serial    bool                          // nothing else runs in the sandbox
	processes map[string][]*sandbox.Process // that the test started, by Deployment
}

var envCount atomic.Int32

// newEnv is for a test that runs beside others. It calls t.Parallel.
func newEnv(t *testing.T) *env {
	t.Helper()
	t.Parallel()
	return newSharedEnv(t, false)
}

// newSerialEnv is for a test that has the shared processes to itself.
func newSerialEnv(t *testing.T) *env {
	t.Helper()
	return newSharedEnv(t, true)
}

func newSharedEnv(t *testing.T, serial bool) *env {
	t.Helper()
	if err := startShared(); err != nil {
		t.Fatal(err)
	}
	e := newEnvIn(t, shared)
	e.inShared, e.serial = true, serial
	t.Cleanup(func() {
		for name, process := range sharedProcesses {
			if process.Crashed() {
				t.Errorf("%s crashed:\n%s", name, process.Tail(60))
			}
		}
	})
	return e
}

// ownSandbox starts a sandbox with nothing installed, which lasts until the test ends.
func ownSandbox(t *testing.T, options sandbox.Options) *sandbox.Sandbox {
	t.Helper()
	s, err := sandbox.Start(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// newEnvIn is for a test with a sandbox of its own.
func newEnvIn(t *testing.T, s *sandbox.Sandbox) *env {
	t.Helper()
	e := &env{Sandbox: s, t: t, ctx: context.Background(), processes: map[string][]*sandbox.Process{}}
	e.Namespace = fmt.Sprintf("t%03d", envCount.Add(1))
	e.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}})
	e.history = watchPods(e)
	t.Cleanup(e.tearDown)
	return e
}

// must ends the test on an error.
func (e *env) must(err error) {
	e.t.Helper()
	if err != nil {
		e.t.Fatal(err)
	}
}

// eventually waits until check returns nil. If it never does, the test ends with its last error.
func (e *env) eventually(check func() error) {
	e.t.Helper()
	var last error
	err := wait.PollUntilContextTimeout(e.ctx, 100*time.Millisecond, patience, true, func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	})
	if err != nil {
		e.t.Fatalf("still after %s: %v", patience, last)
	}
}

// start runs one more replica of an installed Deployment until the test ends, and waits until it is ready.
func (e *env) start(replica sandbox.Replica) *sandbox.Process {
	e.t.Helper()
	process := e.launch(replica)
	e.awaitReady(process)
	return process
}

// launch is start without the wait.
func (e *env) launch(replica sandbox.Replica) *sandbox.Process {
	e.t.Helper()
	process, err := e.Run(e.ctx, withTestArgs(replica))
	e.must(err)
	e.processes[replica.Deployment] = append(e.processes[replica.Deployment], process)
	return process
}

func (e *env) awaitReady(process *sandbox.Process) {
	e.t.Helper()
	ctx, cancel := context.WithTimeout(e.ctx, patience)
	defer cancel()
	e.must(process.WaitReady(ctx))
}

// kill sends SIGKILL to every replica of a Deployment, and frees its lease so that the next need not wait for it.
func (e *env) kill(deployment string) {
	e.t.Helper()
	if e.inShared && sharedProcesses[deployment] != nil {
		if !e.serial {
			e.t.Fatal("only a test that starts with newSerialEnv may kill ", deployment)
		}
		sharedProcesses[deployment].Kill()
	}
	for _, process := range e.processes[deployment] {
		process.Kill()
	}
	var leases coordinationv1.LeaseList
	e.must(e.Client.List(e.ctx, &leases, client.MatchingFields{"metadata.name": deployment}))
	for _, lease := range leases.Items {
		e.must(client.IgnoreNotFound(e.Client.Delete(e.ctx, &lease)))
	}
}

func (e *env) tearDown() {
	if e.t.Failed() {
		e.t.Log(e.describe())
	}
	for _, request := range e.ownRequests() {
		e.must(client.IgnoreNotFound(e.Client.Delete(e.ctx, &request)))
	}
	e.must(e.Client.Delete(e.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}}))
	e.must(e.Client.DeleteAllOf(e.ctx, &corev1.Node{}, client.MatchingLabels{poolLabel: e.Namespace}))

	for deployment := range e.processes {
		e.kill(deployment)
	}
	if e.serial && e.inShared {
		for name, process := range sharedProcesses {
			if !process.Running() {
				e.kill(name)
				e.must(process.Start())
			}
		}
		for _, process := range sharedProcesses {
			e.awaitReady(process)
		}
	}
}

// ownRequests returns the requests that name the test's namespace. A serial test owns them all.
func (e *env) ownRequests() []v1alpha1.RebalanceRequest {
	e.t.Helper()
	var list v1alpha1.RebalanceRequestList
	if err := e.Client.List(e.ctx, &list); !meta.IsNoMatchError(err) { // The CRD may be gone.
		e.must(client.IgnoreNotFound(err))
	}
	return slices.DeleteFunc(list.Items, func(request v1alpha1.RebalanceRequest) bool {
		return !e.serial && !slices.Contains(request.Spec.Namespaces, e.Namespace)
	})
}

// describe says what became of the test's objects, and what the processes logged about them.
func (e *env) describe() string {
	lines := []string{"namespace " + e.Namespace}
	for _, request := range e.ownRequests() {
		status := request.Status
		lines = append(lines, fmt.Sprintf("request %s: %s %q blocked=%v drains=%v", request.Name, status.Phase, status.Message, status.Blocked, status.Drains))
	}
	for _, move := range e.moves() {
		status := move.Status
		lines = append(lines, fmt.Sprintf("move %s from %s to %s: %s %s %q, replacement %s on %s", move.Spec.PodName, status.Subject.Node,
			move.Spec.TargetNode, status.Phase, status.Reason, status.Message, status.Replacement.Name, status.Replacement.Node))
	}
	pods := e.pods()
	for _, pod := range pods[:min(len(pods), 40)] {
		lines = append(lines, fmt.Sprintf("pod %s on %q: %s ready=%t deleted=%t %s", pod.Name, pod.Spec.NodeName, pod.Status.Phase,
			podReady(&pod), pod.DeletionTimestamp != nil, whyUnscheduled(&pod)))
	}
	return strings.Join(lines, "\n") + "\n" + e.Logs(20, e.Namespace)
}

func whyUnscheduled(pod *corev1.Pod) string {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled {
			return condition.Message
		}
	}
	return ""
}

// expect is for the checks of eventually: it returns nil if ok holds, and else the message.
func expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
