package cluster

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// Kind is a kind of object that planning reads.
type Kind struct {
	schema.GroupVersionKind
	// Resource is its plural name in the API.
	Resource string
	goType   reflect.Type
}

// New returns an empty object of the kind.
func (k Kind) New() runtime.Object { return reflect.New(k.goType).Interface().(runtime.Object) }

func kind[T any](version schema.GroupVersion, resource string) Kind {
	goType := reflect.TypeFor[T]()
	return Kind{version.WithKind(goType.Name()), resource, goType}
}

// Kinds returns every kind that planning reads.
func Kinds() []Kind {
	core, apps, storage := corev1.SchemeGroupVersion, appsv1.SchemeGroupVersion, storagev1.SchemeGroupVersion
	return []Kind{
		kind[corev1.Node](core, "nodes"),
		kind[corev1.Pod](core, "pods"),
		kind[corev1.Namespace](core, "namespaces"),
		kind[corev1.Service](core, "services"),
		kind[corev1.ReplicationController](core, "replicationcontrollers"),
		kind[corev1.PersistentVolume](core, "persistentvolumes"),
		kind[corev1.PersistentVolumeClaim](core, "persistentvolumeclaims"),
		kind[corev1.ResourceQuota](core, "resourcequotas"),
		kind[appsv1.Deployment](apps, "deployments"),
		kind[appsv1.ReplicaSet](apps, "replicasets"),
		kind[appsv1.StatefulSet](apps, "statefulsets"),
		kind[policyv1.PodDisruptionBudget](policyv1.SchemeGroupVersion, "poddisruptionbudgets"),
		kind[storagev1.StorageClass](storage, "storageclasses"),
		kind[storagev1.CSINode](storage, "csinodes"),
		kind[storagev1.CSIDriver](storage, "csidrivers"),
		kind[storagev1.VolumeAttachment](storage, "volumeattachments"),
		kind[v1alpha1.RebalanceRequest](v1alpha1.GroupVersion, "rebalancerequests"),
		kind[v1alpha1.PodMove](v1alpha1.GroupVersion, "podmoves"),
	}
}

var kindNames = func() map[reflect.Type]string {
	names := map[reflect.Type]string{reflect.TypeFor[*Pod](): "Pod"}
	for _, k := range Kinds() {
		names[reflect.PointerTo(k.goType)] = k.Kind
	}
	return names
}()

// kindOf returns the name of an object's kind, or "" if planning does not read it.
func kindOf(obj runtime.Object) string { return kindNames[reflect.TypeOf(obj)] }
