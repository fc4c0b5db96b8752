package controller_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/room"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

// scattered has four nodes, each with a workload of one pod.
func scattered(t *testing.T) *world {
	c := &fixture.Cluster{}
	for _, name := range []string{"a", "b", "c", "d"} {
		c.Node(name)
		c.ReplicaSet("on-"+name, []string{name}, fixture.CPU("1"), fixture.OptedIn)
	}
	return newWorld(t, c)
}

// askForNode creates a pod that needs all of a node, and is unschedulable from now on.
func (w *world) askForNode(name, node string) *corev1.Pod {
	pod := new(fixture.Cluster).Pending(name, fixture.CPU("4"), fixture.NodeSelector(corev1.LabelHostname, node))
	pod.Status.Conditions[0].LastTransitionTime = metav1.NewTime(w.clock.Now())
	w.create(pod)
	return pod
}

func (w *world) holds() int { return len(room.Held(w.store.Snapshot())) }

func TestAPendingPodWakesTheRequestAndItsRoomIsHeldUntilItIsGone(t *testing.T) {
	w := scattered(t)
	w.apply(`{intervalSeconds: 3600, makeRoom: {}}`)
	w.pass(100 * time.Second)
	pod := w.askForNode("large", "a")
	w.pass(70 * time.Second)
	w.wantEvictionsAt(160)
	w.want("holds", w.holds(), 1)
	w.want("its nomination", room.Pending(w.store.Snapshot(), pod.UID).Status.NominatedNodeName, "a")
	w.must(w.api.Delete(t.Context(), pod))
	w.pass(time.Minute)
	w.want("pods without a node", len(w.store.Snapshot().Pending), 0)
	w.wantState("Active GoalMet Ready: Completed")
}

func TestAPodThatReachesTheCacheAfterACheckIsNotTakenAsChecked(t *testing.T) {
	w := scattered(t)
	late := new(fixture.Cluster).Pending("large", fixture.CPU("4"), fixture.NodeSelector(corev1.LabelHostname, "a"))
	late.Status.Conditions[0].LastTransitionTime = metav1.NewTime(w.clock.Now().Add(-2 * time.Second))
	w.apply(`{intervalSeconds: 3600, makeRoom: {pendingSeconds: 0}}`)
	w.create(late)
	w.pass(time.Minute)
	w.wantEvictionsAt(5)
}

func TestRoomIsLetGoWithItsRequest(t *testing.T) {
	w := scattered(t)
	pod := w.askForNode("large", "a")
	w.apply(`{makeRoom: {pendingSeconds: 0}}`)
	w.pass(5 * time.Second)
	w.want("holds", w.holds(), 1)
	w.must(w.api.Delete(t.Context(), w.store.Snapshot().Request("r").DeepCopy()))
	w.pass(time.Second)
	w.want("pods without a node", len(w.store.Snapshot().Pending), 1)
	w.want("its nomination", room.Pending(w.store.Snapshot(), pod.UID).Status.NominatedNodeName, "")
}

// For an hour, the tenant asks each minute for the node that has the most pods, and then withdraws.
func TestATenantCannotKeepTheClusterChurning(t *testing.T) {
	for spec, most := range map[string]int{
		`cooldownSeconds: 1800`:                        4 * 2, // each workload twice
		`cooldownSeconds: 0, limits: {movesPerRun: 2}`: 2 * 3, // two in each interval
	} {
		w := scattered(t)
		w.apply(`{intervalSeconds: 1200, minPodAgeSeconds: 0, makeRoom: {pendingSeconds: 0}, ` + spec + `}`)
		for i := range 60 {
			fullest := w.store.Snapshot().Nodes[i%4]
			for _, node := range w.store.Snapshot().Nodes {
				if len(node.Pods) > len(fullest.Pods) {
					fullest = node
				}
			}
			pod := w.askForNode(fmt.Sprint("large-", i), fullest.Name)
			w.pass(50 * time.Second)
			w.must(w.api.Delete(t.Context(), pod))
			w.pass(10 * time.Second)
		}
		if len(w.evictions) == 0 || len(w.evictions) > most {
			t.Errorf("%s: evictions at %v, want 1 to %d", spec, w.evictions, most)
		}
	}
}

// A new hold takes more than the node has, so it would keep the other move's replacement out.
func TestNoRoomIsHeldOnANodeThatAReplacementIsHeadingFor(t *testing.T) {
	w := scattered(t)
	incoming := testcluster.Move(w.store.Snapshot().Node("b").Pods[0].Pod, "a", v1alpha1.MoveEvicted)
	incoming.Status.Deadline = new(metav1.NewTime(w.clock.Now().Add(time.Hour)))
	w.store.Put(incoming)
	pod := new(fixture.Cluster).Pending("large", fixture.CPU("2500m"), fixture.NodeSelector(corev1.LabelHostname, "a"))
	w.create(pod)
	w.apply(`{intervalSeconds: 10, makeRoom: {pendingSeconds: 0}}`)
	w.pass(30 * time.Second)
	w.want("holds while the replacement is on its way", w.holds(), 0)

	w.store.Delete(incoming)
	w.must(w.api.Delete(t.Context(), pod))
	w.askForNode("larger", "a")
	w.pass(time.Minute)
	w.want("holds once it is not", w.holds(), 1)
}

func TestATenantsPodHoldsNoRoomWhateverItsLabels(t *testing.T) {
	c, store := &fixture.Cluster{}, cluster.NewStore()
	store.TrustPlaceholdersIn("ours")
	c.Node("a")
	large := c.Pending("large")
	poser := c.Pending("poser", fixture.Label(v1alpha1.PlaceholderLabel, string(large.UID)), fixture.Label(v1alpha1.RequestUIDLabel, "any"))
	poser.Status.NominatedNodeName = "a"
	for _, obj := range c.Objects {
		store.Put(obj.DeepCopyObject())
	}
	if held := room.Held(store.Snapshot()); len(held) > 0 {
		t.Errorf("it holds %v", held)
	}
	poser.Namespace = "ours"
	store.Put(poser)
	if held := room.Held(store.Snapshot()); len(held) != 1 {
		t.Errorf("the same pod in our namespace holds %v", held)
	}
}
