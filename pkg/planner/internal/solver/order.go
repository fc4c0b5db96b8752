package solver

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/apis/core/v1/helper/qos"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
)

// This file has the orders in which pods are tried.

var qosClasses = []corev1.PodQOSClass{corev1.PodQOSBestEffort, corev1.PodQOSBurstable, corev1.PodQOSGuaranteed}

// qos returns a pod's place in qosClasses. Pods with the same Requests have the same containers.
func (s *Solver) qos(pod *cluster.Pod) int {
	place, known := s.memory.qos.get(pod.Requests, anyTime)
	if !known {
		place = slices.Index(qosClasses, qos.GetPodQOS(pod.Pod))
		s.memory.qos.put(pod.Requests, place)
	}
	return place
}

// movable returns those of the pods that are unprotected and have no move yet, the least missed first.
func (s *Solver) movable(pods []*cluster.Pod) []*cluster.Pod {
	return s.leastMissed(pods, func(pod *cluster.Pod) bool { return !s.Board.Away(pod) && s.Protected(pod) == nil })
}

// leastMissed returns the accepted pods by lowest priority, then BestEffort, Burstable, Guaranteed, then
// lowest deletion cost, then smallest, and last those that a recent move made.
func (s *Solver) leastMissed(pods []*cluster.Pod, accept func(*cluster.Pod) bool) []*cluster.Pod {
	type keyed struct {
		pod *cluster.Pod
		key [5]float64
	}
	var all []keyed
	for _, pod := range pods {
		if !accept(pod) {
			continue
		}
		var deletionCost, recent int
		if text, ok := pod.Annotations[corev1.PodDeletionCost]; ok {
			deletionCost, _ = strconv.Atoi(text) // An unreadable cost is 0, as it is for a ReplicaSet.
		}
		if slices.ContainsFunc(s.Board.Snapshot.MovesOf(pod.ControllerUID()), func(m *v1alpha1.PodMove) bool {
			return m.Status.Replacement.UID == pod.UID
		}) {
			recent = 1
		}
		all = append(all, keyed{pod, [...]float64{
			float64(pod.Priority()), float64(s.qos(pod)),
			float64(deletionCost), s.Board.Size(s.Board.Has(pod)), float64(recent),
		}})
	}
	slices.SortFunc(all, func(a, b keyed) int {
		if order := slices.Compare(a.key[:], b.key[:]); order != 0 {
			return order
		}
		return board.ByName(a.pod, b.pod)
	})
	sorted := make([]*cluster.Pod, len(all))
	for i := range all {
		sorted[i] = all[i].pod
	}
	return sorted
}

// hardness orders pods by how few nodes they can use, then by size.
type hardness struct {
	nodes int
	size  float64
}

func (s *Solver) hardness(pod *cluster.Pod) hardness {
	return hardness{len(s.pool(pod).Nodes), s.Board.Size(s.Board.Asks(pod))}
}

// compare puts the harder first.
func (h hardness) compare(other hardness) int {
	return cmp.Or(cmp.Compare(h.nodes, other.nodes), cmp.Compare(other.size, h.size))
}

func (s *Solver) hardestFirst(pods []*cluster.Pod) []*cluster.Pod {
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int { return s.hardness(a).compare(s.hardness(b)) })
	return pods
}
