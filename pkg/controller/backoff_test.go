package controller_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
)

// Two moves of a workload are open together. One fails, and the other ends after it.
func TestAMoveThatBeganBeforeAFailureDoesNotResetTheBackOff(t *testing.T) {
	for name, end := range map[string]func(w *world, second *v1alpha1.PodMove){
		"it succeeds": func(w *world, second *v1alpha1.PodMove) { w.makeReady(second.Status.Replacement.Name) },
		"it is cancelled": func(w *world, second *v1alpha1.PodMove) {
			second.Finalizers = []string{"example.com/keep"}
			w.must(w.api.Update(t.Context(), second))
			w.must(w.api.Delete(t.Context(), second))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, lopsided(12))
			w.land = func(pod *corev1.Pod) {
				if pod.Status.Conditions = nil; len(w.evictions) != 1 {
					pod.Spec.NodeName = "a"
				}
			}
			first, second := w.moveByHand("web-0"), w.moveByHand("web-1")
			w.pass(time.Second)
			w.makeReady(w.move(first).Status.Replacement.Name)
			w.pass(time.Second)
			end(w, w.move(second))
			w.pass(0)
			w.makeReady(w.move(second).Status.Replacement.Name)
			w.pass(5 * time.Minute)

			third := w.moveByHand("web-2")
			w.makeReady(w.move(third).Status.Replacement.Name)
			status := w.move(third).Status
			w.want("failures, and the end of the back-off", []any{status.Failures, status.BackoffUntil.Sub(testcluster.Now)},
				[]any{int32(2), 302*time.Second + 10*time.Minute})
		})
	}
}

func TestASuccessAfterTheBackOffResetsIt(t *testing.T) {
	w := newWorld(t, lopsided(12))
	var failures []int32
	for i, node := range []string{"a", "b", "a"} {
		w.land = func(pod *corev1.Pod) { pod.Spec.NodeName = node }
		failures = append(failures, w.move(w.moveByHand("web-"+string(rune('0'+i)))).Status.Failures)
		w.pass(5 * time.Minute)
	}
	w.want("failures in a row", failures, []int32{1, 0, 1})
}

// moveByHand writes a move of a pod to node b, and returns its name.
func (w *world) moveByHand(pod string) string {
	w.create(&v1alpha1.PodMove{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: pod},
		Spec:       v1alpha1.PodMoveSpec{PodName: pod, TargetNode: "b"},
	})
	w.pass(0)
	return pod
}

func (w *world) move(name string) *v1alpha1.PodMove {
	return w.store.Snapshot().Move(metav1.NamespaceDefault, name).DeepCopy()
}

func (w *world) makeReady(name string) {
	pod := w.store.Snapshot().Pod(metav1.NamespaceDefault, name).DeepCopy()
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(w.clock.Now())},
	}
	w.must(w.api.Status().Update(w.t.Context(), pod))
	w.pass(0)
}
