package cluster

import (
	"reflect"
	"slices"
	"strings"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// trim returns an object with only what planning reads, which keeps memory low and leaves out
// what could be secret. The argument is not changed, but the result may share parts of it.
//
// It copies the fields in readFields. It then drops the entries of lists that planning passes over,
// and fills in what a file written by hand may lack.
func trim(obj runtime.Object) runtime.Object {
	kind, from := kindOf(obj), reflect.ValueOf(obj).Elem()
	to := reflect.New(from.Type())
	masks[kind].copy(to.Elem(), from)
	trimmed := to.Interface().(object)
	trimMeta(kind, trimmed)
	switch o := trimmed.(type) {
	case *corev1.Pod:
		trimPod(o)
	case *corev1.Node:
		trimNode(o)
	case *appsv1.Deployment:
		keepOnlyMarkLabels(o)
	case *appsv1.ReplicaSet:
		keepOnlyMarkLabels(o)
		trimTemplate(&o.Spec.Template.Spec, o.Spec.Replicas)
	case *appsv1.StatefulSet:
		keepOnlyMarkLabels(o)
		trimTemplate(&o.Spec.Template.Spec, o.Spec.Replicas)
	case *corev1.ReplicationController:
		keepOnlyMarkLabels(o)
		if o.Spec.Template != nil {
			trimTemplate(&o.Spec.Template.Spec, o.Spec.Replicas)
		}
	case *v1alpha1.RebalanceRequest, *v1alpha1.PodMove:
		return o.DeepCopyObject() // Controllers go on changing the objects that they have stored.
	}
	return trimmed
}

// trimMeta keeps the controller among the owners, and the annotations that are read. It makes up missing UIDs.
func trimMeta(kind string, m metav1.Object) {
	m.SetNamespace(intern(m.GetNamespace()))
	if m.GetUID() == "" {
		m.SetUID(types.UID(kind + "/" + m.GetNamespace() + "/" + m.GetName()))
	}
	owner := metav1.GetControllerOf(m)
	m.SetOwnerReferences(nil)
	if owner != nil {
		if owner.UID == "" {
			owner.UID = types.UID(owner.Kind + "/" + m.GetNamespace() + "/" + owner.Name)
		}
		m.SetOwnerReferences([]metav1.OwnerReference{*owner})
	}
	var kept metav1.ObjectMeta
	for name, value := range m.GetAnnotations() {
		if slices.ContainsFunc(readAnnotations, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			metav1.SetMetaDataAnnotation(&kept, name, value)
		}
	}
	m.SetAnnotations(kept.Annotations)
}

// trimTemplate keeps next to nothing of a controller with no replicas, as most ReplicaSets are old revisions.
func trimTemplate(spec *corev1.PodSpec, replicas *int32) {
	if replicas != nil && *replicas <= 0 {
		*spec = corev1.PodSpec{NodeName: spec.NodeName, SchedulerName: spec.SchedulerName}
	}
	trimSpec(spec)
}

func trimNode(node *corev1.Node) {
	status := &node.Status
	if status.Allocatable == nil {
		status.Allocatable = status.Capacity
	}
	status.Allocatable, status.Capacity = saturated(status.Allocatable, maxAllocatable), nil
	status.Conditions = filter(status.Conditions, func(c *corev1.NodeCondition) bool { return c.Type == corev1.NodeReady })
	images := status.Images
	status.Images = nil
	for _, image := range images {
		kept := corev1.ContainerImage{SizeBytes: image.SizeBytes}
		for _, name := range image.Names {
			kept.Names = append(kept.Names, intern(name))
		}
		status.Images = append(status.Images, kept)
	}
}

// filter returns a new slice, so that the entries which it leaves out take no memory.
func filter[T any](list []T, keep func(*T) bool) []T {
	var kept []T
	for i := range list {
		if keep(&list[i]) {
			kept = append(kept, list[i])
		}
	}
	return kept
}

func intern(s string) string { return unique.Make(s).Value() }
