package request

import (
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// withoutNodePods leaves DaemonSet and static pods out of a plan's blocked pods. They belong on their node, so
// nobody need act on them. A reviewed plan keeps its list whole, since that has only the moves that it skipped.
func (p *pass) withoutNodePods(blocked []v1alpha1.BlockedPod) []v1alpha1.BlockedPod {
	if p.spec.Plan != nil {
		return blocked
	}
	return slices.DeleteFunc(blocked, func(b v1alpha1.BlockedPod) bool {
		node := p.snapshot.Node(b.Node)
		return node != nil && slices.ContainsFunc(node.Pods, func(pod *cluster.Pod) bool {
			return pod.PartOfNode() && pod.Name == b.Pod && pod.Namespace == b.Namespace
		})
	})
}
