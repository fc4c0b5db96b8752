package load

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Use is CPU and memory as measured. It takes no room.
type Use struct{ MilliCPU, Memory int64 }

// UseOf returns the use in a list of quantities. It returns false if either amount is missing or negative.
func UseOf(list corev1.ResourceList) (Use, bool) {
	const most = 1 << 48 // far above any machine, and safe to add up
	cpu, hasCPU := list[corev1.ResourceCPU]
	memory, hasMemory := list[corev1.ResourceMemory]
	use := Use{most, most}
	if cpu.AsApproximateFloat64() < most/1000 {
		use.MilliCPU = cpu.MilliValue()
	}
	if memory.AsApproximateFloat64() < most {
		use.Memory = memory.Value()
	}
	return use, hasCPU && hasMemory && cpu.Sign() >= 0 && memory.Sign() >= 0
}

// Of returns the use of a resource, and whether that resource is measured at all.
func (u Use) Of(name corev1.ResourceName) (int64, bool) {
	switch name {
	case corev1.ResourceCPU:
		return u.MilliCPU, true
	case corev1.ResourceMemory:
		return u.Memory, true
	}
	return 0, false
}

// NodeUse is what a node uses with the pods that it has now. Readings lag behind moves, so for a while
// after one it is known only as a range.
type NodeUse struct {
	// Least decides how much the node gives, and Most how much it takes.
	Least, Most Use
	// Sustained is the level that it has not been under for the time asked. It is zero if the readings
	// do not go back that far.
	Sustained Use
}

// Readings is the measured use of a cluster. A node or a pod that is absent has no fresh reading,
// which is not the same as being idle.
type Readings struct {
	Nodes map[string]NodeUse
	// Pods also has what each open move's pod takes along, under the UID of the move.
	Pods map[types.UID]Use
	// Fault says why readings are missing, if that is known.
	Fault string
}
