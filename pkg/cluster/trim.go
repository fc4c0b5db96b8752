package cluster

import (
	"slices"
	"strings"
	"unique"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// keptAnnotations are the prefixes of the annotations that protections or scheduler plugins read.
var keptAnnotations = []string{
	"kore.boring.io/",
	"node-balancer/evictable",
	"cluster-autoscaler.kubernetes.io/safe-to-evict",
	"cluster-autoscaler.kubernetes.io/scale-down-disabled",
	"descheduler.alpha.kubernetes.io/prefer-no-eviction",
	"descheduler.alpha.kubernetes.io/evict",
	"karpenter.sh/do-not-disrupt",
	corev1.MirrorPodAnnotationKey,
	corev1.PodDeletionCost,
	corev1.MigratedPluginsAnnotationKey,
	corev1.BetaStorageClassAnnotation,
	"pv.kubernetes.io/bind-completed",
	"volume.kubernetes.io/selected-node",
}

// trim returns an object with only what planning reads, which keeps memory low and leaves out
// what could be secret. The argument is not changed, but the result may share parts of it.
func trim(obj runtime.Object) runtime.Object {
	switch o := obj.(type) {
	case *corev1.Pod:
		return trimPod(o)
	case *corev1.Node:
		return trimNode(o)
	case *corev1.Service:
		return &corev1.Service{ObjectMeta: trimMeta(o, &o.ObjectMeta), Spec: corev1.ServiceSpec{Selector: o.Spec.Selector}}
	case *appsv1.Deployment:
		return &appsv1.Deployment{ObjectMeta: trimControllerMeta(o, &o.ObjectMeta), Spec: appsv1.DeploymentSpec{Strategy: o.Spec.Strategy}}
	case *appsv1.ReplicaSet:
		return &appsv1.ReplicaSet{ObjectMeta: trimControllerMeta(o, &o.ObjectMeta), Spec: appsv1.ReplicaSetSpec{
			Replicas: o.Spec.Replicas, Selector: o.Spec.Selector, MinReadySeconds: o.Spec.MinReadySeconds,
			Template: trimTemplate(&o.Spec.Template, o.Spec.Replicas),
		}}
	case *appsv1.StatefulSet:
		return &appsv1.StatefulSet{ObjectMeta: trimControllerMeta(o, &o.ObjectMeta), Spec: appsv1.StatefulSetSpec{
			Replicas: o.Spec.Replicas, Selector: o.Spec.Selector, MinReadySeconds: o.Spec.MinReadySeconds,
			Template:       trimTemplate(&o.Spec.Template, o.Spec.Replicas),
			UpdateStrategy: o.Spec.UpdateStrategy, Ordinals: o.Spec.Ordinals,
		}, Status: appsv1.StatefulSetStatus{CurrentRevision: o.Status.CurrentRevision, UpdateRevision: o.Status.UpdateRevision}}
	case *corev1.ReplicationController:
		return &corev1.ReplicationController{ObjectMeta: trimControllerMeta(o, &o.ObjectMeta), Spec: corev1.ReplicationControllerSpec{
			Replicas: o.Spec.Replicas, Selector: o.Spec.Selector, MinReadySeconds: o.Spec.MinReadySeconds,
			Template: new(trimTemplate(o.Spec.Template, o.Spec.Replicas)),
		}}
	}
	obj = obj.DeepCopyObject()
	meta := obj.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta)
	finalizers := meta.Finalizers
	*meta = trimMeta(obj, meta)
	meta.Finalizers = finalizers
	switch o := obj.(type) {
	case *corev1.PersistentVolume:
		if csi := o.Spec.CSI; csi != nil {
			o.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: csi.Driver, VolumeHandle: csi.VolumeHandle}
		}
		o.Spec.MountOptions = nil
	case *storagev1.StorageClass:
		o.Parameters, o.MountOptions = nil, nil
	case *storagev1.VolumeAttachment:
		o.Status = storagev1.VolumeAttachmentStatus{}
	case *policyv1.PodDisruptionBudget:
		o.Status.Conditions = nil
	}
	return obj
}

// trimMeta also makes up the UIDs that a file written by hand lacks.
func trimMeta(obj runtime.Object, m *metav1.ObjectMeta) metav1.ObjectMeta {
	kind := kindOf(obj)
	out := metav1.ObjectMeta{
		Name: m.Name, Namespace: intern(m.Namespace), UID: m.UID, ResourceVersion: m.ResourceVersion, Generation: m.Generation,
		CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp, Labels: m.Labels,
	}
	if out.UID == "" {
		out.UID = types.UID(kind + "/" + m.Namespace + "/" + m.Name)
	}
	if owner := metav1.GetControllerOf(m); owner != nil {
		if owner.UID == "" {
			owner.UID = types.UID(owner.Kind + "/" + m.Namespace + "/" + owner.Name)
		}
		out.OwnerReferences = []metav1.OwnerReference{*owner}
	}
	for name, value := range m.Annotations {
		if slices.ContainsFunc(keptAnnotations, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			metav1.SetMetaDataAnnotation(&out, name, value)
		}
	}
	return out
}

func trimControllerMeta(obj runtime.Object, m *metav1.ObjectMeta) metav1.ObjectMeta {
	out := trimMeta(obj, m)
	out.Labels = nil
	return out
}

// trimTemplate keeps what can make a replacement harder to place than its predecessor. Most
// ReplicaSets are old revisions with no replicas, which make none.
func trimTemplate(t *corev1.PodTemplateSpec, replicas *int32) corev1.PodTemplateSpec {
	if t == nil {
		return corev1.PodTemplateSpec{}
	}
	from, spec := &t.Spec, corev1.PodSpec{NodeName: t.Spec.NodeName, SchedulerName: intern(t.Spec.SchedulerName)}
	if replicas == nil || *replicas > 0 {
		spec.Containers, spec.InitContainers = trimContainers(from.Containers, nil), trimContainers(from.InitContainers, nil)
		spec.Resources, spec.NodeSelector, spec.Affinity = saturatedIfSet(from.Resources), from.NodeSelector, from.Affinity
		spec.TopologySpreadConstraints = from.TopologySpreadConstraints
	}
	return corev1.PodTemplateSpec{Spec: spec}
}

func trimNode(n *corev1.Node) *corev1.Node {
	out := &corev1.Node{
		ObjectMeta: trimMeta(n, &n.ObjectMeta),
		Spec:       corev1.NodeSpec{Unschedulable: n.Spec.Unschedulable, Taints: n.Spec.Taints},
		Status:     corev1.NodeStatus{Allocatable: n.Status.Allocatable, DeclaredFeatures: n.Status.DeclaredFeatures},
	}
	if out.Status.Allocatable == nil {
		out.Status.Allocatable = n.Status.Capacity
	}
	out.Status.Allocatable = saturated(out.Status.Allocatable, maxAllocatable)
	for _, c := range n.Status.Conditions {
		if c.Type == corev1.NodeReady {
			out.Status.Conditions = []corev1.NodeCondition{{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}}
		}
	}
	for _, image := range n.Status.Images {
		kept := corev1.ContainerImage{SizeBytes: image.SizeBytes}
		for _, name := range image.Names {
			kept.Names = append(kept.Names, intern(name))
		}
		out.Status.Images = append(out.Status.Images, kept)
	}
	return out
}

func intern(s string) string { return unique.Make(s).Value() }
