package v1alpha1

// MaxPlanMoves is the most moves that a request may list. It keeps the object well within etcd's limit.
const MaxPlanMoves = 5000

// ReviewedPlan is the only moves that a request may make. Each is checked again under the request's goal
// and protections, and is skipped if it no longer holds.
type ReviewedPlan struct {
	// moves are in the order in which they were planned.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=5000
	// +listType=atomic
	Moves []PlannedMove `json:"moves"`
	// noGoal has a request without a goal field make the moves for their own sake, and not only if they
	// even out the pod counts.
	// +optional
	NoGoal bool `json:"noGoal,omitempty"`
}
