package examine

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// standing returns the requests of the cluster and of the files that are there to stay, suspended ones too.
func (s Subject) standing() []*v1alpha1.RebalanceRequest {
	return slices.DeleteFunc(slices.Concat(s.Snapshot.Requests, s.Others), func(r *v1alpha1.RebalanceRequest) bool {
		stays := r.Spec.IntervalSeconds > 0 || planner.GoalOf(&r.Spec).Passive
		return !stays || r.Spec.DryRun || r.DeletionTimestamp != nil
	})
}

// requestFor returns the standing request that has a topic's goal, or nil. Its owner has decided how that goal
// is pursued, and whether it is suspended, so no second one is recommended.
func (s Subject) requestFor(t *topic) *v1alpha1.RebalanceRequest {
	for _, request := range s.standing() {
		if t.seenToBy(request, s.Namespaces) {
			return request
		}
	}
	return nil
}

// seenToBy reports whether a request has this topic's goal for all the pods in question.
func (t *topic) seenToBy(request *v1alpha1.RebalanceRequest, namespaces []string) bool {
	own, other := t.goal.WithDefaults(), request.Spec.WithDefaults()
	if planner.GoalOf(own) != planner.GoalOf(other) || own.ByUsage() != other.ByUsage() || !coversAll(other, namespaces) {
		return false
	}
	if own.Repair != nil {
		return slices.Contains(other.Repair.Rules, own.Repair.Rules[0])
	}
	if own.Drain != nil && own.Drain.To != nil {
		return sameNodes(own.Drain.To, other.Drain.To)
	}
	return other.NodeSelector == nil || equality.Semantic.DeepEqual(own.NodeSelector, other.NodeSelector)
}

// coversAll reports whether a spec picks no pods by label, and has every one of some namespaces, or with none of all.
// Namespaces that it excludes are its owner's decision.
func coversAll(s *spec, namespaces []string) bool {
	unlisted := func(namespace string) bool { return !slices.Contains(s.Namespaces, namespace) }
	narrowed := len(s.Namespaces) > 0 && (len(namespaces) == 0 || slices.ContainsFunc(namespaces, unlisted))
	return s.PodScope == v1alpha1.ScopeAll && s.Selector.Phrase("") == "" && !narrowed
}

// sameNodes reports whether a selector asks for the one label that another asks for, however it is written.
func sameNodes(own, other *v1alpha1.Selector) bool {
	term := own.MatchExpressions[0]
	compiled, err := other.Compile()
	if err != nil {
		return false
	}
	value, required := compiled.RequiresExactMatch(string(term.Key))
	return required && value == string(term.Values[0])
}
