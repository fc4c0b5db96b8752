package examine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Drains finds the workloads that kubectl drain of one node would take down or hang on, and that no surge
// request covers. namespaces narrow the scope if there are any.
func Drains(in planner.Input, namespaces []string) (*report.DrainRisks, error) {
	// Requests among the files count as applied.
	applied := *in.Snapshot
	applied.Requests = slices.Concat(applied.Requests, in.Others)
	in.Snapshot = &applied
	in.Request = &v1alpha1.RebalanceRequest{Spec: spec{PodScope: v1alpha1.ScopeAll, Surge: &v1alpha1.SurgeGoal{}}}
	surge, err := in.Guard()
	if err != nil {
		return nil, err
	}

	risks := &report.DrainRisks{Workloads: []report.DrainRisk{}}
	for name, pods := range report.PodsByWorkload(in.Snapshot) {
		if len(namespaces) > 0 && !slices.Contains(namespaces, name.Namespace) || name.Kind == "Pod" || name.Kind == "Job" {
			continue
		}
		risk, exposed := riskTo(in.Snapshot, pods)
		exposed = slices.DeleteFunc(exposed, func(pod *cluster.Pod) bool { return planner.SurgeFor(in, pod) != nil })
		if len(exposed) == 0 {
			continue
		}
		risk.WorkloadName = name
		for _, pod := range exposed {
			if refusal := surge.Check(pod); refusal != nil {
				risk.SurgeRefusal = refusal.Message
				break
			}
		}
		if len(in.Snapshot.Nodes) == 1 {
			risk.SurgeRefusal = "there is no other node for its replacement"
		}
		risks.Workloads = append(risks.Workloads, risk)
	}
	slices.SortFunc(risks.Workloads, func(a, b report.DrainRisk) int {
		// A drain that hangs needs a person, so those come first.
		return cmp.Or(cmp.Compare(b.Effect, a.Effect), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	if risks.Helped() > 0 {
		risks.Command = "kubectl rebalance run --surge --all-pods"
		if len(namespaces) > 0 {
			risks.Command += " -n " + strings.Join(namespaces, ",")
		}
	}
	return risks, nil
}

// riskTo returns what a drain would do to a workload, and to which of its pods. It returns none if all is well.
func riskTo(snapshot *cluster.Snapshot, pods []*cluster.Pod) (risk report.DrainRisk, exposed []*cluster.Pod) {
	serving := slices.DeleteFunc(slices.Clone(pods), func(pod *cluster.Pod) bool { return !pod.Ready() || pod.PartOfNode() })
	outlivesADrain := len(serving) == 0
	for _, pod := range serving {
		outlivesADrain = outlivesADrain || pod.Spec.NodeName != serving[0].Spec.NodeName
		switch budgets := snapshot.Budgets(pod); {
		case len(budgets) == 0:
		case len(budgets) > 1:
			risk.Cause = fmt.Sprintf("budgets %s and %s both match it", budgets[0].Name, budgets[1].Name)
			exposed = append(exposed, pod)
		case budgets[0].Status.DisruptionsAllowed <= 0:
			risk.Cause = "budget " + budgets[0].Name + " allows no disruption"
			exposed = append(exposed, pod)
		case int(budgets[0].Status.DisruptionsAllowed) < len(serving):
			outlivesADrain = true // The budget keeps some until the others are replaced.
		}
	}
	switch {
	case len(exposed) > 0:
		risk.Effect = report.DrainHangs
		return risk, exposed
	case outlivesADrain:
		return risk, nil
	case len(serving) == 1:
		return report.DrainRisk{Effect: report.DrainTakesDown, Cause: "it has one Ready replica"}, serving
	}
	cause := fmt.Sprintf("its %d Ready replicas are all on %s", len(serving), serving[0].Spec.NodeName)
	return report.DrainRisk{Effect: report.DrainTakesDown, Cause: cause}, serving
}
