package e2e

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	policyv1beta1 "k8s.io/api/policy/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

var (
	slowToStart = fixture.Annotation(sandbox.ReadyDelay, "2s")
	neverStarts = fixture.Annotation(sandbox.ReadyDelay, sandbox.Never)
)

// surge puts a surge request in force, and waits until it says that it is at work.
func (e *env) surge(maxDelaySeconds int32) *v1alpha1.RebalanceRequest {
	e.t.Helper()
	request := e.request(v1alpha1.RebalanceRequestSpec{PodScope: v1alpha1.ScopeAll, Surge: &v1alpha1.SurgeGoal{MaxDelaySeconds: &maxDelaySeconds}})
	e.awaitRequest(request, func() error {
		return expect(meta.IsStatusConditionTrue(request.Status.Conditions, v1alpha1.ConditionReady), "it says %q", request.Status.Message)
	})
	return request
}

func (e *env) keepOneUp(app string) {
	budget := &e.Budget(app, 0).Spec
	budget.MaxUnavailable, budget.MinAvailable = nil, new(intstr.FromInt32(1))
}

func (e *env) setCordon(name string, cordoned bool) {
	e.t.Helper()
	node := e.getNode(name)
	e.update(node, func() { node.Spec.Unschedulable = cordoned })
}

// askToEvict makes one call to the Eviction API, as somebody else.
func (e *env) askToEvict(pod string) error {
	return e.Clientset.CoreV1().Pods(e.Namespace).EvictV1(e.ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod, Namespace: e.Namespace}})
}

func (e *env) wantHeldBack(pod string) {
	e.t.Helper()
	if err := e.askToEvict(pod); !apierrors.IsTooManyRequests(err) {
		e.t.Fatalf("evicting %s: %v, want a 429", pod, err)
	}
}

func TestKubectlDrainTakesNoLoneReplicaDown(t *testing.T) {
	e := newEnv(t)
	source := e.node("source")
	e.node("a")
	e.node("b")
	for i := range 10 {
		app := fmt.Sprint("lone-", i)
		e.deployment(app, []string{source}, []fixture.PodOption{fixture.DefaultScheduler, fixture.OptedIn}[i%2], slowToStart)
		if i < 5 {
			e.keepOneUp(app)
		}
	}
	e.load()
	request := e.surge(300)
	e.runKubectl("drain", source, "--dry-run=server", "--pod-selector=app=lone-9", "--timeout=80s")
	e.wantEqual("moves after a dry run", len(e.moves()), 0)

	e.runKubectl("drain", source, "--timeout=80s")
	for i := range 10 {
		e.wantEqual(fmt.Sprint("fewest Ready pods of lone-", i), e.minReady(fmt.Sprint("lone-", i)), 1)
	}
	e.awaitRequest(request, func() error {
		open := slices.ContainsFunc(e.moves(), func(m v1alpha1.PodMove) bool { return !m.Finished() })
		return expect(!open && request.Status.TotalPodsEvicted == 10, "it counts %d evictions", request.Status.TotalPodsEvicted)
	})
	e.wantLandedAsPlanned(10)
	e.awaitDrainEvents(source)
	if asked := e.moves()[0].Status.Asked; asked == nil || asked.By == "" {
		t.Errorf("the move says that it was asked for by %+v", asked)
	}
}

// cluster-autoscaler taints the node, and asks by name, with policy/v1beta1, every ten seconds for two minutes.
func TestADrainerLikeClusterAutoscalerFinishesInItsTwoMinutes(t *testing.T) {
	e := newEnv(t)
	source := e.node("source", fixture.Taint("ToBeDeletedByClusterAutoscaler", corev1.TaintEffectNoSchedule))
	e.node("target")
	e.deployment("sound", []string{source}, stock, slowToStart)
	e.deployment("broken", []string{source}, stock, neverStarts)
	e.load()
	e.surge(300)
	var drainer sync.WaitGroup
	for _, pod := range []string{"sound-0", "broken-0"} {
		drainer.Go(func() {
			var last error
			err := wait.PollUntilContextTimeout(e.ctx, 10*time.Second, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
				eviction := &policyv1beta1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pod, Namespace: e.Namespace}}
				last = e.Clientset.CoreV1().Pods(e.Namespace).EvictV1beta1(ctx, eviction)
				return client.IgnoreNotFound(last) == nil, nil
			})
			if err != nil {
				t.Errorf("it gave up on %s: %v", pod, last)
			}
		})
	}
	drainer.Wait()
	e.wantEqual("fewest Ready pods of the sound workload", e.minReady("sound"), 1)
}

func TestAnEvictionGoesOnWhenItsTimeIsUpAndTheReplacementKeepsStarting(t *testing.T) {
	e := newEnv(t)
	e.deployment("web", []string{e.node("source", fixture.Cordoned)}, stock, neverStarts)
	e.node("target")
	e.load()
	e.surge(300)
	e.wantHeldBack("web-0")
	replacement := e.awaitReplacement()
	request := &e.ownRequests()[0]
	e.update(request, func() { request.Spec.Surge.MaxDelaySeconds = new(int32(1)) })

	e.eventually(func() error { return e.askToEvict("web-0") })
	e.awaitMove(v1alpha1.MoveEvicted)
	pod := e.pod(replacement)
	e.update(pod, func() { pod.Annotations[sandbox.ReadyDelay] = "0s" })
	e.awaitMove(v1alpha1.MoveSucceeded)
}

// awaitReplacement returns the replacement of a lent pod, once that has a node.
func (e *env) awaitReplacement() (name string) {
	e.t.Helper()
	e.eventually(func() error {
		name = e.awaitMove(v1alpha1.MoveStarting).Status.Replacement.Name
		return expect(name != "", "no replacement has a node")
	})
	return name
}

// The caller asks only once, so the eviction is ours to make.
func TestWithNoRoomTheReplacementIsLeftForAnAutoscalerToSee(t *testing.T) {
	e := newEnv(t)
	e.deployment("web", []string{e.node("source", fixture.Cordoned)}, stock)
	e.load()
	e.surge(300)
	e.wantHeldBack("web-0")
	e.awaitUnschedulable("web", 1, "unschedulable")
	for _, pod := range e.pods("web") {
		e.wantEqual("gates and nomination", []any{len(pod.Spec.SchedulingGates), pod.Status.NominatedNodeName}, []any{0, ""})
	}

	e.node("bought")
	e.load()
	move := e.awaitMove(v1alpha1.MoveSucceeded)
	e.wantEqual("target, evictions and fewest Ready pods", []any{move.Spec.TargetNode, len(e.evicted()), e.minReady("web")}, []any{"", 1, 1})
}

func TestAPodIsGivenBackWhenItsNodeGoesBackIntoService(t *testing.T) {
	e := newEnv(t)
	source := e.node("source")
	e.node("target")
	e.deployment("web", []string{source}, stock, neverStarts)
	e.load()
	e.surge(300)
	e.setCordon(source, true)
	e.wantHeldBack("web-0")
	e.awaitReplacement()

	e.setCordon(source, false)
	e.wantEqual("the reason", e.awaitMove(v1alpha1.MoveCancelled).Status.Reason, v1alpha1.ReasonNodeInService)
	e.wantGivenBack("web", 1)
	e.must(e.askToEvict("web-0"))
}

func TestLoneReplicasGoFirstWhenTheCapsAreFull(t *testing.T) {
	e := newSerialEnv(t)
	e.kill(sandbox.Evictor)
	e.start(sandbox.Replica{Deployment: sandbox.Evictor, Args: []string{"--max-moves-in-flight=1"}})
	source, target := e.node("source", fixture.Cordoned), e.node("target")
	e.deployment("first", []string{source}, neverStarts)
	e.deployment("pair", []string{source, target})
	e.deployment("lone", []string{source}, neverStarts)
	e.load()
	e.surge(300)
	e.wantHeldBack("first-0")
	replacement := e.pod(e.awaitReplacement())
	e.wantHeldBack("pair-0")
	e.wantHeldBack("lone-0")
	phases := func(want map[string]v1alpha1.MovePhase) {
		e.eventually(func() error {
			got := map[string]v1alpha1.MovePhase{}
			for _, move := range e.moves() {
				got[move.Spec.PodName] = move.Status.Phase
			}
			return expect(maps.Equal(got, want), "the phases are %v", got)
		})
	}
	phases(map[string]v1alpha1.MovePhase{"first-0": v1alpha1.MoveStarting, "pair-0": v1alpha1.MoveQueued, "lone-0": v1alpha1.MoveQueued})
	e.update(replacement, func() { replacement.Annotations[sandbox.ReadyDelay] = "0s" })
	phases(map[string]v1alpha1.MovePhase{"first-0": v1alpha1.MoveSucceeded, "pair-0": v1alpha1.MoveQueued, "lone-0": v1alpha1.MoveStarting})
}

func TestAHundredNodesAreDrainedAtOnceWithNoReplicaDown(t *testing.T) {
	e := newSerialEnv(t)
	const nodes = 100
	for i := range nodes {
		e.deployment(fmt.Sprint("lone-", i), []string{e.node(fmt.Sprint("old-", i), fixture.Cordoned)}, fixture.DefaultScheduler)
	}
	for i := range 10 {
		e.node(fmt.Sprint("new-", i))
	}
	e.load()
	e.surge(300)
	var drainers sync.WaitGroup
	for i := range nodes {
		drainers.Go(func() {
			err := wait.PollUntilContextTimeout(e.ctx, 5*time.Second, 6*time.Minute, true, func(context.Context) (bool, error) {
				return client.IgnoreNotFound(e.askToEvict(fmt.Sprint("lone-", i, "-0"))) == nil, nil
			})
			if err != nil {
				t.Errorf("the drain of node %d has not ended", i)
			}
		})
	}
	drainers.Wait()
	for i := range nodes {
		e.wantEqual(fmt.Sprint("fewest Ready pods of lone-", i), e.minReady(fmt.Sprint("lone-", i)), 1)
	}
	t.Log("the webhook's calls, by the seconds that the API server waited at most:", e.surgeLatencies())
}

// surgeLatencies returns the API server's own cumulative histogram of our webhook's answers.
func (e *env) surgeLatencies() map[string]int {
	text, err := e.Clientset.CoreV1().RESTClient().Get().AbsPath("/metrics").DoRaw(e.ctx)
	e.must(err)
	series := regexp.MustCompile(`(?m)^apiserver_admission_webhook_admission_duration_seconds_bucket\{.*name="surge.kore.boring.io".*le="(.*)"\} (\d+)$`)
	calls := map[string]int{}
	for _, match := range series.FindAllSubmatch(text, -1) {
		n, err := strconv.Atoi(string(match[2]))
		e.must(err)
		calls[string(match[1])] += n
	}
	return calls
}

func TestEvictionsAreSeenOnlyWhileASurgeIsInForceAndByAHarmlessWebhook(t *testing.T) {
	e := newSerialEnv(t)
	config := &admissionv1.ValidatingWebhookConfiguration{}
	hooks := func(want int) {
		e.eventually(func() error {
			*config = admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "rebalance-surge"}}
			e.get(config)
			return expect(len(config.Webhooks) == want, "%d webhooks see evictions, want %d", len(config.Webhooks), want)
		})
	}
	hooks(0)
	request := e.surge(300)
	hooks(1)
	c := e.asEvictor()
	e.must(c.Update(e.ctx, config.DeepCopy()))
	for name, change := range map[string]func(*admissionv1.ValidatingWebhook){
		"failing closed":  func(w *admissionv1.ValidatingWebhook) { w.FailurePolicy = new(admissionv1.Fail) },
		"a long timeout":  func(w *admissionv1.ValidatingWebhook) { w.TimeoutSeconds = new(int32(30)) },
		"other resources": func(w *admissionv1.ValidatingWebhook) { w.Rules[0].Resources = []string{"pods"} },
		"another host":    func(w *admissionv1.ValidatingWebhook) { w.ClientConfig.URL = new("https://webhook.invalid:443") },
	} {
		changed := config.DeepCopy()
		change(&changed.Webhooks[0])
		e.wantRefused(name, c.Update(e.ctx, changed))
	}
	e.update(request, func() { request.Spec.Suspend = true })
	hooks(0)
}
