package v1alpha1

import (
	"cmp"
)

// NodeTarget is how many in-scope pods each node of a kind should run.
type NodeTarget struct {
	// nodeSelector picks the nodes. Empty matches every node.
	// +optional
	NodeSelector Labels `json:"nodeSelector,omitempty"`
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	TargetPodsPerNode int32 `json:"targetPodsPerNode"`
}

// LoadGoal brings every node to or under a line.
//
// +kubebuilder:validation:XValidation:rule="!has(self.low) || !has(self.high) || self.low.all(k, !(k in self.high) || (type(self.low[k]) == int ? self.low[k] : int(self.low[k].split('%')[0])) <= (type(self.high[k]) == int ? self.high[k] : int(self.high[k].split('%')[0])))",message="low must not be above high",fieldPath=".low"
type LoadGoal struct {
	// source is Requests, or Usage to go by the CPU and memory that metrics.k8s.io reports.
	// +kubebuilder:default=Requests
	// +optional
	Source LoadSource `json:"source,omitempty"`
	// sustainedSeconds is how long measured use must stay above the line for a node to be overloaded.
	// It is 300 if absent, and has no effect on Requests.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=3600
	// +optional
	SustainedSeconds *int32 `json:"sustainedSeconds,omitempty"`
	// high is the line: a node above it on any listed resource is overloaded. Without it, the line
	// for CPU, memory and pods is the mean plus tolerance, and at least floor.
	// +optional
	High Thresholds `json:"high,omitempty"`
	// low lets a node take a pod only while it is under this on every listed resource.
	// +optional
	Low Thresholds `json:"low,omitempty"`
	// tolerance is how many points above the mean the line lies when high is absent.
	// +kubebuilder:default=10
	// +optional
	Tolerance *Percent `json:"tolerance,omitempty"`
	// floor is the lowest that the line can be when high is absent.
	// +kubebuilder:default=50
	// +optional
	Floor *Percent `json:"floor,omitempty"`
	// maxHelperMoves is how many pods may move only to clear the way for one other pod.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	// +optional
	MaxHelperMoves int32 `json:"maxHelperMoves,omitempty"`
}

// LoadSource says what load is measured by.
//
// +kubebuilder:validation:Enum=Requests;Usage
type LoadSource string

// The sources of load.
const (
	SourceRequests LoadSource = "Requests"
	SourceUsage    LoadSource = "Usage"
)

// PriceAnnotation on a node is its price per hour.
const PriceAnnotation = "kore.boring.io/hourly-price"

// DrainGoal empties nodes, each whole or not at all.
//
// +kubebuilder:validation:XValidation:rule="has(self.from) || has(self.below) || has(self.evacuate)",message="choose the nodes to empty with from, below or evacuate"
// +kubebuilder:validation:XValidation:rule="!has(self.below) || !has(self.evacuate)",message="below and evacuate cannot be combined",fieldPath=".below"
type DrainGoal struct {
	// from selects the nodes to empty.
	// +optional
	From *Selector `json:"from,omitempty"`
	// to selects the nodes that take their pods. Absent means any node that is not being emptied.
	// +optional
	To *Selector `json:"to,omitempty"`
	// below packs: it empties only nodes that are under this on every listed resource.
	// +optional
	Below Thresholds `json:"below,omitempty"`
	// evacuate empties nodes that are about to be taken away: at once, as far as it can, and
	// whatever the buffer.
	// +optional
	Evacuate *Evacuation `json:"evacuate,omitempty"`

	// minimumBufferPercentage is the share of CPU, and of memory, that must stay free.
	// +kubebuilder:default=20
	// +optional
	MinimumBufferPercentage *Percent `json:"minimumBufferPercentage,omitempty"`
	// survive lists node label keys. A node is not emptied if the loss of any one of their domains, such as
	// a zone, would then leave a workload shorter of pods than that loss would today. An evacuation ignores it.
	// +kubebuilder:validation:MaxItems=8
	// +listType=set
	// +optional
	Survive []Key `json:"survive,omitempty"`
	// minNodeAgeSeconds is how long after it joined a node may be drained.
	// +kubebuilder:default=600
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MinNodeAgeSeconds *int32 `json:"minNodeAgeSeconds,omitempty"`
	// minTargetReadySeconds is how long a node must have been Ready to take pods.
	// +kubebuilder:default=120
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MinTargetReadySeconds *int32 `json:"minTargetReadySeconds,omitempty"`
	// maxConcurrent is the most nodes that this request drains at once.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxConcurrent *int32 `json:"maxConcurrent,omitempty"`
	// keepNodes is how many of the nodes that from selects stay in service.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	KeepNodes int32 `json:"keepNodes,omitempty"`
	// discourageOthers puts a PreferNoSchedule taint on the other from nodes during a drain, so
	// that the default scheduler sends the evicted pods past them. It has no effect with below.
	// +optional
	DiscourageOthers bool `json:"discourageOthers,omitempty"`
	// maxHelperMoves is how many pods may move only to clear the way for one node's pods.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10
	// +optional
	MaxHelperMoves int32 `json:"maxHelperMoves,omitempty"`

	// settleSeconds is the wait between tainting a node and listing its pods again.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	SettleSeconds *int32 `json:"settleSeconds,omitempty"`
	// timeoutSeconds is how long one node's drain may take before it is rolled back.
	// +kubebuilder:default=1800
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`
	// releaseAfterSeconds is how long an emptied node waits for an autoscaler to remove it.
	// +kubebuilder:default=1200
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	ReleaseAfterSeconds *int32 `json:"releaseAfterSeconds,omitempty"`
	// retryAfterSeconds is how long a node that went back into service is not drained again.
	// +kubebuilder:default=1800
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	RetryAfterSeconds *int32 `json:"retryAfterSeconds,omitempty"`
}

// Evacuation selects nodes by the taint that announces their end.
type Evacuation struct {
	// taints are the keys to react to. Empty means those of the known termination handlers.
	// +kubebuilder:validation:MaxItems=32
	// +listType=set
	// +optional
	Taints []Key `json:"taints,omitempty"`
}

// Goal names what a request is for.
type Goal string

// The goals.
const (
	GoalLoad      Goal = "Load"
	GoalPodCounts Goal = "PodCounts"
	GoalDrain     Goal = "Drain"
	GoalRepair    Goal = "Repair"
	GoalShare     Goal = "Share"
	GoalRecycle   Goal = "Recycle"
	GoalMakeRoom  Goal = "MakeRoom"
	GoalSurge     Goal = "Surge"
	// GoalNone is that of a request which lists its moves, and asks nothing more of them.
	GoalNone Goal = "None"
)

// Goal returns the goal that the spec chooses.
func (s *RebalanceRequestSpec) Goal() Goal {
	switch {
	case s.Load != nil:
		return GoalLoad
	case s.Drain != nil:
		return GoalDrain
	case s.Repair != nil:
		return GoalRepair
	case s.Share != nil:
		return GoalShare
	case s.Recycle != nil:
		return GoalRecycle
	case s.MakeRoom != nil:
		return GoalMakeRoom
	case s.Surge != nil:
		return GoalSurge
	case s.Plan != nil && s.Plan.NoGoal && len(s.NodeTargets) == 0:
		return GoalNone
	}
	return GoalPodCounts
}

// SetGoal replaces the spec's goal by another, with no settings.
func (s *RebalanceRequestSpec) SetGoal(goal Goal) {
	s.NodeTargets = nil
	s.Load = newIf[LoadGoal](goal == GoalLoad)
	s.Drain = newIf[DrainGoal](goal == GoalDrain)
	s.Repair = newIf[RepairGoal](goal == GoalRepair)
	s.Share = newIf[ShareGoal](goal == GoalShare)
	s.Recycle = newIf[RecycleGoal](goal == GoalRecycle)
	s.MakeRoom = newIf[MakeRoomGoal](goal == GoalMakeRoom)
	s.Surge = newIf[SurgeGoal](goal == GoalSurge)
}

func newIf[T any](wanted bool) *T {
	if wanted {
		return new(T)
	}
	return nil
}

func (s *RebalanceRequestSpec) defaultGoal() {
	if l := s.Load; l != nil {
		fill(&l.Tolerance, 10)
		fill(&l.Floor, 50)
		l.Source = cmp.Or(l.Source, SourceRequests)
	}
	if m := s.MakeRoom; m != nil {
		fill(&m.PendingSeconds, 60)
		fill(&m.MaxMovesPerPod, 5)
	}
	if s.Surge != nil {
		fill(&s.Surge.MaxDelaySeconds, 300)
	}
	if r := s.Repair; r != nil && r.Rules == nil {
		r.Rules = []RepairRule{RuleTopologySpread, RuleNodeAffinity, RuleNodeTaints, RulePodAffinity}
	}
	if d := s.Drain; d != nil {
		fill(&d.MinimumBufferPercentage, 20)
		fill(&d.MinNodeAgeSeconds, 600)
		fill(&d.MinTargetReadySeconds, 120)
		fill(&d.MaxConcurrent, 1)
		fill(&d.SettleSeconds, 10)
		fill(&d.TimeoutSeconds, 1800)
		fill(&d.ReleaseAfterSeconds, 1200)
		fill(&d.RetryAfterSeconds, 1800)
	}
}

// Evacuates reports whether the spec empties nodes that are going away in any case.
func (s *RebalanceRequestSpec) Evacuates() bool {
	return s.Drain != nil && s.Drain.Evacuate != nil
}

// ByUsage reports whether the spec goes by measured use.
func (s *RebalanceRequestSpec) ByUsage() bool { return s.Load != nil && s.Load.Source == SourceUsage }

// HelperMoves returns the goal's field maxHelperMoves, or nil if it has none.
func (s *RebalanceRequestSpec) HelperMoves() *int32 {
	switch {
	case s.Load != nil:
		return &s.Load.MaxHelperMoves
	case s.Drain != nil:
		return &s.Drain.MaxHelperMoves
	case s.Repair != nil:
		return &s.Repair.MaxHelperMoves
	case s.Share != nil:
		return &s.Share.MaxHelperMoves
	}
	return nil
}
