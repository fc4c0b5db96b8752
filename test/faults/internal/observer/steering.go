package observer

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// hasPlaceholder reports whether a placeholder holds a pod's room on its move's target.
func (j *judge) hasPlaceholder(pod *corev1.Pod, move *podMove) bool {
	cpu := func(pod *corev1.Pod) int64 { return pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue() }
	for _, other := range j.pods {
		if other.Labels[placeholderLabel] == string(move.UID) && other.Status.NominatedNodeName == move.Spec.TargetNode {
			return cpu(other) >= cpu(pod)
		}
	}
	return false
}

// leftOn lists what a move must take away again. A placeholder is reported under its move's namespace.
func (j *judge) leftOn(pod *corev1.Pod) (found []Violation) {
	if move, ok := pod.Labels[placeholderLabel]; ok {
		found = append(found, Violation{Leftover, j.namespaces[types.UID(move)] + "/" + pod.Name, "it is a placeholder"})
	}
	if slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: steeringGate}) {
		found = append(found, Violation{Leftover, pod.Namespace + "/" + pod.Name, "it has our gate"})
	}
	if lent(pod) && pod.DeletionTimestamp == nil {
		found = append(found, Violation{Leftover, pod.Namespace + "/" + pod.Name, "it is lent"})
	}
	return found
}
