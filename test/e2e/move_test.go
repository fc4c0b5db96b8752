package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

func cpuLine(percent v1alpha1.Percent) v1alpha1.RebalanceRequestSpec {
	return v1alpha1.RebalanceRequestSpec{Load: &v1alpha1.LoadGoal{High: v1alpha1.Thresholds{"cpu": percent}}}
}

// hotNode adds a node that one pod of 800m takes to 80%, and a cordoned one for that pod's sibling.
func (e *env) hotNode() (hot string, replicas []string) {
	hot = e.node("hot")
	e.Bare("fixed", hot, fixture.CPU("2400m"))
	return hot, []string{hot, e.node("parked", fixture.Cordoned)}
}

func (e *env) wantEqual(what string, got, want any) {
	e.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		e.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// wantLandedAsPlanned checks that exactly n pods were evicted, and that each replacement runs on its target.
func (e *env) wantLandedAsPlanned(n int) {
	e.t.Helper()
	nodeOf := map[string]string{}
	for _, pod := range e.pods() {
		nodeOf[pod.Name] = pod.Spec.NodeName
	}
	landed := 0
	for _, move := range e.moves() {
		if move.Status.Phase == v1alpha1.MoveSucceeded && nodeOf[move.Status.Replacement.Name] == move.Spec.TargetNode {
			landed++
		}
	}
	e.wantEqual("evictions, and replacements on their targets", []int{len(e.evicted()), landed}, []int{n, n})
}

func (e *env) pod(name string) *corev1.Pod {
	e.t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: name}}
	e.get(pod)
	return pod
}

// letTerminate ends the termination of a pod that was held with sandbox.Never.
func (e *env) letTerminate(name string) {
	e.t.Helper()
	pod := e.pod(name)
	e.update(pod, func() { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, sandbox.TerminationDelay, "0s") })
}

var lingers = fixture.Annotation(sandbox.TerminationDelay, sandbox.Never)

// holdRoom evicts the 800m StatefulSet pod db-0, and leaves it terminating while room is held for it.
func (e *env) holdRoom(replicas []string, options ...fixture.PodOption) *v1alpha1.RebalanceRequest {
	e.t.Helper()
	e.StatefulSet("db", replicas, append(options, fixture.CPU("800m"), lingers)...)
	e.load()
	request := e.request(cpuLine(70))
	e.awaitMove(v1alpha1.MoveEvicted)
	return request
}

func (e *env) createPod(name string, options ...fixture.PodOption) {
	e.t.Helper()
	template := fixture.Template(name, options...)
	template.Namespace, template.GenerateName = e.Namespace, name+"-"
	e.create(&corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec})
}

func (e *env) awaitUnschedulable(app string, n int, cause string) {
	e.t.Helper()
	e.eventually(func() error {
		pods := slices.DeleteFunc(e.pods(app), func(pod corev1.Pod) bool {
			return pod.Spec.NodeName != "" || !strings.Contains(whyUnscheduled(&pod), cause)
		})
		return expect(len(pods) == n, "%d pods of %s are unschedulable because of %q, want %d", len(pods), app, cause, n)
	})
}

func TestAPodThatPrefersItsOldNodeLandsOnTheTarget(t *testing.T) {
	for _, nodes := range []int{1, 300} {
		t.Run(fmt.Sprintf("among %d nodes", nodes), func(t *testing.T) {
			e := newEnv(t)
			hot, replicas := e.hotNode()
			for i := range nodes {
				e.node(fmt.Sprint("empty-", i))
			}
			e.deployment("web", replicas, fixture.CPU("800m"), fixture.Prefers(corev1.LabelHostname, hot))
			e.load()
			e.awaitPhase(e.request(cpuLine(70)), v1alpha1.RequestCompleted)
			e.wantLandedAsPlanned(1)
			e.wantEqual("pods left on the hot node", e.podsPerNode("web")[hot], 0)
		})
	}
}

func TestABurstOfPodsCannotTakeTheRoomHeldForAStatefulSetPod(t *testing.T) {
	e := newEnv(t)
	_, replicas := e.hotNode()
	target := e.node("target")
	request := e.holdRoom(replicas)

	for range 5 {
		e.createPod("burst", fixture.CPU("800m"), fixture.NodeSelector(corev1.LabelHostname, target))
	}
	e.awaitUnschedulable("burst", 1, "room held for a planned move")
	e.awaitPods("burst", map[string]int{target: 4, "": 1})

	e.letTerminate("db-0")
	e.awaitPhase(request, v1alpha1.RequestCompleted)
	e.wantLandedAsPlanned(1)
	e.wantEqual("the node of db-0", e.pod("db-0").Spec.NodeName, target)
}

func (e *env) awaitPods(app string, want map[string]int) {
	e.t.Helper()
	e.eventually(func() error {
		got := e.podsPerNode(app)
		return expect(cmp.Equal(got, want), "pods of %s by node are %v, want %v", app, got, want)
	})
}

func TestDeletingARequestFreesItsHoldsAtOnce(t *testing.T) {
	e := newEnv(t)
	_, replicas := e.hotNode()
	target := e.node("target")
	request := e.holdRoom(replicas)
	e.createPod("large", fixture.CPU("3500m"))
	e.awaitUnschedulable("large", 1, "room held")

	e.must(e.Client.Delete(e.ctx, request))
	e.wantEqual("reason", e.awaitMove(v1alpha1.MoveCancelled).Status.Reason, v1alpha1.ReasonRequestStopped)
	e.awaitPods("large", map[string]int{target: 1})
}

// highPriority returns an option for a priority class of the test's own.
func (e *env) highPriority() fixture.PodOption {
	class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: e.Namespace}, Value: 1000}
	e.must(e.Load(e.ctx, class))
	return func(t *corev1.PodTemplateSpec) { t.Spec.PriorityClassName, t.Spec.Priority = class.Name, &class.Value }
}

func TestAHoldYieldsToHigherPriority(t *testing.T) {
	e := newEnv(t)
	_, replicas := e.hotNode()
	target := e.node("target")
	e.holdRoom(replicas)
	e.createPod("urgent", fixture.CPU("3500m"), e.highPriority())
	e.awaitPods("urgent", map[string]int{target: 1})
}

func TestAReplacementWhoseTargetIsLostRunsElsewhereAndPreemptsNothing(t *testing.T) {
	for name, lose := range map[string]func(e *env, target string){
		"filled by another scheduler": func(e *env, target string) {
			e.createPod("filler", fixture.CPU("3500m"), fixture.DefaultScheduler, fixture.NodeSelector(corev1.LabelHostname, target))
			e.awaitPods("filler", map[string]int{target: 1})
		},
		"deleted": func(e *env, target string) { e.must(e.Client.Delete(e.ctx, e.getNode(target))) },
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			_, replicas := e.hotNode()
			target, spare := e.node("target"), e.node("spare")
			e.Bare("small", spare)
			request := e.holdRoom(replicas, e.highPriority())

			lose(e, target)
			e.letTerminate("db-0")
			move := e.awaitMove(v1alpha1.MoveSucceeded)
			e.wantEqual("outcome", []string{string(move.Status.Reason), e.pod("db-0").Spec.NodeName}, []string{"LandedElsewhere", spare})
			e.awaitPhase(request, v1alpha1.RequestCompleted)
			e.wantEqual("preempted pods", len(e.preempted()), 0)
		})
	}
}

func TestAReplacementWaitsForAPredecessorThatRepelsIt(t *testing.T) {
	e := newEnv(t)
	hot, target := e.node("hot", fixture.Zone("one")), e.node("target", fixture.Zone("one"))
	e.Bare("fixed", hot, fixture.CPU("2400m"))
	e.Bare("busy", e.node("decoy", fixture.Zone("two")), fixture.CPU("2400m"))
	e.ReplicaSet("web", []string{hot, e.node("parked", fixture.Cordoned, fixture.Zone("three"))},
		fixture.CPU("800m"), fixture.Apart("web", corev1.LabelTopologyZone), lingers)
	e.load()
	request := e.request(cpuLine(70))
	e.awaitUnschedulable("web", 1, "waiting for the pod that it replaces")

	e.letTerminate("web-0")
	e.awaitPhase(request, v1alpha1.RequestCompleted)
	e.wantLandedAsPlanned(1)
	e.wantEqual("pods on the target", e.podsPerNode("web")[target], 1)
}

func TestABudgetOfOneIsWaitedForAndNeverExceeded(t *testing.T) {
	e := newEnv(t)
	hot := e.node("hot")
	e.node("empty")
	// The workload's own cap would allow three at once.
	e.ReplicaSet("web", fixture.Times(12, hot), fixture.CPU("300m"), fixture.Annotation(sandbox.ReadyDelay, "500ms"))
	e.Budget("web", 1)
	e.load()
	e.awaitPhase(e.request(cpuLine(70)), v1alpha1.RequestCompleted)
	e.wantLandedAsPlanned(3)
	e.wantEqual("fewest Ready", e.minReady("web"), 11)
}

func TestThreeReplicasWithoutABudgetKeepTwoReady(t *testing.T) {
	e := newEnv(t)
	hot := e.node("hot")
	e.node("b")
	e.node("c")
	e.deployment("web", fixture.Times(3, hot), fixture.CPU("1200m"), fixture.Annotation(sandbox.ReadyDelay, "500ms"))
	e.load()
	e.awaitPhase(e.request(cpuLine(40)), v1alpha1.RequestCompleted)
	e.wantLandedAsPlanned(2)
	e.wantEqual("fewest Ready", e.minReady("web"), 2)
}

func TestSlowTerminationCausesNoExtraEviction(t *testing.T) {
	e := newEnv(t)
	hot := e.node("hot")
	e.node("empty")
	e.ReplicaSet("web", fixture.Times(9, hot), lingers)
	e.load()
	for range 2 {
		e.awaitPhase(e.request(cpuLine(70)), v1alpha1.RequestCompleted)
	}
	e.wantLandedAsPlanned(2)
	e.wantEqual("pods, the terminating ones included", len(e.pods("web")), 11)
}

func TestALabelledPodOfTheDefaultSchedulerMovesOnAForecast(t *testing.T) {
	e := newEnv(t)
	_, replicas := e.hotNode()
	e.node("empty")
	e.ReplicaSet("web", replicas, fixture.CPU("800m"), fixture.DefaultScheduler, fixture.OptedIn)
	e.load()
	spec := cpuLine(70)
	spec.Steering = v1alpha1.SteeringSchedulerOnly
	e.awaitPhase(e.request(spec), v1alpha1.RequestCompleted)
	e.wantLandedAsPlanned(1)
	e.wantEqual("steered by", e.moves()[0].Status.Subject.SteeredBy, v1alpha1.SteeredByNothing)
}

func TestAWorkloadBacksOffWhenItsPodLandsBackOnTheSource(t *testing.T) {
	e := newEnv(t)
	_, replicas := e.hotNode()
	target := e.node("target")
	request := e.holdRoom(replicas, stock)
	node := e.getNode(target)
	e.update(node, func() { node.Spec.Unschedulable = true })
	e.letTerminate("db-0")
	move := e.awaitMove(v1alpha1.MoveFailed)
	e.wantEqual("reason", move.Status.Reason, v1alpha1.ReasonBackOnSource)
	e.update(node, func() { node.Spec.Unschedulable = false })
	e.update(request, func() { request.Spec.IntervalSeconds = 1 })
	e.awaitBlocked(request, v1alpha1.ReasonBackoff, "")
	e.wantEqual("evictions", e.evicted(), []string{"db-0"})
}

// awaitBlocked waits for the words too: the evictor's first look may be at a cache that lags.
func (e *env) awaitBlocked(request *v1alpha1.RebalanceRequest, reason v1alpha1.Reason, says string) {
	e.t.Helper()
	e.awaitRequest(request, func() error {
		for _, blocked := range request.Status.Blocked {
			if blocked.Reason == reason && strings.Contains(blocked.Example, says) {
				return nil
			}
		}
		return fmt.Errorf("no pod is blocked by %s, saying %q: %v", reason, says, request.Status.Blocked)
	})
}

func TestNothingIsEvictedWhileTheSchedulerIsDown(t *testing.T) {
	e := newSerialEnv(t)
	e.kill(sandbox.Scheduler)
	e.kill(sandbox.Evictor)
	e.start(sandbox.Replica{Deployment: sandbox.Evictor, Args: []string{"--hold-timeout=2s"}})
	_, replicas := e.hotNode()
	e.node("empty")
	e.ReplicaSet("web", replicas, fixture.CPU("800m"))
	e.load()
	request := e.request(cpuLine(70))
	e.awaitRequest(request, func() error {
		return expect(strings.Contains(request.Status.Message, "SchedulerUnavailable"), "the message is %q", request.Status.Message)
	})
	e.wantEqual("evictions", len(e.evicted()), 0)

	e.start(sandbox.Replica{Deployment: sandbox.Scheduler})
	e.awaitPhase(request, v1alpha1.RequestCompleted)
	e.wantLandedAsPlanned(1)
}

const renamedProfiles = `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- schedulerName: house-scheduler
  plugins: {multiPoint: {enabled: [{name: PlannedMove}]}}
- schedulerName: score-only
  plugins: {score: {disabled: [{name: "*"}], enabled: [{name: LowRequested}]}}
  pluginConfig: [{name: LowRequested, args: {resources: [{name: memory}]}}]
`

func TestEachPluginWorksAloneInAProfileOfAnyName(t *testing.T) {
	e := newSerialEnv(t)
	for _, deployment := range []string{sandbox.Scheduler, sandbox.Evictor} {
		e.kill(deployment)
		e.launch(sandbox.Replica{Deployment: deployment, SchedulerConfig: []byte(renamedProfiles)})
	}
	hot, replicas := e.hotNode()
	e.Bare("cache", e.node("cool"), fixture.Requests("10m", "8Gi"))
	e.ReplicaSet("web", replicas, fixture.CPU("800m"), fixture.Scheduler("house-scheduler"), fixture.Prefers(corev1.LabelHostname, hot))
	e.load()
	e.awaitPhase(e.request(cpuLine(70)), v1alpha1.RequestCompleted)
	e.wantLandedAsPlanned(1)

	e.createPod("new", fixture.Scheduler("score-only"))
	e.awaitPods("new", map[string]int{hot: 1}) // It has the most CPU requested, and the least memory.
}

func TestAMisspeltPluginArgumentStopsTheScheduler(t *testing.T) {
	e := newEnv(t)
	config := strings.Replace(renamedProfiles, "resources:", "resorces:", 1)
	process := e.launch(sandbox.Replica{Deployment: sandbox.Scheduler, SchedulerConfig: []byte(config)})
	delete(e.processes, sandbox.Scheduler) // It ends by itself, and the shared scheduler must not be killed with it.
	e.eventually(func() error { return expect(!process.Running(), "the scheduler is running") })
	if log := process.Log(); !strings.Contains(log, "resorces") {
		t.Errorf("the log does not name the argument:\n%s", log)
	}
}

func TestEventsTellThePodItsWorkloadAndTheRequest(t *testing.T) {
	e := newEnv(t)
	_, replicas := e.hotNode()
	e.node("empty")
	e.deployment("web", replicas, fixture.CPU("800m"))
	e.load()
	spec := cpuLine(70)
	spec.GracePeriodSeconds = new(int32(7))
	e.annotateNode(replicas[0], sandbox.TerminationDelay, sandbox.Never)
	request := e.request(spec)
	e.awaitPhase(request, v1alpha1.RequestCompleted)
	e.wantEqual("grace period", *e.pod("web-0").DeletionGracePeriodSeconds, int64(7))

	deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: e.Namespace, Name: "web"}}
	e.get(deployment)
	for _, object := range []client.Object{e.pod("web-0"), deployment, request} {
		e.eventually(func() error {
			var events corev1.EventList
			e.must(e.Client.List(e.ctx, &events, client.MatchingFields{"involvedObject.uid": string(object.GetUID()), "reason": "Rebalanced"}))
			return expect(len(events.Items) == 1, "%s has %d Rebalanced events", object.GetName(), len(events.Items))
		})
	}
}
