package v1alpha1

const (
	// OptInLabel, set to "true" on a pod, puts it in scope and allows evicting a single replica under
	// EvictFirst. Any value that is not true opts the pod out, as an annotation too, and also on its
	// workload or its namespace.
	OptInLabel = "kore.boring.io/rebalance"
	// WindowsAnnotation on a workload or a namespace has the times at which its pods may move. ParseWindows reads it.
	WindowsAnnotation = "kore.boring.io/windows"
	// FrozenUntilAnnotation on a workload or a namespace keeps its pods in place until a time, given in RFC 3339.
	FrozenUntilAnnotation = "kore.boring.io/frozen-until"
	// EvictableAnnotation on a pod is consent when true and an opt-out with any other value.
	EvictableAnnotation = "node-balancer/evictable"
	// RequestUIDLabel is on each PodMove that a request made.
	RequestUIDLabel = "kore.boring.io/request-uid"
	// PlaceholderLabel is on the pods that hold room against the default scheduler. They never run.
	PlaceholderLabel = "kore.boring.io/placeholder"
	// SteeringGate is the scheduling gate that keeps a replacement waiting until it is nominated to its target.
	SteeringGate = "kore.boring.io/steering"
	// LentByAnnotation is on a pod that is lent to its Deployment. It has the ReplicaSet's name/uid.
	LentByAnnotation = "kore.boring.io/lent-by"
	// TrialAnnotation is on the pods of doctor --try. A surge takes their node for closed, so that none need be cordoned.
	TrialAnnotation = "kore.boring.io/surge-trial"
	// MoveFinalizer keeps a move until what it has done to pods is undone.
	MoveFinalizer = "kore.boring.io/pods"
	// DeclaredAnnotation is on the requests that come from the evictor's file. It has the spec as declared.
	DeclaredAnnotation = "kore.boring.io/declared"
	// WithdrawnAnnotation is what an uninstall sets on each request before it deletes it. No evictor that has
	// seen it puts that request back. One that starts later does, as after a new install.
	WithdrawnAnnotation = "kore.boring.io/withdrawn"
	// AlreadyRanAnnotation is on a declared request that was put back suspended because it had had its one run.
	AlreadyRanAnnotation = "kore.boring.io/already-ran"
	// PauseName is that of the request which, if it has PauseAnnotation, stops every new eviction.
	PauseName = "all-paused"
	// PauseAnnotation has the reason for the pause, and may be empty.
	PauseAnnotation = "kore.boring.io/pause"
	// AutoCreatedLabel is on the requests that node triggers made, which are pruned when done.
	AutoCreatedLabel = "kore.boring.io/auto-created"

	// DrainStatusTaint (NoSchedule) is on a node from the start of its drain until it is released.
	DrainStatusTaint = "status-taint.cluster-autoscaler.kubernetes.io/rebalancer-draining"
	// DiscourageStatusTaint (PreferNoSchedule) is on the nodes that wait for their turn to be drained.
	DiscourageStatusTaint = "status-taint.cluster-autoscaler.kubernetes.io/rebalancer-drain-next"
	// DrainTaint is the legacy key of DrainStatusTaint. It is recognised and never written: cluster-autoscaler
	// copies it into its template for the node's group, and then finds that no new node would help.
	DrainTaint = "kore.boring.io/draining"
	// DiscourageTaint is the legacy key of DiscourageStatusTaint.
	DiscourageTaint = "kore.boring.io/drain-next"
	// DrainAnnotation holds a node's DrainMark as JSON.
	DrainAnnotation = "kore.boring.io/drain"
	// DrainFinalizer keeps a request until its taints are removed.
	DrainFinalizer = "kore.boring.io/taints"
)

// TaintKeys returns the taint keys that a key in a spec selects. Our own taints have two each.
func TaintKeys(key Key) []string {
	switch key {
	case DrainTaint, DrainStatusTaint:
		return []string{DrainTaint, DrainStatusTaint}
	case DiscourageTaint, DiscourageStatusTaint:
		return []string{DiscourageTaint, DiscourageStatusTaint}
	}
	return []string{string(key)}
}
