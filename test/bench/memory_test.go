package bench

import (
	"fmt"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/test/bench/internal/scenario"
)

const mebibyte = 1 << 20

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // The first only empties the pools.
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / mebibyte
}

// BenchmarkHeap follows what the evictor's store and planner keep alive over 1,000 batches, with pods
// of realistic size. BenchmarkLive measures the whole process.
func BenchmarkHeap(b *testing.B) {
	for _, nodes := range sizes(b) {
		b.Run(grown(nodes).name, func(b *testing.B) {
			for b.Loop() {
				empty := liveHeap()
				c := newChurn(b, nodes)
				b.ReportMetric(liveHeap()-empty, "MiB-loaded")
				for batch := 1; batch <= 1000; batch++ {
					if c.batch(); batch == 100 || batch == 500 || batch == 1000 {
						b.ReportMetric(liveHeap()-empty, fmt.Sprintf("MiB-after-%d", batch))
					}
				}
				b.ReportMetric(float64(c.moved), "moves")
			}
		})
	}
}

// churn carries out batches in a store. It undoes each a little later, as a rollout might, so that
// the work never runs out.
type churn struct {
	*world
	recent []carriedOut
	moved  int
}

type carriedOut struct {
	record      *v1alpha1.PodMove
	replacement *corev1.Pod
}

func newChurn(b *testing.B, nodes int) *churn {
	pods, others := splitPods(scenario.Grown(nodes))
	for i := range others {
		others[i] = grown(nodes).served(others[i])
	}
	c := &churn{world: newWorld(b, others, loadRequest(70, 70))}
	for _, pod := range pods {
		c.receive(pod)
	}
	c.store.Snapshot()
	return c
}

// receive stores a pod as if from the wire, sharing no memory with any other.
func (c *churn) receive(pod *corev1.Pod) {
	encoded, err := scenario.Realistic(pod).Marshal()
	check(c.B, err)
	decoded := &corev1.Pod{}
	check(c.B, decoded.Unmarshal(encoded))
	c.store.Put(decoded)
}

func (c *churn) replace(pod *corev1.Pod, node string) *corev1.Pod {
	replacement := pod.DeepCopy()
	replacement.UID, replacement.Spec.NodeName = uuid.NewUUID(), node
	replacement.Name = pod.Labels["app"] + "-" + string(replacement.UID[:13])
	c.store.Delete(pod)
	c.receive(replacement)
	return replacement
}

func (c *churn) batch() {
	moves := c.nextBatch().Moves
	if len(moves) == 0 {
		c.Fatalf("nothing is left to move after %d moves", c.moved)
	}
	for _, done := range c.recent {
		c.store.Delete(done.record)
		c.replace(done.replacement, done.record.Status.Subject.Node)
	}
	c.recent, c.moved = nil, c.moved+len(moves)
	for _, m := range moves {
		record := &v1alpha1.PodMove{
			ObjectMeta: metav1.ObjectMeta{Namespace: m.Pod.Namespace, Name: string(m.Pod.UID), UID: uuid.NewUUID()},
			Spec:       v1alpha1.PodMoveSpec{PodName: m.Pod.Name, TargetNode: m.To},
			Status:     v1alpha1.PodMoveStatus{Phase: v1alpha1.MoveSucceeded, Subject: v1alpha1.Subject{UID: m.Pod.UID, Node: m.Pod.Spec.NodeName, Controller: *m.Pod.Owner()}},
		}
		c.store.Put(record)
		c.recent = append(c.recent, carriedOut{record, c.replace(m.Pod.Pod, m.To)})
	}
}
