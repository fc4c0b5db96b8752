package move

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/room"
	"github.com/kube-rebalancer/rebalancer/pkg/controller"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/lending"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// sweepPoll is how often the Sweeper looks at a pod that a move still needs as it is.
const sweepPoll = time.Second

// Sweeper undoes what no open move needs: the gate of a sibling that is no replacement, and all that
// is left of a move that was removed by force. It starts from the pods, so it needs no record.
type Sweeper struct {
	controller.Env
	Placeholders steering.Template
}

func (s *Sweeper) marked(pod *corev1.Pod) bool {
	placeholder := s.Placeholders.MoveOf(pod) != "" && room.For(pod) == ""
	return steering.Gated(pod) || lending.Lent(pod) || placeholder
}

// Watch wakes the pods that have our gate or are lent, and our placeholders.
func (s *Sweeper) Watch(wake func(types.NamespacedName)) {
	s.Store.OnChange(func(_, current runtime.Object) {
		if pod, ok := current.(*cluster.Pod); ok && s.marked(pod.Pod) {
			wake(client.ObjectKeyFromObject(pod))
		}
	})
	for obj := range s.Store.Snapshot().Objects() {
		if pod, ok := obj.(*corev1.Pod); ok && s.marked(pod) {
			wake(client.ObjectKeyFromObject(pod))
		}
	}
}

// Reconcile lifts a pod's gate, gives a pod back or deletes a placeholder, unless a move needs it.
func (s *Sweeper) Reconcile(ctx context.Context, key types.NamespacedName) (time.Duration, error) {
	pod := &corev1.Pod{}
	if err := s.Client.Get(ctx, key, pod); err != nil || !s.marked(pod) {
		return 0, client.IgnoreNotFound(err)
	}
	snapshot := s.Store.Snapshot()
	switch {
	case lending.Lent(pod) && !answeredFor(snapshot, pod):
		return 0, s.Wrote(lending.GiveBack(ctx, s.Client, pod, lending.Lender(pod)))
	case lending.Lent(pod), needed(snapshot, pod, s.Clock.Now()):
		return sweepPoll, nil
	}
	// A placeholder that has lost its move would hold the room against that move's replacement, so it goes before any gate.
	for _, placeholder := range snapshot.Placeholders {
		if !s.marked(placeholder.Pod) || needed(snapshot, placeholder.Pod, s.Clock.Now()) {
			continue
		}
		if err := s.Drop(ctx, placeholder.Pod); err != nil && (!refused(err) || placeholder.UID == pod.UID) {
			return 0, err
		}
	}
	return 0, letGo(ctx, s.Env, pod, pod.Status.NominatedNodeName)
}

// answeredFor reports whether a move will evict a lent pod or give it back.
func answeredFor(snapshot *cluster.Snapshot, pod *corev1.Pod) bool {
	return slices.ContainsFunc(snapshot.Moves, func(move *v1alpha1.PodMove) bool {
		return move.Status.Subject.UID == pod.UID && move.StartsFirst() &&
			(move.Open() || slices.Contains(move.Finalizers, v1alpha1.MoveFinalizer))
	})
}

// needs reports whether a pod is a move's placeholder, or may be the replacement that it is to guide.
func needs(snapshot *cluster.Snapshot, move *v1alpha1.PodMove, pod *corev1.Pod, now time.Time) bool {
	if deadline := move.Status.Deadline; !move.AwaitsReplacement() || deadline == nil || !now.Before(deadline.Time) {
		return false
	}
	if !steering.Gated(pod) {
		return pod.Labels[v1alpha1.PlaceholderLabel] == string(move.UID)
	}
	chosen := nominee(snapshot, move)
	return methodOf(move).gates && move.CanBeReplacedBy(pod) && (chosen == nil || chosen.UID == pod.UID)
}

// needed reports whether a pod must stay as it is: for an open move, or because a ReplicaSet that is
// getting its pod back is about to remove it.
func needed(snapshot *cluster.Snapshot, pod *corev1.Pod, now time.Time) bool {
	return slices.ContainsFunc(snapshot.Moves, func(move *v1alpha1.PodMove) bool {
		return needs(snapshot, move, pod, now) || undoing(move, now) && move.CanBeReplacedBy(pod)
	})
}
