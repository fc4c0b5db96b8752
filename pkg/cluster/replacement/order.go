package replacement

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/ties"
)

// Order returns the order in which a pod moves if one is asked for, and why if that is another.
func Order(snapshot *cluster.Snapshot, pod *cluster.Pod, asked v1alpha1.Order) (_ v1alpha1.Order, why string) {
	if asked != v1alpha1.OrderStartFirst {
		return v1alpha1.OrderEvictFirst, ""
	}
	if why = cannotSurge(snapshot, pod); why != "" {
		return v1alpha1.OrderEvictFirst, why
	}
	return asked, ""
}

// cannotSurge returns why a pod's replacement may not run beside it, or "".
func cannotSurge(snapshot *cluster.Snapshot, pod *cluster.Pod) string {
	var owner *metav1.OwnerReference
	if set, ok := snapshot.Workload(pod.ControllerUID()).Controller.(*appsv1.ReplicaSet); ok {
		owner = metav1.GetControllerOfNoCopy(set)
	}
	if owner == nil || owner.Kind != "Deployment" {
		return "it does not belong to a Deployment"
	}
	deployment, ok := snapshot.Object("Deployment", pod.Namespace, owner.Name).(*appsv1.Deployment)
	switch {
	case !ok || deployment.UID != owner.UID || deployment.DeletionTimestamp != nil:
		return "its Deployment is gone, or is not in the input"
	case deployment.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType:
		return "its Deployment's strategy is Recreate"
	case !surges(deployment.Spec.Strategy.RollingUpdate):
		return "its Deployment has maxSurge: 0"
	case len(ties.OneNodeClaims(snapshot, pod)) > 0 || slices.ContainsFunc(pod.Spec.Volumes, isDisk):
		return "it has a volume that only one node can mount"
	case !pod.Ready():
		return "it is not Ready, so there is nothing to keep running"
	}
	return ""
}

func surges(rolling *appsv1.RollingUpdateDeployment) bool {
	if rolling == nil || rolling.MaxSurge == nil {
		return true
	}
	surge, err := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, 1, true)
	return err == nil && surge > 0
}

// isDisk reports whether a volume is a block device that the pod names without a claim.
func isDisk(v corev1.Volume) bool {
	return v.AWSElasticBlockStore != nil || v.GCEPersistentDisk != nil || v.AzureDisk != nil || v.Cinder != nil ||
		v.VsphereVolume != nil || v.PortworxVolume != nil || v.ISCSI != nil || v.FC != nil || v.RBD != nil
}
