package e2e

import (
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// `make test-usage` runs the tests with ByUse in their name against a real metrics-server.

func uses(cpu string) fixture.PodOption { return fixture.Annotation(sandbox.Use, "cpu="+cpu) }

// serveMetrics serves metrics.k8s.io until the test, which must be serial, ends.
func (e *env) serveMetrics() {
	e.t.Helper()
	stop, err := e.ServeMetrics(e.ctx)
	e.must(err)
	e.t.Cleanup(func() { e.must(stop(e.ctx)) })
}

// awaitUse waits until the API says that a node uses this much CPU, to within a hundredth of a core.
func (e *env) awaitUse(node string, milliCPU int64) {
	e.t.Helper()
	e.eventually(func() error {
		var reading metrics.NodeMetrics
		if err := e.Client.Get(e.ctx, client.ObjectKey{Name: node}, &reading); err != nil {
			return err
		}
		got := reading.Usage.Cpu().MilliValue()
		return expect(max(got-milliCPU, milliCPU-got) <= 10, "%s uses %dm, want %dm", node, got, milliCPU)
	})
}

// metricsRights lists what a Deployment's ServiceAccount may do in metrics.k8s.io.
func (e *env) metricsRights(deployment string) string {
	e.t.Helper()
	var allowed []string
	for _, resource := range []string{"nodes", "pods"} {
		for _, verb := range []string{"get", "list", "watch"} {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:kube-system:" + deployment,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Group: metrics.GroupName, Resource: resource, Verb: verb},
			}}
			if e.must(e.Client.Create(e.ctx, review)); review.Status.Allowed {
				allowed = append(allowed, verb+" "+resource)
			}
		}
	}
	return strings.Join(allowed, ", ")
}

// place has the scheduler place one small pod, and returns its node.
func (e *env) place(app string) (node string) {
	e.t.Helper()
	template := fixture.Template(app, fixture.CPU("100m"))
	e.create(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: app, Labels: template.Labels}, Spec: template.Spec,
	})
	e.awaitAllReady(1, app)
	return e.pods(app)[0].Spec.NodeName
}

func TestTheSchedulerPlacesByUseOnceSwitchedOn(t *testing.T) {
	e := newSerialEnv(t)
	hot, quiet := e.node("hot"), e.node("quiet")
	e.Bare("greedy", hot, fixture.CPU("400m"), uses("3"))
	e.Bare("modest", quiet, fixture.CPU("1"), uses("200m"))
	e.load()
	e.serveMetrics()
	e.awaitUse(hot, 3000)
	e.awaitUse(quiet, 200)
	e.wantEqual("the shipped scheduler's rights", e.metricsRights(sandbox.Scheduler), "")
	e.wantEqual("its choice", e.place("by-requests"), hot)

	t.Cleanup(func() { e.must(e.InstallShipped(e.ctx)) })
	manifests, err := e.Helm(e.ctx, "template", "rebalancer", sandbox.Chart, "--namespace=kube-system", "--no-hooks",
		"--set=scheduler.usage=true", "--show-only=templates/scheduler.yaml", "--show-only=templates/config.yaml")
	e.must(err)
	e.must(e.Install(e.ctx, manifests))
	e.eventually(func() error {
		rights := e.metricsRights(sandbox.Scheduler)
		return expect(rights == "list nodes", "the scheduler's rights are %q", rights)
	})
	e.kill(sandbox.Scheduler)
	scheduler := e.start(sandbox.Replica{Deployment: sandbox.Scheduler})
	e.eventually(func() error {
		return expect(strings.Contains(scheduler.Log(), "larger of requests and use"), "the scheduler has no readings")
	})
	e.wantEqual("its choice by use", e.place("by-use"), quiet)
}

func TestANodeThatIsHotByUseIsRelieved(t *testing.T) {
	e := newSerialEnv(t)
	hot, quiet, busy, unread := e.node("hot"), e.node("quiet"), e.node("busy"), e.node("unread")
	// Of 4 CPUs, the pods on each of the first three request 1.2. They use 3.6, 0.6 and 1.8.
	e.deployment("render", fixture.Times(3, hot), stock, uses("1200m"))
	e.deployment("web", fixture.Times(3, quiet), stock, uses("200m"))
	e.deployment("api", fixture.Times(3, busy), stock, uses("600m"))
	e.load()
	e.annotateNode(unread, sandbox.Use, sandbox.Unmeasured)
	e.serveMetrics()
	e.awaitUse(hot, 3600)
	e.awaitUse(quiet, 600)
	run := func(source v1alpha1.LoadSource) {
		goal := &v1alpha1.LoadGoal{Source: source, High: v1alpha1.Thresholds{"cpu": 65}, SustainedSeconds: new(int32)}
		e.awaitPhase(e.request(v1alpha1.RebalanceRequestSpec{Load: goal}), v1alpha1.RequestCompleted)
	}

	run(v1alpha1.SourceRequests)
	e.wantEqual("evictions by requests", len(e.evicted()), 0)
	run(v1alpha1.SourceUsage)
	// The readings may not show the move yet, and the node must not give a second pod for that.
	run(v1alpha1.SourceUsage)
	e.wantLandedAsPlanned(1)
	e.wantEqual("render", e.podsPerNode("render"), map[string]int{hot: 2, quiet: 1})
	e.awaitUse(hot, 2400)
	e.awaitUse(quiet, 1800)
}
