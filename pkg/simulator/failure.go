package simulator

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// This file has the changes that cannot be taken back. They are made on a fork, which is then thrown away.

// Fork returns a Simulator that starts from this one's state. Neither sees the other's later changes.
// Both are for the same goroutine.
func (s *Simulator) Fork() *Simulator {
	clear(s.owned)
	fork := *s
	fork.nodes, fork.owned = slices.Clone(s.nodes), make([]bool, len(s.nodes))
	fork.moved, fork.remains = maps.Clone(s.moved), maps.Clone(s.remains)
	fork.expected = slices.Clip(s.expected)
	return &fork
}

// Info returns a node as the plugins see it now. The caller must not change it.
func (s *Simulator) Info(node int) *framework.NodeInfo { return s.nodes[node] }

// Residents returns, for each node, the pods of the snapshot that are on it now. The caller must not
// change a node's list.
func (s *Simulator) Residents() [][]*cluster.Pod {
	residents := make([][]*cluster.Pod, len(s.nodes))
	for i, node := range s.snapshot.Nodes {
		residents[i] = slices.Clip(node.Pods)
		if s.nodes[i] != node.Info {
			residents[i] = slices.DeleteFunc(slices.Clone(node.Pods), func(pod *cluster.Pod) bool { return s.Where(pod) != i })
		}
	}
	arrive := func(pods []*cluster.Pod, from int) {
		for _, pod := range pods {
			to := s.Where(pod)
			if to != from && to != nowhere {
				residents[to] = append(residents[to], pod)
			}
		}
	}
	for i, node := range s.snapshot.Nodes {
		if s.nodes[i] != node.Info {
			arrive(node.Pods, i)
		}
	}
	arrive(s.snapshot.Pending, nowhere)
	return residents
}

// DropNominations frees the room that New set aside for the Nominees, so that they can be placed themselves.
func (s *Simulator) DropNominations() {
	for _, pod := range Nominees(s.snapshot) {
		node := s.edit(s.indexOf[pod.Status.NominatedNodeName])
		_ = node.RemovePod(klog.Background(), replacementOf(pod.Pod)) // It fails only if the room is free already.
	}
}

// Fail gives a node the taints of one that has stopped answering, and evicts some of its pods. Nothing
// confirms that they have ended, so each leaves a terminating copy behind, which inter-pod affinity
// still counts. The evicted pods then have no node.
func (s *Simulator) Fail(node int, taintKey string, evicted []*cluster.Pod) {
	failed := *s.nodes[node].Node()
	failed.Spec.Taints = append(slices.Clip(failed.Spec.Taints),
		corev1.Taint{Key: taintKey, Effect: corev1.TaintEffectNoSchedule},
		corev1.Taint{Key: taintKey, Effect: corev1.TaintEffectNoExecute})
	s.edit(node).SetNode(&failed)
	s.noteTaintChange()
	for _, pod := range evicted {
		s.Terminate(pod)
		s.remains[pod.Pod] = append(slices.Clip(s.remains[pod.Pod]), s.placeOf(pod))
		s.moved[pod.Pod] = place{node: nowhere}
	}
}

// Purge deletes the terminating pods of a node.
func (s *Simulator) Purge(node int) {
	info := s.edit(node)
	for _, held := range slices.Clone(info.Pods) {
		if held.GetPod().DeletionTimestamp != nil {
			_ = info.RemovePod(klog.Background(), held.GetPod()) // It fails only if the pod is not there.
		}
	}
}

// Delete takes a node out of the cluster, with the pods that are on it. Its index stays, and stands
// for a node without labels or room, which belongs to no topology domain.
func (s *Simulator) Delete(node int, residents []*cluster.Pod) {
	blank := framework.NewNodeInfo()
	blank.SetNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.snapshot.Nodes[node].Name}})
	s.nodes[node], s.owned[node] = blank, true
	s.domains = map[domainKey][][]int{}
	for _, pod := range residents {
		s.moved[pod.Pod] = place{node: nowhere}
	}
}

// appendPlaces adds where a pod is, and where Fail has left copies of it.
func (s *Simulator) appendPlaces(places []place, pod *cluster.Pod) []place {
	at := s.placeOf(pod)
	if at.node != nowhere {
		places = append(places, at)
	}
	return append(places, s.remains[pod.Pod]...)
}
