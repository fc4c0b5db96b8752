package cluster

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	fwk "k8s.io/kube-scheduler/framework"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Pod is a pod that has not finished, with what is costly to derive from it.
type Pod struct {
	*corev1.Pod
	// Info is the same pod as scheduler plugins see it.
	Info *framework.PodInfo
	// Requests is the room that it takes.
	Requests fwk.Resource
	// Placement is equal for pods with the same node selector, required node affinity and
	// tolerations, which can therefore use the same nodes.
	Placement unique.Handle[string]
	// LabelSet is the pod's labels. Most siblings have the same pointer, so that one look serves for all.
	LabelSet *labels.Set

	owner      *metav1.OwnerReference
	partOfNode bool
}

// NewPod derives a Pod from an API object, which must not change afterwards.
func NewPod(pod *corev1.Pod) *Pod {
	// An affinity term that does not parse is left out, as the scheduler's cache leaves it out.
	// The pod itself cannot move then: the filters reject it.
	info, _ := framework.NewPodInfo(pod)
	// This first call fills the PodInfo's cache, so that later calls only read.
	requests := info.CalculateResource().Resource
	return &Pod{
		Pod: pod, Info: info, Requests: requests, Placement: placementOf(&pod.Spec),
		LabelSet: new(labels.Set(pod.Labels)), owner: claimedOwner(pod), partOfNode: partOfNode(pod),
	}
}

func placementOf(spec *corev1.PodSpec) unique.Handle[string] {
	rules := corev1.PodSpec{NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations}
	if required := RequiredNodeAffinity(spec); required != nil {
		rules.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
	text, _ := json.Marshal(&rules) // Strings and numbers always encode.
	return unique.Make(string(text))
}

// RequiredNodeAffinity returns a pod's required node affinity, or nil.
func RequiredNodeAffinity(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// like derives a Pod, sharing with a sibling all that the two have in common. Most pods differ
// from their siblings in little more than name and node, so this saves most of the time and memory.
func like(sibling *Pod, pod *corev1.Pod) *Pod {
	if sibling == nil || sibling.Namespace != pod.Namespace {
		return NewPod(pod)
	}
	labelSet := sibling.LabelSet
	if maps.Equal(pod.Labels, sibling.Labels) {
		pod.Labels = sibling.Labels
	} else {
		labelSet = new(labels.Set(pod.Labels))
	}
	share(&pod.OwnerReferences, &sibling.OwnerReferences)
	share(&pod.Spec.Volumes, &sibling.Spec.Volumes)
	a, b := &pod.Spec, &sibling.Spec
	same := share(&a.Containers, &b.Containers) && share(&a.InitContainers, &b.InitContainers) &&
		share(&a.Overhead, &b.Overhead) && share(&a.Resources, &b.Resources) &&
		share(&a.Affinity, &b.Affinity) && share(&a.NodeSelector, &b.NodeSelector) &&
		share(&a.Tolerations, &b.Tolerations) && share(&a.TopologySpreadConstraints, &b.TopologySpreadConstraints) &&
		share(&pod.Status.ContainerStatuses, &sibling.Status.ContainerStatuses) &&
		share(&pod.Status.InitContainerStatuses, &sibling.Status.InitContainerStatuses)
	if !same || !plainlySized(pod) || !plainlySized(sibling.Pod) {
		return NewPod(pod)
	}
	info := *sibling.Info
	info.Pod = pod
	return &Pod{
		Pod: pod, Info: &info, Requests: sibling.Requests, Placement: sibling.Placement,
		LabelSet: labelSet, owner: claimedOwner(pod), partOfNode: partOfNode(pod),
	}
}

func share[T any](field, siblings *T) bool {
	if !reflect.DeepEqual(field, siblings) {
		return false
	}
	*field = *siblings
	return true
}

// plainlySized reports whether the fields that like compares are all that a pod's size depends on.
func plainlySized(pod *corev1.Pod) bool {
	_, resizing := podutil.GetPodCondition(&pod.Status, corev1.PodResizePending)
	return resizing == nil && pod.Spec.Resources == nil && pod.Status.NodeAllocatableResourceClaimStatuses == nil
}

// Owner returns the pod's controller, or nil. In a Snapshot, an owner in another namespace is none.
func (p *Pod) Owner() *metav1.OwnerReference { return p.owner }

// ControllerUID returns the UID of the pod's controller, or "".
func (p *Pod) ControllerUID() types.UID {
	if owner := p.Owner(); owner != nil {
		return owner.UID
	}
	return ""
}

// Ready reports whether the pod serves and is not terminating.
func (p *Pod) Ready() bool { return p.DeletionTimestamp == nil && podutil.IsPodReady(p.Pod) }

// Restarts sums those of the pod's containers, with or without its init containers.
func (p *Pod) Restarts(withInit bool) (sum int64) {
	for i := range p.Status.ContainerStatuses {
		sum += int64(p.Status.ContainerStatuses[i].RestartCount)
	}
	for i := 0; withInit && i < len(p.Status.InitContainerStatuses); i++ {
		sum += int64(p.Status.InitContainerStatuses[i].RestartCount)
	}
	return sum
}

// PartOfNode reports whether the pod comes and goes with its node: a DaemonSet or mirror pod.
func (p *Pod) PartOfNode() bool { return p.partOfNode }

func partOfNode(p *corev1.Pod) bool {
	if owner := metav1.GetControllerOfNoCopy(p); owner != nil && owner.Kind == "DaemonSet" {
		return true
	}
	_, mirror := p.Annotations[corev1.MirrorPodAnnotationKey]
	return mirror
}

// Priority returns the pod's priority, which is 0 if it has none.
func (p *Pod) Priority() int32 { return corev1helpers.PodPriority(p.Pod) }

// HasClaim reports whether the pod names a PersistentVolumeClaim.
func (p *Pod) HasClaim() bool {
	return slices.ContainsFunc(p.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil })
}

// Class is equal for most siblings, and only for pods with the same size, labels and placement rules.
type Class struct {
	requests fwk.Resource
	labels   *labels.Set
}

// Class returns the pod's class.
func (p *Pod) Class() Class { return Class{p.Requests, p.LabelSet} }

// IsHard reports whether a spread constraint is a filter, and not only a preference.
func IsHard(c corev1.TopologySpreadConstraint) bool {
	return c.WhenUnsatisfiable != corev1.ScheduleAnyway
}
