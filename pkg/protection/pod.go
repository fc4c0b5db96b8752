package protection

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/kubernetes/pkg/apis/scheduling"
	pluginsutil "sigs.k8s.io/scheduler-plugins/pkg/util"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// The rules in this file look at the pod itself.

const (
	safeToEvict       = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	safeToEvictLocal  = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	preferNoEviction  = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
	deschedulerEvict  = "descheduler.alpha.kubernetes.io/evict"
	karpenterKeepAway = "karpenter.sh/do-not-disrupt"
	kueueManaged      = "kueue.x-k8s.io/managed"
	kueueGroup        = "kueue.x-k8s.io/pod-group-name"
)

// declined picks the pods that want nothing done by us. The other opt-outs speak against an eviction.
func (g *Guard) declined(pod *cluster.Pod) string {
	if value, ok := pod.Labels[v1alpha1.OptInLabel]; ok && !isTrue(value) {
		return fmt.Sprintf("it is labelled %s: %q", v1alpha1.OptInLabel, value)
	}
	if value, ok := pod.Annotations[v1alpha1.OptInLabel]; ok && !isTrue(value) {
		return fmt.Sprintf("it is annotated %s: %q", v1alpha1.OptInLabel, value)
	}
	return g.teamKeeps(pod, v1alpha1.ReasonOptedOut)
}

func (g *Guard) optedOut(pod *cluster.Pod) string {
	if why := g.declined(pod); why != "" {
		return why
	}
	for _, key := range []string{v1alpha1.EvictableAnnotation, safeToEvict, preferNoEviction, deschedulerEvict, karpenterKeepAway} {
		if value, ok := pod.Annotations[key]; ok && g.optsOut(pod, key, value) {
			return fmt.Sprintf("it is annotated %s: %q", key, value)
		}
	}
	if node := g.snapshot.Node(pod.Spec.NodeName); node != nil && node.Annotations[karpenterKeepAway] == "true" {
		return "its node is annotated " + karpenterKeepAway
	}
	return ""
}

func (g *Guard) optsOut(pod *cluster.Pod, key, value string) bool {
	switch key {
	case v1alpha1.EvictableAnnotation:
		return !isTrue(value)
	case safeToEvict:
		return strings.EqualFold(value, "false") || strings.EqualFold(value, "on-completion")
	case deschedulerEvict:
		return strings.EqualFold(value, "false")
	case karpenterKeepAway:
		if span, err := time.ParseDuration(value); err == nil {
			return g.now.Before(started(pod).Add(span))
		}
		return value != "false" // Whoever wrote something unreadable here did not mean "go ahead".
	}
	return true
}

func started(pod *cluster.Pod) time.Time {
	if start := pod.Status.StartTime; start != nil {
		return start.Time
	}
	return pod.CreationTimestamp.Time
}

func (*Guard) gang(pod *cluster.Pod) string {
	switch {
	case pluginsutil.GetPodGroupLabel(pod.Pod) != "", pod.Spec.SchedulingGroup != nil:
		return "it is scheduled as part of a pod group"
	case pod.Labels[kueueGroup] != "", pod.Annotations[kueueGroup] != "":
		return "Kueue admitted it as part of a pod group"
	}
	return ""
}

// queued keeps a pod that Kueue manages. Its quota would go to the head of the queue, and its replacement to the end.
func (g *Guard) queued(pod *cluster.Pod) string {
	if pod.Labels[kueueManaged] == "true" && !g.startsFirst(pod) {
		return "Kueue manages it, so it would give up its quota, and its replacement would have to queue"
	}
	return ""
}

func (*Guard) resourceClaim(pod *cluster.Pod) string {
	if len(pod.Spec.ResourceClaims) > 0 || pod.Status.ExtendedResourceClaimStatus != nil {
		return "it claims devices, whose allocation is not simulated"
	}
	return ""
}

func (*Guard) systemPod(pod *cluster.Pod) string {
	class := pod.Spec.PriorityClassName
	switch {
	case pod.Namespace == metav1.NamespaceSystem:
		return "it is in kube-system"
	case corev1helpers.PodPriority(pod.Pod) >= scheduling.SystemCriticalPriority,
		class == scheduling.SystemClusterCritical, class == scheduling.SystemNodeCritical:
		return "it has system-critical priority"
	}
	return ""
}

func (*Guard) nodeAffinity(pod *cluster.Pod) string {
	if cluster.RequiredNodeAffinity(&pod.Spec) != nil {
		return "the request keeps pods with required node affinity"
	}
	return ""
}

func (*Guard) volumeClaim(pod *cluster.Pod) string {
	if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil || v.Ephemeral != nil }) {
		return "the request keeps pods with volume claims"
	}
	return ""
}

func (g *Guard) priority(pod *cluster.Pod) string {
	if ceiling, priority := g.spec.Protection.MaxPriority, corev1helpers.PodPriority(pod.Pod); ceiling != nil && priority > *ceiling {
		return fmt.Sprintf("its priority, %d, is above the request's maxPriority, %d", priority, *ceiling)
	}
	return ""
}
