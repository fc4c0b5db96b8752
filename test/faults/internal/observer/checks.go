package observer

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// checks each say why a pod should not be evicted now, or return "". They know what the fault suite
// builds: pods with plain containers, and requests with the default scope and protections.
var checks = []struct {
	promise   Promise
	objection func(*judge, *corev1.Pod, *podMove) string
}{
	{Budget, (*judge).budgetSpent},
	{Protection, (*judge).protected},
	{Protection, (*judge).outOfScope},
	{Cap, (*judge).shorthanded},
	{Destination, (*judge).nowhereToGo},
}

func (j *judge) objections(pod *corev1.Pod, move *podMove) map[int]string {
	found := map[int]string{}
	for i, check := range checks {
		if objection := check.objection(j, pod, move); objection != "" {
			found[i] = objection
		}
	}
	return found
}

func (j *judge) budgetSpent(pod *corev1.Pod, _ *podMove) string {
	for budget, pods := range j.covered(pod) {
		others := slices.DeleteFunc(pods, func(other *corev1.Pod) bool { return other.UID == pod.UID || !serving(other) })
		if len(others) < int(budget.Status.DesiredHealthy) {
			return fmt.Sprintf("budget %s needs %d healthy pods, and %d are left", budget.Name, budget.Status.DesiredHealthy, len(others))
		}
	}
	return ""
}

func (j *judge) protected(pod *corev1.Pod, _ *podMove) string {
	owner := metav1.GetControllerOfNoCopy(pod)
	evictable, stated := pod.Annotations["node-balancer/evictable"]
	_, reluctant := pod.Annotations["descheduler.alpha.kubernetes.io/prefer-no-eviction"]
	switch {
	case owner == nil || owner.Kind == "DaemonSet":
		return "nothing would replace it on another node"
	case stated && evictable != "true", reluctant,
		pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"] == "false",
		pod.Annotations["karpenter.sh/do-not-disrupt"] == "true":
		return "it has opted out"
	case stated:
		return ""
	case pod.Namespace == metav1.NamespaceSystem:
		return "it is a system pod"
	case owner.Kind != "ReplicaSet" && owner.Kind != "StatefulSet" && !lent(pod):
		return "it belongs to a " + owner.Kind
	case slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil || v.EmptyDir != nil }):
		return "it has local storage"
	case j.workloadOf(pod).replicas < 2 && pod.Labels[optInLabel] != "true" && !lent(pod):
		return "it is the only replica"
	}
	return ""
}

func (j *judge) outOfScope(pod *corev1.Pod, move *podMove) string {
	if move.Status.Request.UID == "" {
		return "" // Written by hand, for this very pod.
	}
	switch r := j.requests[move.Status.Request.UID]; {
	case r == nil || r.DeletionTimestamp != nil:
		return "the request is gone"
	case len(r.Spec.Namespaces) > 0 && !slices.Contains(r.Spec.Namespaces, pod.Namespace):
		return "the request does not list its namespace"
	case pod.Spec.SchedulerName != steeringScheduler && pod.Labels[optInLabel] != "true":
		return "it has not opted in"
	}
	return ""
}

// shorthanded objects to taking a pod from a workload that has lost its share already, to whatever cause.
func (j *judge) shorthanded(pod *corev1.Pod, _ *podMove) string {
	load := j.workloadOf(pod)
	if load.replicas-load.ready >= max(1, load.replicas*j.workloadPercent/100) {
		return fmt.Sprintf("only %d of %d replicas were Ready", load.ready, load.replicas)
	}
	return ""
}

func (j *judge) nowhereToGo(pod *corev1.Pod, move *podMove) string {
	if objection := j.closed(pod, move.Spec.TargetNode); objection != "" {
		return objection
	}
	return j.full(pod, j.nodes[move.Spec.TargetNode])
}

func (j *judge) closed(pod *corev1.Pod, name string) string {
	node := j.nodes[name]
	ready := func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	}
	switch {
	case name == pod.Spec.NodeName:
		return "its target is the node that it is on"
	case node == nil:
		return "its target " + name + " does not exist"
	case node.Spec.Unschedulable || !slices.ContainsFunc(node.Status.Conditions, ready):
		return "its target " + name + " is cordoned or not Ready"
	case slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectNoSchedule }):
		return "its target " + name + " is tainted"
	case !labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels)):
		return "its target " + name + " does not match its node selector"
	}
	return ""
}

// full counts the node's pods, and those that earlier evictions have sent on their way there.
func (j *judge) full(pod *corev1.Pod, node *corev1.Node) string {
	tenants := []*corev1.Pod{pod}
	for _, other := range j.pods {
		if other.Spec.NodeName == node.Name && other.UID != pod.UID && !finished(other) {
			tenants = append(tenants, other)
		}
	}
	for _, a := range j.open {
		if a.arriving != nil && a.Spec.TargetNode == node.Name {
			tenants = append(tenants, a.arriving)
		}
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		free := node.Status.Allocatable[name].DeepCopy()
		for _, tenant := range tenants {
			for i := range tenant.Spec.Containers {
				free.Sub(tenant.Spec.Containers[i].Resources.Requests[name])
			}
		}
		if free.Sign() < 0 {
			return fmt.Sprintf("its target %s has too little %s", node.Name, name)
		}
	}
	return ""
}
