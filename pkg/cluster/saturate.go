package cluster

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// The scheduler adds quantities up in 64 bits, where two requests of 7Ei make a node look empty. So
// amounts stop at these limits, far above any machine. A request at its limit fits on no node.
const maxRequest, maxAllocatable = 1 << 48, 1 << 47

// saturated returns the list, or a copy with no amount over the limit. CPU counts in millicores.
func saturated(list corev1.ResourceList, limit int64) corev1.ResourceList {
	var copied corev1.ResourceList
	for name, amount := range list {
		most := limit
		if name == corev1.ResourceCPU {
			most /= 1000
		}
		if amount.AsApproximateFloat64() > float64(most) {
			if copied == nil {
				copied = maps.Clone(list)
			}
			copied[name] = *resource.NewQuantity(most, resource.BinarySI)
		}
	}
	if copied != nil {
		return copied
	}
	return list
}

func saturatedNeeds(r corev1.ResourceRequirements) corev1.ResourceRequirements {
	r.Requests, r.Limits = saturated(r.Requests, maxRequest), saturated(r.Limits, maxRequest)
	return r
}

func saturatedIfSet(r *corev1.ResourceRequirements) *corev1.ResourceRequirements {
	if r == nil {
		return nil
	}
	return new(saturatedNeeds(*r))
}
