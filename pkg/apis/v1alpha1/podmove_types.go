package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func init() { register(&PodMove{}, &PodMoveList{}) }

// PodMove is the durable record of one eviction with a destination. The spec is a wish, which
// anyone with access to the namespace may write. The scheduler acts on the status alone, which the
// evictor fills in from the live pod.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.spec.podName`
// +kubebuilder:printcolumn:name="From",type=string,JSONPath=`.status.subject.node`
// +kubebuilder:printcolumn:name="To",type=string,JSONPath=`.spec.targetNode`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Request",type=string,JSONPath=`.status.request.name`,priority=1
// +kubebuilder:printcolumn:name="Asked by",type=string,JSONPath=`.status.asked.by`,priority=1
// +kubebuilder:printcolumn:name="Order",type=string,JSONPath=`.status.order`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
type PodMove struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +kubebuilder:validation:XValidation:rule="self == oldSelf || !has(oldSelf.targetNode) && self.podName == oldSelf.podName && has(self.podUID) == has(oldSelf.podUID) && (!has(self.podUID) || self.podUID == oldSelf.podUID) && has(self.order) == has(oldSelf.order) && (!has(self.order) || self.order == oldSelf.order)",message="spec is immutable"
	Spec PodMoveSpec `json:"spec"`
	// +optional
	Status PodMoveStatus `json:"status,omitzero"`
}

// PodMoveList is a list of moves.
//
// +kubebuilder:object:root=true
type PodMoveList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []PodMove `json:"items"`
}

// PodMoveSpec names a pod in the move's namespace and the node that its replacement should run on.
type PodMoveSpec struct {
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	PodName string `json:"podName"`
	// podUID, if given, keeps the move from applying to a later pod of the same name.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=64
	// +optional
	PodUID types.UID `json:"podUID,omitempty"`
	// targetNode is filled in by the evictor if it is absent. Only a surge's move goes on if no node is found.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	TargetNode string `json:"targetNode,omitempty"`
	// order is EvictFirst, which is the default, or StartFirst to evict the pod only once its
	// replacement is available. A pod that may not run twice is evicted first in any case.
	// +optional
	Order Order `json:"order,omitempty"`
}

// PodMoveStatus is how far a move has come.
type PodMoveStatus struct {
	// +optional
	Phase MovePhase `json:"phase,omitempty"`
	// reason is set when the move has ended.
	// +optional
	Reason Reason `json:"reason,omitempty"`
	// +optional
	Message string `json:"message,omitempty"`
	// order is the one that the move keeps to.
	// +optional
	Order Order `json:"order,omitempty"`
	// subject is the pod as it was when the move was admitted.
	// +optional
	Subject Subject `json:"subject,omitzero"`
	// request is the run that made the move. It is absent for a move written by hand.
	// +optional
	Request RunReference `json:"request,omitzero"`
	// goal is that of the request, and why the figure that justified the move.
	// +optional
	Goal Goal `json:"goal,omitempty"`
	// +optional
	Why string `json:"why,omitempty"`
	// asked is set if somebody else has asked for the eviction, and a surge holds it back.
	// +optional
	Asked *AskedEviction `json:"asked,omitempty"`
	// operator is set if the pod's own operator has taken the eviction as a request, and is moving the pod.
	// +optional
	Operator string `json:"operator,omitempty"`
	// clearsWayFor is set if the pod moves only so that this other pod can.
	// +optional
	ClearsWayFor PodReference `json:"clearsWayFor,omitzero"`
	// hold is the exchange with the scheduler.
	// +optional
	Hold Hold `json:"hold,omitzero"`
	// preview is the replacement as the API server admitted it in a dry run. It is absent if the plan expected that pod.
	// +optional
	Preview *Preview `json:"preview,omitempty"`
	// unsteerable is why the replacement could not have had our gate. Plans take its workload as not steered
	// for as long as this move is kept.
	// +optional
	Unsteerable string `json:"unsteerable,omitempty"`
	// knownPods are the siblings that are no older than the move, yet not its replacement.
	// +listType=atomic
	// +optional
	KnownPods []types.UID `json:"knownPods,omitempty"`
	// replacement is the pod that took the evicted one's place, once it has a node.
	// +optional
	Replacement Replacement `json:"replacement,omitzero"`

	// deadline is when the current phase, and the hold with it, runs out.
	// +optional
	Deadline *metav1.Time `json:"deadline,omitempty"`
	// attempts counts the calls to the Eviction API, and retryAt is when the last is given up on.
	// +optional
	Attempts int32 `json:"attempts,omitempty"`
	// +optional
	RetryAt *metav1.Time `json:"retryAt,omitempty"`
	// startedAt is when the replacement was asked for, in a move that starts first.
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`
	// +optional
	EvictedAt *metav1.Time `json:"evictedAt,omitempty"`
	// readyAt is when the replacement became Ready, by its kubelet's clock.
	// +optional
	ReadyAt *metav1.Time `json:"readyAt,omitempty"`
	// +optional
	FinishedAt *metav1.MicroTime `json:"finishedAt,omitempty"`
	// failures counts the workload's failed moves in a row, up to and including this one.
	// +optional
	Failures int32 `json:"failures,omitempty"`
	// backoffUntil is when the workload's pods may move again after this move failed.
	// +optional
	BackoffUntil *metav1.Time `json:"backoffUntil,omitempty"`
}

// AskedEviction is somebody else's call to the Eviction API.
type AskedEviction struct {
	// by is the caller's user name.
	By string `json:"by"`
	// at is when it first asked, and until when it is held back at the latest.
	At    metav1.Time `json:"at"`
	Until metav1.Time `json:"until"`
	// gracePeriodSeconds is the caller's, if it gave one.
	// +optional
	GracePeriodSeconds *int64 `json:"gracePeriodSeconds,omitempty"`
}

// Subject is what a move must know of its pod after the pod is gone.
type Subject struct {
	UID types.UID `json:"uid"`
	// node is the source of the move.
	Node       string                `json:"node"`
	Controller metav1.OwnerReference `json:"controller"`
	// borrower is the Deployment that the pod is lent to while its replacement starts.
	// +optional
	Borrower *Borrower `json:"borrower,omitempty"`
	// steered is true if the pod's scheduler holds room for it.
	// +optional
	Steered bool `json:"steered,omitempty"`
	// steeredBy is what brings the replacement to the target.
	// +optional
	SteeredBy SteeredBy `json:"steeredBy,omitempty"`
	// unready is true if a drain moves a pod that was not Ready. The move ends once the replacement has a node.
	// +optional
	Unready bool `json:"unready,omitempty"`
	// sharedClaim names a one-node volume claim that other pods use too. They all move at once.
	// +optional
	SharedClaim string `json:"sharedClaim,omitempty"`
	// +optional
	SchedulerName string `json:"schedulerName,omitempty"`
	// +optional
	Priority int32 `json:"priority,omitempty"`
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`
	// requests is the room to hold.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// usage is the measured use that the pod takes along, if that is known.
	// +optional
	Usage corev1.ResourceList `json:"usage,omitempty"`
}

// Borrower identifies a Deployment.
type Borrower struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// SteeredBy is what brings a replacement to its target.
type SteeredBy string

const (
	// SteeredByScheduler is for a pod whose profile enables PlannedMove.
	SteeredByScheduler SteeredBy = "Scheduler"
	// SteeredByGate is for a pod that a scheduling gate holds back until it is nominated to the target.
	SteeredByGate SteeredBy = "Gate"
	// SteeredByNothing is for a pod whose target is a forecast of the default scheduler's choice.
	SteeredByNothing SteeredBy = "Nothing"
)

// PodReference identifies one pod.
type PodReference struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// RunReference identifies one run of one request.
type RunReference struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	Run  int32     `json:"run"`
}

// Hold is a question by the evictor and the scheduler's answer. The answer repeats the time of the
// question, so its age is known by the evictor's clock alone.
type Hold struct {
	// +optional
	AskedAt *metav1.MicroTime `json:"askedAt,omitempty"`
	// answers is the askedAt that the scheduler last answered.
	// +optional
	Answers *metav1.MicroTime `json:"answers,omitempty"`
	// refusal is why the room is not held. It is empty if it is.
	// +optional
	Refusal string `json:"refusal,omitempty"`
	// handoverAt is when the move last began to pass the room from its placeholder to its replacement.
	// Each target has one handover at a time.
	// +optional
	HandoverAt *metav1.MicroTime `json:"handoverAt,omitempty"`
}

// Preview has the parts of a replacement that decide where it fits.
type Preview struct {
	// at is the time of the dry run. Plans use a workload's latest preview.
	At metav1.MicroTime `json:"at"`
	// controllerGeneration is that of the pod's controller then. An edit of the controller outdates the preview.
	// +optional
	ControllerGeneration int64 `json:"controllerGeneration,omitempty"`
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`
}

// Replacement is the pod that a move brought about.
type Replacement struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
	Node string    `json:"node"`
}
