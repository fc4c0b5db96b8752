package examine

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/report"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// Autoscalers is what removes a cluster's nodes. Karpenter answers for those that it launched, and
// cluster-autoscaler, if it is there, for all others.
type Autoscalers struct {
	ClusterAutoscaler bool

	pools []*cluster.NodePool
	// Of the NodePools that nodes belong to, emptying has those that leave packing to us and remove the nodes
	// that we empty. consolidating has those that pack by themselves, which is what one that was not read does
	// by default. other has all that are not in emptying.
	emptying, consolidating, other sets.Set[string]
}

// AutoscalersOf looks for them. A cloud may run cluster-autoscaler where no pod of it shows.
func AutoscalersOf(snapshot *cluster.Snapshot) *Autoscalers {
	a := &Autoscalers{pools: snapshot.NodePools(), emptying: sets.New[string](), consolidating: sets.New[string](), other: sets.New[string]()}
	for _, order := range snapshot.NodeOrders {
		a.ClusterAutoscaler = a.ClusterAutoscaler || order.By == "cluster-autoscaler"
	}
	for _, node := range snapshot.Nodes {
		a.ClusterAutoscaler = a.ClusterAutoscaler || cluster.MarkedByClusterAutoscaler(node.Node) || slices.ContainsFunc(node.Pods, isClusterAutoscaler)
		name := node.Labels[cluster.NodePoolLabel]
		pool, read := snapshot.Object("NodePool", "", name).(*cluster.NodePool)
		switch {
		case name == "":
		case !read || pool.Consolidates():
			a.consolidating.Insert(name)
			a.other.Insert(name)
		case pool.RemovesEmptyNodes():
			a.emptying.Insert(name)
		default:
			a.other.Insert(name)
		}
	}
	return a
}

// isClusterAutoscaler goes by the name, which its charts and manifests agree on. OpenShift has an operator
// of that name whether or not it scales.
func isClusterAutoscaler(pod *cluster.Pod) bool {
	return strings.Contains(pod.Name, "cluster-autoscaler") && !strings.Contains(pod.Name, "cluster-autoscaler-operator")
}

// Removes reports whether a node goes once it is empty.
func (a *Autoscalers) Removes(node *corev1.Node) bool {
	pool := node.Labels[cluster.NodePoolLabel]
	if pool != "" {
		return a.emptying.Has(pool) || a.consolidating.Has(pool)
	}
	return a.ClusterAutoscaler && !cluster.NeverRemoved(node)
}

// waitForUs reports whether some autoscaler removes the nodes that we empty, and leaves emptying them to us.
func (a *Autoscalers) waitForUs() bool { return a.ClusterAutoscaler || a.emptying.Len() > 0 }

// ourNodes selects the nodes that a request should empty to save money. Where no autoscaler waits for that,
// it selects those that one could be given, so that the report can still say what is wasted.
func (a *Autoscalers) ourNodes() []v1alpha1.Requirement {
	if a.waitForUs() && !a.ClusterAutoscaler {
		return requirement(cluster.NodePoolLabel, metav1.LabelSelectorOpIn, sets.List(a.emptying)...)
	}
	return requirement(cluster.NodePoolLabel, metav1.LabelSelectorOpNotIn, sets.List(a.other)...)
}

// notKarpenters selects the nodes that Karpenter would never remove.
func (a *Autoscalers) notKarpenters() []v1alpha1.Requirement {
	return requirement(cluster.NodePoolLabel, metav1.LabelSelectorOpNotIn, sets.List(a.consolidating.Union(a.emptying))...)
}

// notConsolidated selects the nodes that Karpenter does not pack by itself.
func (a *Autoscalers) notConsolidated() []v1alpha1.Requirement {
	return requirement(cluster.NodePoolLabel, metav1.LabelSelectorOpNotIn, sets.List(a.consolidating)...)
}

// requirement returns one term of a selector, or none if there are no values.
func requirement(key string, operator metav1.LabelSelectorOperator, values ...string) []v1alpha1.Requirement {
	if len(values) == 0 {
		return nil
	}
	term := v1alpha1.Requirement{Key: v1alpha1.Key(key), Operator: operator}
	for _, value := range values {
		term.Values = append(term.Values, v1alpha1.LabelValue(value))
	}
	return []v1alpha1.Requirement{term}
}

// describe says what was seen, and how to work with it.
func (a *Autoscalers) describe() []string {
	notes := report.DescribeNodePools(a.pools)
	if len(a.pools) == 0 && a.other.Len() > 0 {
		notes = append(notes, "Karpenter launched some of the nodes, but no NodePool was read, so it is taken to consolidate them.")
	}
	if a.ClusterAutoscaler {
		notes = append(notes, "cluster-autoscaler removes empty nodes, down to the least size of each group, which is not known here.")
	}
	if len(notes) == 0 {
		notes = append(notes, "No autoscaler was seen, so no request that empties nodes is recommended. "+report.HiddenAutoscaler)
	}
	return notes
}
