package keeper

import (
	"slices"

	quotav1 "k8s.io/apiserver/pkg/quota/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
)

// provokes reports whether a placeholder in a Pending pod's own scheduler could make the pod preempt. That
// placeholder keeps the pod out too. So the scheduler looks for room for both, and deletes pods of a lower
// priority if that is enough.
func provokes(pod *cluster.Pod, node *cluster.Node, leaving []*cluster.Pod) bool {
	if node == nil {
		return false
	}
	need := load.List(pod.Requests)
	taken, victims := quotav1.Add(need, need), false
	for _, other := range node.Pods {
		switch {
		case other.DeletionTimestamp != nil, slices.ContainsFunc(leaving, func(p *cluster.Pod) bool { return p.UID == other.UID }):
		case other.Priority() < pod.Priority():
			victims = true
		default:
			taken = quotav1.Add(taken, load.List(other.Requests))
		}
	}
	bothFit, _ := quotav1.LessThanOrEqual(quotav1.Mask(taken, quotav1.ResourceNames(need)), node.Status.Allocatable)
	return victims && bothFit
}
