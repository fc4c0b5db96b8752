package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/features"
)

// Untolerated returns a node's taints with any of the effects that a pod does not tolerate.
func Untolerated(pod *corev1.Pod, node *corev1.Node, effects ...corev1.TaintEffect) []corev1.Taint {
	return filter(node.Spec.Taints, func(taint *corev1.Taint) bool {
		comparisons := utilfeature.DefaultFeatureGate.Enabled(features.TaintTolerationComparisonOperators)
		return slices.Contains(effects, taint.Effect) && !corev1helpers.TolerationsTolerateTaint(klog.Background(), pod.Spec.Tolerations, taint, comparisons)
	})
}

// Tolerates reports whether no taint keeps a pod off a node.
func Tolerates(pod *corev1.Pod, node *corev1.Node) bool {
	return len(Untolerated(pod, node, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)) == 0
}
