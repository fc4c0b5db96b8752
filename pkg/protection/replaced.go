package protection

import (
	"fmt"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// The rules in this file are for moves that start first.

// CheckReplaced is Check for a pod whose replacement is there already, so that only what the eviction
// itself would harm still counts. The pod must be given as its ReplicaSet's, and the snapshot have it as lent.
func (g *Guard) CheckReplaced(pod *cluster.Pod) *Refusal {
	refusal := g.FirstRefusal(pod, true)
	if refusal != nil {
		return refusal
	}
	workload := g.snapshot.Workload(pod.ControllerUID())
	if available := g.available(workload); available < workload.Desired {
		return Refuse(v1alpha1.ReasonWorkloadUnsettled, "only %d of %d replicas would be available", available,
			workload.Desired)
	}
	for _, budget := range g.snapshot.Budgets(pod) {
		if spends(pod, budget) && (budget.Status.DisruptionsAllowed <= 0 || !surgeSuffices(budget)) {
			return Refuse(v1alpha1.ReasonDisruptionBudget, "budget %s allows no disruption now", budget.Name)
		}
	}
	return nil
}

// lendingRefused spares a namespace more tries while one that the cluster refused backs off. The cause
// is a permission or an admission policy, and those go by namespace.
func (g *Guard) lendingRefused(pod *cluster.Pod) string {
	if move := g.unlent[pod.Namespace]; move != nil && g.startsFirst(pod) {
		return fmt.Sprintf("its replacement was to start first, but the cluster refused that: %.500s", move.Status.Message)
	}
	return ""
}
