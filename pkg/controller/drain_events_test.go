package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/controller/drain"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// nodeEvents records the events on nodes, each as its type, reason and note.
type nodeEvents map[string][]string

func (e nodeEvents) Eventf(regarding, _ runtime.Object, eventType, reason, _, note string, args ...any) {
	node, ok := regarding.(*corev1.Node)
	if ok {
		e[node.Name] = append(e[node.Name], eventType+" "+reason+" "+fmt.Sprintf(note, args...))
	}
}

type worldWithEvents struct {
	*world
	events nodeEvents
}

func newWorldWithEvents(t *testing.T, c *fixture.Cluster) *worldWithEvents {
	w := &worldWithEvents{newWorld(t, c), nodeEvents{}}
	w.requests.Drains.Events = w.events
	evacuations := drain.NewEvacuations(w.requests.Drains.Env)
	evacuations.Watch(func(key types.NamespacedName) { w.due[task{evacuations, key}] = w.clock.Now() })
	return w
}

// wantEvents checks how each event on a node begins, and forgets them.
func (w *worldWithEvents) wantEvents(node string, want ...string) {
	w.t.Helper()
	got := w.events[node]
	delete(w.events, node)
	for i := range min(len(got), len(want)) {
		if strings.HasPrefix(got[i], want[i]) {
			got[i] = want[i]
		}
	}
	w.want("the events on "+node, got, want)
}

func (w *world) cordon(name string, cordoned bool) {
	node := &corev1.Node{}
	w.must(w.api.Get(w.t.Context(), client.ObjectKey{Name: name}, node))
	node.Spec.Unschedulable = cordoned
	w.must(w.api.Update(w.t.Context(), node))
}

// withNodePods adds a DaemonSet's pod and a static pod to a node.
func withNodePods(c *fixture.Cluster, node string) *fixture.Cluster {
	c.Owned("apps/v1", "DaemonSet", "logs", []string{node})
	c.Bare("static", node, fixture.Annotation(corev1.MirrorPodAnnotationKey, "hash"))
	return c
}

func TestADrainedNodeIsToldOfEachStep(t *testing.T) {
	w := newWorldWithEvents(t, costly("a"))
	w.apply(drainEvery30s(""))
	w.pass(time.Hour)
	w.wantEvents("a", "Normal DrainStarted RebalanceRequest r:", "Normal DrainFinished",
		"Normal DrainGivenBack RebalanceRequest r: back in service: nothing removed it")
}

func TestANodeIsToldWhyItsDrainEndedEarly(t *testing.T) {
	w := newWorldWithEvents(t, costly("a"))
	w.apply(drainEvery30s(""))
	w.apply(`{suspend: true}`)
	w.wantEvents("a", "Normal DrainStarted", "Normal DrainGivenBack RebalanceRequest r: back in service: the request was stopped")
	w.apply(`{suspend: false}`)
	w.must(w.api.Delete(t.Context(), w.store.Snapshot().Request("r").DeepCopy()))
	w.pass(time.Minute)
	w.wantEvents("a", "Normal DrainStarted", "Normal DrainGivenBack back in service: RebalanceRequest r is gone")
}

func TestANodeIsToldOnceWhatBlocksItsDrain(t *testing.T) {
	c := costly("a")
	budget := c.Budget("on-a", 1)
	w := newWorldWithEvents(t, c)
	w.apply(drainEvery30s("timeoutSeconds: 600"))
	budget.Status.DisruptionsAllowed = 0
	w.must(w.api.Status().Update(t.Context(), budget))
	w.pass(11 * time.Minute)
	w.wantEvents("a", "Normal DrainStarted", "Warning DrainBlocked RebalanceRequest r: DisruptionBudget: pod default/on-a-",
		"Warning DrainGivenBack RebalanceRequest r: back in service: it was not empty after 10m0s")
}

func TestEventsAboutDrainsThatNeverBeginAreBounded(t *testing.T) {
	c := costly()
	for i := range 120 {
		name := fmt.Sprintf("n%03d", i)
		c.Node(name, fixture.NodeLabel("kind", "on-demand"))
		c.Bare("on-"+name, name)
	}
	w := newWorldWithEvents(t, c)
	w.apply(drainEvery30s(""))
	w.pass(31 * time.Minute)
	w.want("nodes that were told", len(w.events), 100)
	const blocked = "Normal DrainBlocked RebalanceRequest r: NoController: pod default/on-n000-0"
	w.wantEvents("n000", blocked, blocked)
}

func TestAnEvacuatedNodeGetsTheSameEvents(t *testing.T) {
	c := withNodePods(costly("a"), "a")
	c.Node("b")
	c.Bare("bare", "b")
	w := newWorldWithEvents(t, c)
	w.apply(`{intervalSeconds: 30, drain: {evacuate: {taints: [node.kubernetes.io/unschedulable]}}}`)
	w.cordon("a", true)
	w.cordon("b", true)
	w.pass(5 * time.Minute)
	w.cordon("b", false)
	w.pass(time.Minute)
	w.wantEvents("a", "Normal DrainStarted", "Normal DrainFinished")
	w.want("b was told of its start and its obstacle", len(w.events["b"]), 3)
	told := strings.Join(w.events["b"], "\n")
	for _, want := range []string{"DrainStarted", "Warning DrainBlocked RebalanceRequest r: NoController: pod default/bare-0", "DrainGivenBack"} {
		w.want(want+" in "+told, strings.Contains(told, want), true)
	}
	w.wantEvents("spot")
}

func TestAnEvacuationThatIsGivenUpSaysSoAndItsRetryStartsAnew(t *testing.T) {
	const evacuation = `{intervalSeconds: 30, drain: {evacuate: {taints: [node.kubernetes.io/unschedulable]}}}`
	c := costly()
	c.Node("b", fixture.Cordoned)
	c.Bare("bare", "b")
	w := newWorldWithEvents(t, c)
	for range 2 {
		w.apply(evacuation)
		w.pass(time.Minute)
		w.must(w.api.Delete(t.Context(), w.store.Snapshot().Request("r").DeepCopy()))
		w.pass(time.Minute)
	}
	told := strings.Join(w.events["b"], "\n")
	w.want(told, []int{strings.Count(told, "Normal DrainStarted"), strings.Count(told, "Warning DrainStopped")}, []int{2, 2})
}

// actions records the actions of the events with one reason.
type actions map[string][]string

func (a actions) Eventf(_, _ runtime.Object, _, reason, action, _ string, _ ...any) {
	a[reason] = append(a[reason], action)
}

// The real recorder merges the events of one node that have the same reason and action.
func TestEachCauseOfABlockedDrainIsAnEventOfItsOwn(t *testing.T) {
	c := costly()
	c.Node("b", fixture.Cordoned)
	c.Bare("bare", "b")
	c.Owned("batch/v1", "Job", "job", []string{"b"})
	w, told := newWorld(t, c), actions{}
	w.requests.Drains.Events = told
	w.apply(`{intervalSeconds: 30, drain: {evacuate: {taints: [node.kubernetes.io/unschedulable]}}}`)
	w.pass(time.Minute)
	w.want("the actions", told["DrainBlocked"], []string{"Drain/NoController", "Drain/Job"})
}

func TestPodsThatBelongToTheirNodeAreNotBlocked(t *testing.T) {
	for _, dryRun := range []bool{false, true} {
		c := withNodePods(&fixture.Cluster{}, "a")
		c.Node("a")
		c.Node("b")
		c.Bare("bare", "a", fixture.CPU("3"))
		w := newWorld(t, c)
		w.apply(fmt.Sprintf(`{dryRun: %t, load: {high: {cpu: 50}}}`, dryRun))
		w.want("blocked", w.status().Blocked, []v1alpha1.BlockedSummary{
			{Reason: v1alpha1.ReasonNoController, Pods: 1, Example: "default/bare-0: nothing would replace it"},
		})
		if dryRun {
			w.want("the plan's total", w.status().Plan.TotalBlocked, int32(1))
		}
	}
}
