package cluster

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
)

// MovesOf returns the admitted moves, open or ended, of the controller with this UID.
func (s *Snapshot) MovesOf(controller types.UID) []*v1alpha1.PodMove { return s.moves[controller] }

// OpenMoveOf returns the open move of a pod, or nil.
func (s *Snapshot) OpenMoveOf(pod *Pod) *v1alpha1.PodMove {
	for _, move := range s.OpenMoves {
		if move.Status.Subject.UID == pod.UID {
			return move
		}
	}
	return nil
}

// WithMoves returns the snapshot as it would be once these moves are saved.
func (s *Snapshot) WithMoves(unsaved ...*v1alpha1.PodMove) *Snapshot {
	if len(unsaved) == 0 {
		return s
	}
	outdated := func(move *v1alpha1.PodMove) bool {
		return slices.ContainsFunc(unsaved, func(newer *v1alpha1.PodMove) bool { return keyOf(newer) == keyOf(move) })
	}
	next := *s
	next.Moves = sorted(append(slices.DeleteFunc(slices.Clone(s.Moves), outdated), unsaved...))
	next.OpenMoves = slices.DeleteFunc(slices.Clone(next.Moves), func(m *v1alpha1.PodMove) bool { return !m.Open() })
	next.moves = indexMoves(next.Moves)
	return &next
}

// SubjectOf returns the pod that an admitted move is about, or nil if it is gone.
func (s *Snapshot) SubjectOf(move *v1alpha1.PodMove) *Pod {
	subject := &move.Status.Subject
	pod := find(s.Workload(subject.Controller.UID).Pods, move.Namespace, move.Spec.PodName)
	if pod == nil && subject.Borrower != nil {
		pod = find(s.Workload(subject.Borrower.UID).Pods, move.Namespace, move.Spec.PodName)
	}
	if pod != nil && pod.UID == subject.UID {
		return pod
	}
	return nil
}

// ReplacementOf returns the pod that replaces a move's subject, or nil if there is none now. Of
// several new siblings it takes one on the target, or else one that has a node.
func (s *Snapshot) ReplacementOf(move *v1alpha1.PodMove) *Pod {
	if move.Status.Phase == v1alpha1.MoveQueued || move.Status.Phase == v1alpha1.MoveAdmitted {
		return nil
	}
	controller := move.Status.Subject.Controller.UID
	var best *Pod
	for _, pod := range s.Workload(controller).Pods {
		if pod.DeletionTimestamp != nil || !move.CanBeReplacedBy(pod.Pod) {
			continue
		}
		if pod.UID == move.Status.Replacement.UID {
			return pod
		}
		claimed := slices.ContainsFunc(s.moves[controller], func(m *v1alpha1.PodMove) bool { return m.Status.Replacement.UID == pod.UID })
		if !claimed && (best == nil || best.Spec.NodeName == "" || pod.Spec.NodeName == move.Spec.TargetNode) {
			best = pod
		}
	}
	return best
}

// StandIn returns a pod that takes the room which a move needs, for when its subject is not at hand.
func StandIn(move *v1alpha1.PodMove) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: move.Namespace, Name: move.Spec.PodName, UID: move.UID},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: move.Status.Subject.Requests}}}},
	}
}
