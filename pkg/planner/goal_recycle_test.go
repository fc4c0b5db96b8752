package planner

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/testcluster"
	"github.com/kube-rebalancer/rebalancer/test/fixture"
)

func restarted(times ...int32) (statuses []corev1.ContainerStatus) {
	for _, count := range times {
		statuses = append(statuses, corev1.ContainerStatus{RestartCount: count})
	}
	return statuses
}

func TestRecycleMovesPodsPastEitherLimitToAnotherNode(t *testing.T) {
	c := nodes("a", "b", "c")
	_, pods := c.ReplicaSet("web", []string{"a", "a", "a", "b"})
	for _, pod := range pods {
		pod.CreationTimestamp = *testcluster.Ago(time.Hour)
	}
	pods[0].CreationTimestamp = *testcluster.Ago(time.Hour + time.Second)
	pods[1].Status.ContainerStatuses = restarted(60, 40)
	pods[2].Status.ContainerStatuses, pods[2].Status.InitContainerStatuses = restarted(99), restarted(1)
	wantMoves(t, plan(t, c, `{recycle: {olderThanSeconds: 3600}}`).Moves, "web-0>c")
	wantMoves(t, plan(t, c, `{recycle: {restarts: 100}}`).Moves, "web-1>c")
	wantMoves(t, plan(t, c, `{recycle: {restarts: 100, includeInitContainers: true}}`).Moves, "web-1>c", "web-2>b")
}

func TestAPodThatCrashLoopsTriesAnotherNodeUnlessItsSiblingsDoToo(t *testing.T) {
	c := nodes("a", "b", "c")
	_, pods := c.ReplicaSet("web", []string{"a", "b"}, fixture.CPU("100m"))
	crash := func(pod *corev1.Pod) {
		unready(pod)
		pod.Status.ContainerStatuses = restarted(200)
	}
	crash(pods[0])
	wantMoves(t, plan(t, c, `{recycle: {restarts: 100}}`).Moves, "web-0>c")
	crash(pods[1])
	wantBlocked(t, plan(t, c, `{recycle: {restarts: 100}}`), "web-0", v1alpha1.ReasonBackoff, "other nodes too")
}
