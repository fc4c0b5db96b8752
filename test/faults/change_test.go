package faults

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/faults/internal/proxy"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
	"github.com/kube-rebalancer/rebalancer/test/sandbox"
)

// change is something that happens to the cluster while a move is open.
type change func(*scene, *v1alpha1.PodMove) error

func deleteTarget(_ *scene, move *v1alpha1.PodMove) error {
	return cluster.Client.Delete(ctx, node(move.Spec.TargetNode))
}

func cordonTarget(_ *scene, move *v1alpha1.PodMove) error { return cordon(move.Spec.TargetNode, true) }

// fillTarget stands for another scheduler, which knows of no hold.
func fillTarget(s *scene, move *v1alpha1.PodMove) error {
	requested, err := s.requested()
	s.Bare("intruder", move.Spec.TargetNode, fixture.CPU(fmt.Sprint(nodeCPU-200-requested[move.Spec.TargetNode], "m")))
	return errors.Join(err, cluster.Load(ctx, s.Objects...))
}

func scaleTo(replicas int) change {
	return func(s *scene, _ *v1alpha1.PodMove) error { return scale(s.web, replicas) }
}

func TestClusterChangesMidMove(t *testing.T) {
	t.Parallel()
	for name, happen := range map[string]change{
		"target deleted":   deleteTarget,
		"target cordoned":  cordonTarget,
		"target filled":    fillTarget,
		"scale-up":         scaleTo(5),
		"scale-down":       scaleTo(3),
		"rollout":          func(s *scene, _ *v1alpha1.PodMove) error { return rollOut(s.web, 2) },
		"workload deleted": func(s *scene, _ *v1alpha1.PodMove) error { return cluster.Client.Delete(ctx, s.web) },
	} {
		for _, c := range []struct {
			shape  shape
			before step
			phase  v1alpha1.MovePhase
		}{
			{deploymentLoad, answer, v1alpha1.MoveHolding},
			{deploymentLoad, evict, v1alpha1.MoveEvicting},
			{deploymentLoad, bind, v1alpha1.MoveEvicted},
			{gatedLoad, nominate, v1alpha1.MoveEvicted},
			{lentLoad, bind, v1alpha1.MoveStarting},
			{lentGatedDrain, evict, v1alpha1.MoveEvicting},
			{budgetedDrain, evict, v1alpha1.MoveEvicting},
		} {
			t.Run(name+"/"+c.shape.name+"/before "+c.before.name, func(t *testing.T) {
				t.Parallel()
				s := c.shape.stage(t)
				reached, resume := s.pause(c.before)
				s.start(everySecond)
				s.await(reached)
				s.must(happen(s, s.awaitMove(c.phase)))
				resume()
				s.converges()
			})
		}
	}
}

func TestStatefulPodRecreatedBeforeItsEviction(t *testing.T) {
	t.Parallel()
	s := statefulLoad.stage(t)
	reached, resume := s.pause(evict)
	s.start(once)
	s.await(reached)
	move := s.awaitMove(v1alpha1.MoveEvicting)
	pod := s.pod(move.Spec.PodName)
	s.must(remove(pod))
	reborn := func() error {
		err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod)
		return errors.Join(err, expect(pod.UID != move.Status.Subject.UID && serving(*pod), "pod %s is not back", pod.Name))
	}
	s.await(reborn)
	uid := pod.UID
	resume()
	s.await(s.idle, reborn)
	if s.converges(); pod.UID != uid {
		t.Errorf("the new %s was evicted in place of the old", pod.Name)
	}
}

func TestCapShrinksWithItsWorkload(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	s.web, _ = s.StatefulSet("web", fixture.Times(8, s.source), s.confined(fixture.Annotation(sandbox.ReadyDelay, "1s"))...)
	s.load()
	silence := s.inject(answer, proxy.Always, proxy.Drop)
	for _, name := range []string{"web-0", "web-1"} {
		move := s.wish(name, name)
		s.must(cluster.Client.Create(ctx, move))
		s.await(inPhase(move, v1alpha1.MoveHolding))
	}
	// An evictor that saw the surplus pods in time would call both moves off.
	cut := evictor.Add(s.concerns, proxy.Always, proxy.Drop)
	defer cut.Remove()
	s.must(scale(s.web, 4))
	s.await(s.healthy)
	cut.Remove()
	silence.Remove()
	if n := s.keepsPromises().evictions; n == 0 {
		t.Error("neither pod was evicted, though the cap allows one")
	}
}

func TestBrokenReplacementStopsTheRun(t *testing.T) {
	t.Parallel()
	for _, sh := range []shape{statefulLoad, budgetedDrain} {
		t.Run(sh.name+"/never comes", func(t *testing.T) {
			t.Parallel()
			s := sh.stage(t, grace(1))
			reached, resume := s.pause(evict) // A quota that came earlier would keep the pod in place.
			s.start(once)
			s.await(reached)
			quota := &corev1.ResourceQuota{ObjectMeta: s.meta("none"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: resource.Quantity{}}}}
			s.must(cluster.Client.Create(ctx, quota))
			s.await(func() error {
				err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(quota), quota)
				return errors.Join(err, expect(len(quota.Status.Used) > 0, "the quota is not in force"))
			})
			resume()
			s.failsAfterOneEviction()
			s.must(cluster.Client.Delete(ctx, quota))
			s.keepsPromises()
		})
		t.Run(sh.name+"/never gets Ready", func(t *testing.T) {
			t.Parallel()
			s := sh.stage(t, grace(1), fixture.Annotation(sandbox.ReadyDelay, sandbox.Never))
			s.start(once)
			s.failsAfterOneEviction()
			s.await(s.letPodsStart)
			s.keepsPromises()
		})
	}
}

func (s *scene) failsAfterOneEviction() {
	s.t.Helper()
	s.await(s.idle)
	v := s.verdict()
	if phase := s.request.Status.Phase; phase != v1alpha1.RequestFailed || v.evictions != 1 || v.outcomes[v1alpha1.ReasonNeverReady] != 1 {
		s.t.Errorf("the request is %s after %d evictions with outcomes %v, want Failed after one that was NeverReady", phase, v.evictions, v.outcomes)
	}
	s.await(func() error {
		source := node(s.source)
		err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(source), source)
		return errors.Join(err, expect(len(source.Spec.Taints) == 0, "the source is still tainted"))
	})
}

// letPodsStart returns nil once no pod is kept from being Ready.
func (s *scene) letPodsStart() error {
	pods, err := s.livePods()
	for _, pod := range pods {
		err = errors.Join(err, annotate(&pod, sandbox.ReadyDelay, "0s"))
	}
	return errors.Join(err, s.healthy())
}

func TestKubeletRejectsTheReplacement(t *testing.T) {
	t.Parallel()
	for _, sh := range []shape{deploymentLoad, budgetedDrain} {
		t.Run(sh.name, func(t *testing.T) {
			t.Parallel()
			s := sh.stage(t)
			reached, resume := s.pause(bind)
			s.start(everySecond)
			s.await(reached)
			pods, err := s.livePods()
			s.must(err)
			replacement := &pods[slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" })]
			s.must(annotate(replacement, sandbox.Reject, "OutOfcpu"))
			resume()
			s.await(func() error {
				err := cluster.Client.Get(ctx, client.ObjectKeyFromObject(replacement), replacement)
				return errors.Join(err, expect(replacement.Status.Phase == corev1.PodFailed, "the replacement has not been rejected"))
			})
			s.converges()
		})
	}
}
