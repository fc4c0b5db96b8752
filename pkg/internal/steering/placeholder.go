package steering

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// image is never pulled. Policies that list the allowed registries tend to allow this one.
const image = "registry.k8s.io/pause:3.10"

// Placeholder returns the pod that holds a move's room once it is nominated to the target. Its
// gate, which nothing lifts, keeps the scheduler from trying it and so from dropping the nomination.
// It lives in our namespace, where it spends none of the quota that the replacement needs.
func Placeholder(namespace string, move *v1alpha1.PodMove) *corev1.Pod {
	pod := inert(namespace, "rebalance-placeholder-", move)
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: v1alpha1.PlaceholderLabel}}
	// Extended resources and huge pages need a limit that equals the request.
	room := move.Status.Subject.Requests
	pod.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: room.DeepCopy(), Limits: room.DeepCopy()}
	return pod
}

// Canary returns a pod for the move's scheduler to find unschedulable. That verdict proves that the
// scheduler is alive, and that it has seen what was written to pods before the canary was created.
func Canary(namespace string, move *v1alpha1.PodMove) *corev1.Pod {
	return inert(namespace, "rebalance-canary-", move)
}

// Probe returns a pod that the webhook gates as it would the move's replacement. It is for dry runs.
func Probe(namespace string, move *v1alpha1.PodMove) *corev1.Pod {
	pod := inert(namespace, "rebalance-probe-", move)
	owner := move.Status.Subject.Controller
	owner.Controller, owner.BlockOwnerDeletion = new(true), nil
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	return pod
}

// ProbeUID is the owner of the probes that are for no move. The webhook gates them in any dry run.
const ProbeUID = "rebalance-probe"

// NoMove returns what such a probe is made from.
func NoMove(namespace string) *v1alpha1.PodMove {
	move := &v1alpha1.PodMove{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, UID: ProbeUID}}
	move.Status.Subject.Controller = metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: ProbeUID,
		UID: ProbeUID}
	return move
}

// MoveOf returns the UID of the move that a placeholder or a canary is for, or "" for any other pod.
func MoveOf(pod *corev1.Pod) types.UID {
	if pod.Spec.NodeName != "" || len(pod.OwnerReferences) > 0 {
		return ""
	}
	return types.UID(pod.Labels[v1alpha1.PlaceholderLabel])
}

// inert returns a pod that can never run: a node selector term without requirements matches no node.
// It meets the restricted Pod Security Standard.
func inert(namespace, prefix string, move *v1alpha1.PodMove) *corev1.Pod {
	nowhere := &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{}}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: prefix + move.Namespace + "-" + string(move.UID),
			Labels: map[string]string{v1alpha1.PlaceholderLabel: string(move.UID)},
		},
		Spec: corev1.PodSpec{
			SchedulerName: move.Status.Subject.SchedulerName,
			// A nomination holds only against pods of no higher priority.
			PriorityClassName: move.Status.Subject.PriorityClassName,
			Affinity: &corev1.Affinity{
				NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: nowhere},
			},
			AutomountServiceAccountToken: new(false),
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot:   new(true),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
			Containers: []corev1.Container{{Name: "placeholder", Image: image, SecurityContext: &corev1.SecurityContext{
				AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
				Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			}}},
		},
	}
}
