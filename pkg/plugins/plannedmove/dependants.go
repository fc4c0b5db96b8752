package plannedmove

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/ties"
)

// affinityIndex has the pods with required affinity to other pods, all under one value.
const affinityIndex = Name + "/affinity"

func byAffinity(obj any) ([]string, error) {
	if len(fwk.GetPodAffinityTerms(obj.(*corev1.Pod).Spec.Affinity)) > 0 {
		return []string{affinityIndex}, nil
	}
	return nil, nil
}

// strands returns which pod would lose the neighbour that it requires, if a pod left for a target.
func (l *Ledger) strands(pod *corev1.Pod, target *corev1.Node) string {
	moving, ok := l.placed(pod)
	if !ok {
		return ""
	}
	for _, other := range l.podsBy(affinityIndex, affinityIndex) {
		placed, ok := l.placed(other)
		terms, err := fwk.GetAffinityTerms(other, fwk.GetPodAffinityTerms(other.Spec.Affinity))
		if !ok || err != nil || leaving(placed) {
			continue
		}
		dependant := ties.Dependant{Placed: placed, Terms: terms, LabelsOf: l.labelsOf}
		for _, key := range dependant.Pins(moving, l.allPlaced) {
			if !ties.Together(target, placed.Node, key) {
				return fmt.Sprintf("pod %s/%s requires it in its %s", other.Namespace, other.Name, key)
			}
		}
	}
	return ""
}

// leaving reports whether a pod's node is being emptied, so that the pod will follow or be lost anyway.
// An evacuation may react to any taint, and one that the pod does not tolerate is taken for such.
func leaving(pod ties.Placed) bool {
	soft := cluster.Untolerated(pod.Pod, pod.Node, corev1.TaintEffectPreferNoSchedule)
	return len(soft) > 0 || !cluster.Tolerates(pod.Pod, pod.Node) || cluster.Departing(pod.Node)
}

func (c *connection) placed(pod *corev1.Pod) (ties.Placed, bool) {
	node, err := c.nodes.Get(pod.Spec.NodeName)
	return ties.Placed{Pod: pod, Node: node}, err == nil && pod.DeletionTimestamp == nil
}

func (c *connection) allPlaced(yield func(ties.Placed) bool) {
	for _, obj := range c.pods.List() {
		if placed, ok := c.placed(obj.(*corev1.Pod)); ok && !yield(placed) {
			return
		}
	}
}

func (c *connection) labelsOf(name string) labels.Set {
	if namespace, err := c.namespaces.Get(name); err == nil {
		return namespace.Labels
	}
	return nil
}
