// Package load is the one definition of room and of load. Room is what pods request, counted by
// kube-scheduler's own code, and decides where a pod fits. Load is how busy a node is, over what it can
// allocate: by those requests, or by measured use. The scorer, the planner and the CLI all use it.
package load

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Requests returns the room that a pod takes, with init containers, sidecars, overhead, pod-level
// requests and resizes counted as the scheduler counts them.
func Requests(pod *corev1.Pod) fwk.Resource {
	return (&framework.PodInfo{Pod: pod}).CalculateResource().Resource
}

// List returns requests as API quantities, leaving out those that are zero.
func List(requests fwk.Resource) corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:              *resource.NewMilliQuantity(requests.GetMilliCPU(), resource.DecimalSI),
		corev1.ResourceMemory:           *resource.NewQuantity(requests.GetMemory(), resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(requests.GetEphemeralStorage(), resource.BinarySI),
	}
	for name, value := range requests.GetScalarResources() {
		list[name] = *resource.NewQuantity(value, resource.DecimalSI)
	}
	maps.DeleteFunc(list, func(_ corev1.ResourceName, q resource.Quantity) bool { return q.IsZero() })
	return list
}

// Finished reports whether a pod has ended and so takes no room.
func Finished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// Asked returns how much of a resource one pod with these requests takes. Here and below, CPU is
// in millicores and everything else in its own unit.
func Asked(requests fwk.Resource, name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return 1
	}
	return min(amount(requests, name), overflowing)
}

// overflowing stands in for a sum that 64 bits cannot hold, or could not once a pod is added.
const overflowing = 1 << 61

// Used returns how much of a resource a node's pods take.
func Used(node fwk.NodeInfo, name corev1.ResourceName) int64 {
	if name == corev1.ResourcePods {
		return int64(len(node.GetPods()))
	}
	if used := amount(node.GetRequested(), name); used >= 0 {
		return min(used, overflowing)
	}
	return overflowing
}

// Allocatable returns how much of a resource a node offers.
func Allocatable(node fwk.NodeInfo, name corev1.ResourceName) int64 {
	return amount(node.GetAllocatable(), name)
}

// Of returns a node's load on a resource, where 1 is full.
func Of(node fwk.NodeInfo, name corev1.ResourceName) float64 {
	return Share(Used(node, name), Allocatable(node, name))
}

// Share returns used over allocatable. A node that lacks a resource has no load on it.
func Share(used, allocatable int64) float64 {
	if allocatable <= 0 {
		return 0
	}
	return float64(used) / float64(allocatable)
}

func amount(r fwk.Resource, name corev1.ResourceName) int64 {
	switch name {
	case corev1.ResourceCPU:
		return r.GetMilliCPU()
	case corev1.ResourceMemory:
		return r.GetMemory()
	case corev1.ResourcePods:
		return int64(r.GetAllowedPodNumber())
	case corev1.ResourceEphemeralStorage:
		return r.GetEphemeralStorage()
	}
	return r.GetScalarResources()[name]
}

// Overall folds the loads on several resources into one. The zero value is ready to use.
type Overall struct {
	peak, sum float64
	count     int
}

// peakShare lets the fullest resource dominate. The mean makes up the rest, so that a pod which
// leaves the peak as it is, such as one without requests, still prefers the emptier node.
const peakShare = 0.9

// Add takes in the load on one resource.
func (o *Overall) Add(share float64) {
	if share > o.peak {
		o.peak = share
	}
	o.sum += share
	o.count++
}

// Value returns the overall load, where 1 is full on every resource.
func (o *Overall) Value() float64 {
	if o.count == 0 {
		return 0
	}
	return peakShare*o.peak + (1-peakShare)*o.sum/float64(o.count)
}
