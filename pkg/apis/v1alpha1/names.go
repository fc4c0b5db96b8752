package v1alpha1

const (
	// OptInLabel, set to "true" on a pod, puts it in scope and allows moving a single replica.
	OptInLabel = "kore.boring.io/rebalance"
	// EvictableAnnotation on a pod is consent when true and an opt-out with any other value.
	EvictableAnnotation = "node-balancer/evictable"
	// RequestUIDLabel is on each PodMove that a request made.
	RequestUIDLabel = "kore.boring.io/request-uid"
	// PlaceholderLabel is on the pods that hold room against the default scheduler. They never run.
	PlaceholderLabel = "kore.boring.io/placeholder"
	// AutoCreatedLabel is on the requests that node triggers made, which are pruned when done.
	AutoCreatedLabel = "kore.boring.io/auto-created"

	// DrainTaint (NoSchedule) is on a node from the start of its drain until it is released.
	DrainTaint = "kore.boring.io/draining"
	// DiscourageTaint (PreferNoSchedule) is on the nodes that wait for their turn to be drained.
	DiscourageTaint = "kore.boring.io/drain-next"
	// DrainAnnotation holds a node's DrainMark as JSON.
	DrainAnnotation = "kore.boring.io/drain"
	// DrainFinalizer keeps a request until its taints are removed.
	DrainFinalizer = "kore.boring.io/taints"
)
