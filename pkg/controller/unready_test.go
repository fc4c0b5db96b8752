package controller_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
)

// crashing returns a world in which web-0 crash-loops on node a, as does any pod that replaces it.
func crashing(t *testing.T) *world {
	c := pairs(0)
	_, pods := c.ReplicaSet("web", []string{"a", "parked"})
	pods[0].Status.Conditions = nil
	pods[0].Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", RestartCount: 50}}
	return newWorld(t, c)
}

func TestRecyclingAPodThatCrashLoopsOnEveryNodeFailsAndBacksOff(t *testing.T) {
	w := crashing(t)
	w.apply(`{intervalSeconds: 10, batchIntervalSeconds: 0, cooldownSeconds: 0, recycle: {restarts: 10}}`)
	w.pass(11 * time.Minute)
	status := w.store.Snapshot().Moves[0].Status
	w.want("the outcome, and the end of the back-off", []any{status.Reason, status.BackoffUntil.Sub(testcluster.Now)},
		[]any{v1alpha1.ReasonNeverReady, 930 * time.Second})
	w.want("violations", w.status().Violations, int32(1))
	w.pass(45 * time.Minute)
	w.wantEvictionsAt(0, 930, 2160)
}

func TestADrainIsDoneWithAPodThatWasNotReadyOnceItsReplacementHasANode(t *testing.T) {
	w := crashing(t)
	w.interrupt("a")
	w.apply(`{drain: {evacuate: {}}}`)
	w.want("the outcome", w.store.Snapshot().Moves[0].Status.Reason, v1alpha1.ReasonLandedAsPlanned)
}
