package cluster

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// Node is a node with the pods that take room on it.
type Node struct {
	*corev1.Node
	Pods []*Pod
	// Terminating are those of Pods that are being deleted.
	Terminating []*Pod
	// Info is the same node as scheduler plugins see it.
	Info *framework.NodeInfo

	taintsSeen taintTimes
}

func newNode(node *corev1.Node, pods []*Pod) *Node {
	n := &Node{Node: node, Pods: sorted(pods), Info: framework.NewNodeInfo()}
	n.Info.SetNode(node)
	for _, pod := range n.Pods {
		n.Info.AddPodInfo(pod.Info)
		if pod.DeletionTimestamp != nil {
			n.Terminating = append(n.Terminating, pod)
		}
	}
	return n
}

// ReadySince returns when a node became Ready, and whether it is.
func ReadySince(node *corev1.Node) (time.Time, bool) {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.LastTransitionTime.Time, c.Status == corev1.ConditionTrue
		}
	}
	return time.Time{}, false
}

// Usable reports whether a node can be the target of a move.
func Usable(node *corev1.Node) bool {
	_, ready := ReadySince(node)
	return ready && !Closed(node)
}

// Closed reports whether a node is cordoned or marked for removal.
func Closed(node *corev1.Node) bool { return node.Spec.Unschedulable || Departing(node) }

// ClosedTo is Closed as a surge judges it for one of the node's pods, which may be nil.
func ClosedTo(node *corev1.Node, pod *Pod) bool {
	return Closed(node) || pod != nil && pod.Annotations[v1alpha1.TrialAnnotation] == "true"
}

// interruptionTaints announce that the cloud is taking the machine away.
var interruptionTaints = []string{
	"aws-node-termination-handler/spot-itn",
	"aws-node-termination-handler/rebalance-recommendation",
	"aws-node-termination-handler/scheduled-maintenance",
	"aws-node-termination-handler/asg-lifecycle-termination",
	"cloud.google.com/impending-node-termination",
	"remediator.kubernetes.azure.com/unschedulable",
	"remediator.aks.microsoft.com/unschedulable",
}

var clusterAutoscalerTaints = []string{"ToBeDeletedByClusterAutoscaler", "DeletionCandidateOfClusterAutoscaler"}

// removalTaints mark a node that something in the cluster means to remove.
var removalTaints = append([]string{
	v1alpha1.DrainStatusTaint,
	v1alpha1.DrainTaint,
	"karpenter.sh/disrupted",
	"karpenter.sh/disruption",
	"node.cluster.x-k8s.io/outdated-revision",
	"node.cloudprovider.kubernetes.io/shutdown",
	corev1.TaintNodeOutOfService,
}, clusterAutoscalerTaints...)

// Threatened reports whether a node has a taint that an evacuation reacts to. For the taint of a cordon it goes
// by the cordon itself, since a controller adds and removes that taint only a moment later.
func Threatened(node *corev1.Node, evacuation *v1alpha1.Evacuation) bool {
	if len(evacuation.Taints) == 0 {
		return HasTaint(node, interruptionTaints...)
	}
	return slices.ContainsFunc(evacuation.Taints, func(key v1alpha1.Key) bool {
		if key == corev1.TaintNodeUnschedulable {
			return node.Spec.Unschedulable
		}
		return HasTaint(node, v1alpha1.TaintKeys(key)...)
	})
}

// Departing reports whether a node is marked for removal by an autoscaler, a termination handler
// or a drain.
func Departing(node *corev1.Node) bool {
	return node.DeletionTimestamp != nil || HasTaint(node, removalTaints...) || HasTaint(node, interruptionTaints...)
}

// MarkedByClusterAutoscaler reports whether cluster-autoscaler is removing a node, or thinking of it.
func MarkedByClusterAutoscaler(node *corev1.Node) bool {
	return HasTaint(node, clusterAutoscalerTaints...)
}

// ControlPlaneLabel marks the nodes of the control plane.
const ControlPlaneLabel = "node-role.kubernetes.io/control-plane"

// ControlPlane reports whether a node belongs to the control plane.
func ControlPlane(node *corev1.Node) bool { return metav1.HasLabel(node.ObjectMeta, ControlPlaneLabel) }

// NeverRemoved reports whether an autoscaler would keep a node even if it were empty.
func NeverRemoved(node *corev1.Node) bool {
	return ControlPlane(node) || node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] == "true"
}

// HasTaint reports whether a node has a taint with any of the keys.
func HasTaint(node *corev1.Node, keys ...string) bool {
	for i := range node.Spec.Taints {
		if slices.Contains(keys, node.Spec.Taints[i].Key) {
			return true
		}
	}
	return false
}
