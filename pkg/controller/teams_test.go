package controller_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

const daily = `{intervalSeconds: 86400}`

// markedWorld needs one move, and has a mark on the namespace. Its time starts at noon.
func markedWorld(t *testing.T, key, value string) (*world, *corev1.Namespace) {
	c := lopsided(2)
	namespace := c.OwnNamespace()
	namespace.Annotations = map[string]string{key: value}
	return newWorld(t, c), namespace.DeepCopy()
}

func TestAStandingRequestRunsWhenAWindowOpensOrAFreezeEnds(t *testing.T) {
	for key, value := range map[string]string{
		v1alpha1.WindowsAnnotation: "14:00-14:05", v1alpha1.FrozenUntilAnnotation: "2026-06-03T13:59:30Z",
	} {
		w, _ := markedWorld(t, key, value)
		w.apply(daily)
		w.pass(30 * time.Minute)
		w.restart()
		calls := w.calls
		w.pass(time.Hour)
		w.want("writes while it waits", w.calls, calls)
		w.pass(5 * time.Hour)
		w.wantEvictionsAt(7200)
		w.want("runs", w.status().RunCount, int32(2))
	}
}

func TestAStandingRequestRunsWhenAFreezeIsTakenOff(t *testing.T) {
	w, namespace := markedWorld(t, v1alpha1.FrozenUntilAnnotation, "2030-01-01T00:00:00Z")
	w.apply(daily)
	w.pass(90 * time.Second)
	namespace.Annotations = nil
	w.must(w.api.Update(t.Context(), namespace))
	w.pass(time.Hour)
	w.wantEvictionsAt(120)
}

func TestAWindowThatOpensLiftsNoLimitOfARun(t *testing.T) {
	c := lopsided(8)
	night, _ := c.ReplicaSet("night", fixture.Times(2, "a"))
	c.DeploymentOf(night).Annotations = map[string]string{v1alpha1.WindowsAnnotation: "14:00-15:00"}
	w := newWorld(t, c)
	w.apply(`{intervalSeconds: 86400, limits: {movesPerRun: 1}}`)
	w.pass(5 * time.Hour)
	w.wantEvictionsAt(0)
}

func TestARequestThatRunsOnceSaysWhichWindowKeptAPod(t *testing.T) {
	w, _ := markedWorld(t, v1alpha1.WindowsAnnotation, "14:00-15:00")
	w.apply(`{}`)
	w.pass(5 * time.Hour)
	w.wantEvictionsAt()
	status := w.status()
	w.want("phase and reason", []any{status.Phase, status.Blocked[0].Reason}, []any{v1alpha1.RequestCompleted, v1alpha1.ReasonOutsideWindow})
	w.want(status.Blocked[0].Example, strings.Contains(status.Blocked[0].Example, `Namespace default is annotated kore.boring.io/windows: "14:00-15:00"`), true)
}

func TestAFreezeThatTheStoreHasNotSeenStopsAnEviction(t *testing.T) {
	for _, kind := range []string{"Namespace", "Deployment", "StatefulSet"} {
		c := lopsided(2)
		db, _ := c.StatefulSet("db", fixture.Times(2, "a"))
		objects := map[string]client.Object{
			"Namespace": c.OwnNamespace(), "Deployment": c.DeploymentOf(testcluster.All[*appsv1.ReplicaSet](c.Objects)[0]), "StatefulSet": db,
		}
		w := newWorld(t, c)
		// The patch leaves the generation as it is, and the Store is then given the object as it was.
		known := objects[kind].DeepCopyObject().(client.Object)
		frozen := known.DeepCopyObject().(client.Object)
		frozen.SetAnnotations(map[string]string{v1alpha1.FrozenUntilAnnotation: "2030-01-01T00:00:00Z"})
		w.must(w.api.Patch(t.Context(), frozen, client.MergeFrom(known)))
		w.store.Delete(frozen)
		w.store.Put(known)

		name := w.moveByHand(map[bool]string{true: "db-0", false: "web-0"}[kind == "StatefulSet"])
		w.pass(5 * time.Second)
		w.want(kind+": the phase", w.move(name).Status.Phase, v1alpha1.MoveHolding)
		w.store.Put(frozen)
		w.pass(time.Second)
		w.want(kind+": the reason", w.move(name).Status.Reason, v1alpha1.ReasonOutsideWindow)
		w.wantEvictionsAt()
	}
}

func TestAMoveWithoutATargetIsGivenOneAndPassesNoMark(t *testing.T) {
	for window, want := range map[string][]any{
		"11:00-13:00": {"b", v1alpha1.ReasonLandedAsPlanned}, "14:00-15:00": {"", v1alpha1.ReasonOutsideWindow},
	} {
		w, _ := markedWorld(t, v1alpha1.WindowsAnnotation, window)
		w.create(&v1alpha1.PodMove{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "any"}, Spec: v1alpha1.PodMoveSpec{PodName: "web-0"},
		})
		w.pass(time.Second)
		move := w.move("any")
		w.want("target and reason", []any{move.Spec.TargetNode, move.Status.Reason}, want)
	}
}

func TestRoomIsMadeOnceTheWindowOfThePodInTheWayOpens(t *testing.T) {
	w := scattered(t)
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: metav1.NamespaceDefault, Annotations: map[string]string{v1alpha1.WindowsAnnotation: "13:00-13:05"},
	}})
	w.askForNode("large", "a")
	w.apply(`{intervalSeconds: 86400, makeRoom: {}}`)
	w.pass(61 * time.Minute)
	w.wantEvictionsAt(3600)
}

func TestAChainIsMadeOnceTheWindowOfItsHelperOpens(t *testing.T) {
	c := &fixture.Cluster{}
	for _, node := range [][2]string{{"a", "2"}, {"b", "1"}, {"c", "2"}} {
		c.Node(node[0])
		c.Bare("on-"+node[0], node[0], fixture.CPU(node[1]))
	}
	c.ReplicaSet("large", []string{"a"}, fixture.CPU("1600m"))
	small, _ := c.ReplicaSet("small", []string{"b"}, fixture.CPU("700m"))
	c.DeploymentOf(small).Annotations = map[string]string{v1alpha1.WindowsAnnotation: "13:00-13:05"}
	w := newWorld(t, c)
	w.apply(`{intervalSeconds: 86400, protection: {allow: [SingleReplica]}, load: {high: {cpu: 70}, maxHelperMoves: 2}}`)
	w.pass(59 * time.Minute)
	w.wantEvictionsAt()
	w.pass(10 * time.Minute)
	w.want("evictions", w.status().TotalPodsEvicted, int32(2))
}
