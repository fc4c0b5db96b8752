package move

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	fwk "k8s.io/kube-scheduler/framework"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/steering"
)

// nominate hands the held room to the replacement, and lets it be scheduled. The two count against
// each other, so the placeholder goes after the one is nominated and before its gate is lifted.
func (s *step) nominate(ctx context.Context, pod *cluster.Pod) error {
	gated, target := steering.Gated(pod.Pod), s.move.Spec.TargetNode
	if gated && pod.Status.NominatedNodeName != target {
		if err := s.Wrote(steering.Nominate(ctx, s.Client, pod.Pod, target)); refused(err) {
			log.FromContext(ctx).Error(err, "Leaving a replacement to the scheduler")
		} else if err != nil {
			return err
		}
	}
	// One that came without a gate must not be kept off the target by its own placeholder either.
	if err := s.dropPlaceholders(ctx); err != nil && !refused(err) {
		return err
	}
	if !gated || s.repelledByPredecessor(pod) {
		return nil
	}
	return s.Wrote(steering.Lift(ctx, s.Client, pod.Pod))
}

// nominee returns the new sibling that is nominated to a move's target and has no node yet, or nil.
func nominee(snapshot *cluster.Snapshot, move *v1alpha1.PodMove) *cluster.Pod {
	for _, pod := range snapshot.Workload(move.Status.Subject.Controller.UID).Pods {
		if pod.Spec.NodeName == "" && pod.DeletionTimestamp == nil &&
			pod.Status.NominatedNodeName == move.Spec.TargetNode && move.CanBeReplacedBy(pod.Pod) {
			return pod
		}
	}
	return nil
}

// replacement returns the pod that the move follows, or nil. A sibling that a scale-up brought may
// get its node before the nominee does, and must not be taken for it.
func (s *step) replacement() *cluster.Pod {
	if pod := nominee(s.snapshot, s.move); pod != nil && s.move.AwaitsReplacement() {
		return pod
	}
	return s.snapshot.ReplacementOf(s.move)
}

// repelledByPredecessor reports whether the evicted pod, until it is gone, may keep its replacement
// off the target. The scheduler would then forget the nomination, or use another node.
func (s *step) repelledByPredecessor(pod *cluster.Pod) bool {
	old := s.snapshot.SubjectOf(s.move)
	source, target := s.snapshot.Node(s.move.Status.Subject.Node), s.snapshot.Node(s.move.Spec.TargetNode)
	if old == nil || old.DeletionTimestamp == nil || source == nil || target == nil {
		return false
	}
	repels := func(a, b *cluster.Pod) bool {
		return slices.ContainsFunc(a.Info.GetRequiredAntiAffinityTerms(), func(term fwk.AffinityTerm) bool {
			domain, ok := source.Labels[term.TopologyKey]
			return ok && domain == target.Labels[term.TopologyKey] && term.Selector.Matches(labels.Set(b.Labels))
		})
	}
	return repels(pod, old) || repels(old, pod) || slices.ContainsFunc(pod.Spec.Volumes, s.forOnePod)
}

// forOnePod reports whether a volume is a claim that one pod at a time may use.
func (s *step) forOnePod(volume corev1.Volume) bool {
	source := volume.PersistentVolumeClaim
	return source != nil && slices.ContainsFunc(s.snapshot.OfKind("PersistentVolumeClaim"), func(obj runtime.Object) bool {
		claim := obj.(*corev1.PersistentVolumeClaim)
		return claim.Namespace == s.move.Namespace && claim.Name == source.ClaimName &&
			slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod)
	})
}
