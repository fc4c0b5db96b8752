package cluster

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// This file finds the marks with which a team keeps its pods in place. Package protection says what they mean.

var markKeys = []string{v1alpha1.OptInLabel, v1alpha1.FrozenUntilAnnotation, v1alpha1.WindowsAnnotation}

// Mark is a label or an annotation with one of those keys.
type Mark struct {
	Key, Value string
	// Label is false for an annotation.
	Label bool
}

// MarksOf returns an object's marks, always in the same order. A nil object has none.
func MarksOf(obj metav1.Object) (marks []Mark) {
	if obj == nil {
		return nil
	}
	for _, key := range markKeys {
		if value, ok := obj.GetLabels()[key]; ok {
			marks = append(marks, Mark{Key: key, Value: value, Label: true})
		}
		if value, ok := obj.GetAnnotations()[key]; ok {
			marks = append(marks, Mark{Key: key, Value: value})
		}
	}
	return marks
}

// keepOnlyMarkLabels drops a workload's other labels, which planning does not read.
func keepOnlyMarkLabels(workload metav1.Object) {
	var kept metav1.ObjectMeta
	for _, key := range markKeys {
		if value, ok := workload.GetLabels()[key]; ok {
			metav1.SetMetaDataLabel(&kept, key, value)
		}
	}
	workload.SetLabels(kept.Labels)
}

// MarkSource is an object whose marks apply to a pod.
type MarkSource struct {
	schema.GroupVersionKind
	Name string
	// Object is nil if the snapshot lacks it, so that its marks are not known.
	Object metav1.Object
}

func (m MarkSource) String() string { return m.Kind + " " + m.Name }

// MarkOwner is equal for pods that have the same MarkSources.
type MarkOwner struct {
	namespace, name string
	uid             types.UID
}

// MarkOwnerOf has the controller's name as well as its UID. If a snapshot lacks the controller, its name finds the Deployment.
func MarkOwnerOf(pod *Pod) MarkOwner {
	owner := pod.Owner()
	if owner == nil {
		return MarkOwner{namespace: pod.Namespace}
	}
	return MarkOwner{pod.Namespace, owner.Name, owner.UID}
}

// MarkSources returns a pod's workload, if that is of a kind that snapshots have, and then its Namespace.
func (s *Snapshot) MarkSources(pod *Pod) []MarkSource {
	namespace := MarkSource{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Namespace"), Name: pod.Namespace}
	namespace.Object, _ = s.Object("Namespace", "", pod.Namespace).(metav1.Object)
	return append(s.workloadSources(pod), namespace)
}

func (s *Snapshot) workloadSources(pod *Pod) []MarkSource {
	owner := pod.Owner()
	if owner == nil {
		return nil
	}
	controller := MarkSource{GroupVersionKind: schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind), Name: owner.Name}
	controller.Object, _ = s.Workload(owner.UID).Controller.(metav1.Object)
	name := deploymentName(pod, controller.Object)
	if name == "" {
		// An operator's kind is never in a snapshot, so its absence is no news.
		if controller.Object == nil && controller.GroupVersionKind != appsv1.SchemeGroupVersion.WithKind("StatefulSet") {
			return nil
		}
		return []MarkSource{controller}
	}
	deployment := MarkSource{GroupVersionKind: appsv1.SchemeGroupVersion.WithKind("Deployment"), Name: name}
	deployment.Object, _ = s.Object("Deployment", pod.Namespace, name).(metav1.Object)
	// A Deployment copies its annotations to its ReplicaSet, but never takes one off again. So the copies
	// count only if the Deployment itself cannot be seen.
	if deployment.Object == nil && controller.Object != nil {
		return []MarkSource{deployment, controller}
	}
	return []MarkSource{deployment}
}

// deploymentName returns the name of a pod's Deployment, or "". controller is nil if the snapshot lacks it.
func deploymentName(pod *Pod, controller metav1.Object) string {
	owner := pod.Owner() // A pod that is lent has its Deployment here.
	if controller != nil {
		owner = metav1.GetControllerOfNoCopy(controller)
	}
	switch {
	case owner == nil:
	case owner.Kind == "Deployment" && owner.APIVersion == appsv1.SchemeGroupVersion.String():
		return owner.Name
	case owner.Kind == "ReplicaSet":
		// A Deployment names each ReplicaSet after itself and a hash that the pods carry.
		name, hashed := strings.CutSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
		if hashed {
			return name
		}
	}
	return ""
}
