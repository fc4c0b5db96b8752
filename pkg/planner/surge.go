package planner

import (
	"context"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/solver"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// SurgeFor returns the request in force that would start a pod's replacement first if somebody drained
// its node, or nil. It sets up no board, so a webhook can afford it.
func SurgeFor(in Input, pod *cluster.Pod) *v1alpha1.RebalanceRequest {
	node := in.Snapshot.Node(pod.Spec.NodeName)
	if node == nil || in.StartFirstRefused != "" {
		return nil
	}
	own := in.Snapshot.OpenMoveOf(pod)
	underWay := own != nil && own.StartsFirst()
	for _, request := range in.Snapshot.Requests {
		if !request.Surges() {
			continue
		}
		// A request that cannot be read covers nothing, and says so in its status.
		open, _ := request.Spec.InWindow(in.Now)
		nodes, err := request.Spec.NodeSelector.Compile()
		if !open || err != nil || !nodes.Matches(labels.Set(node.Labels)) {
			continue
		}
		in.Request = request
		guard, err := in.Guard()
		if err == nil && guard.FirstRefusal(pod, underWay) == nil {
			return request
		}
	}
	return nil
}

// TargetFor returns the node that a surge would send a pod to, or "" if it finds none. It refuses a pod
// that the surge does not cover, and one whose replacement could run only once the pod itself is gone.
func TargetFor(ctx context.Context, in Input, pod *cluster.Pod) (target string, refusal *protection.Refusal, err error) {
	refusal, err = ask(ctx, in, nil, func(s *solver.Solver) *protection.Refusal {
		if refusal := s.Protected(pod); refusal != nil {
			return refusal
		}
		if !s.Place(pod) {
			return nil
		}
		move := s.Moves()[0]
		if !move.StartsFirst() {
			return protection.Refuse(v1alpha1.ReasonStartFirstRefused, "its replacement cannot run while it does")
		}
		target = s.Board.Nodes[move.To].Name
		return nil
	})
	return target, refusal, err
}
