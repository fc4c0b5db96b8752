package drain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// taint is one of our two taints, each of which has two keys. cluster-autoscaler leaves the status
// key out of the template that it copies from a node. It copies the legacy one, and then finds that
// no new node of the group would help.
type taint struct {
	status, legacy string
	effect         corev1.TaintEffect
}

var (
	hard = taint{v1alpha1.DrainStatusTaint, v1alpha1.DrainTaint, corev1.TaintEffectNoSchedule}
	soft = taint{v1alpha1.DiscourageStatusTaint, v1alpha1.DiscourageTaint, corev1.TaintEffectPreferNoSchedule}

	taints = map[v1alpha1.DrainPhase]taint{
		v1alpha1.DrainNext: soft, v1alpha1.DrainDraining: hard, v1alpha1.DrainEmptied: hard,
	}
)

func (t taint) is(other corev1.Taint) bool { return other.Key == t.status || other.Key == t.legacy }

func ours(t corev1.Taint) bool { return hard.is(t) || soft.is(t) }

// taintsFor returns what a node carries in a phase. One that has the taint already keeps its key.
func (r *Reconciler) taintsFor(node *corev1.Node, phase v1alpha1.DrainPhase) []corev1.Taint {
	t, tainted := taints[phase]
	if !tainted {
		return nil
	}
	key := t.status
	if i := slices.IndexFunc(node.Spec.Taints, t.is); i >= 0 {
		key = node.Spec.Taints[i].Key
	} else if r.LegacyTaintKeys || tolerated(r.Store.Snapshot(), t.legacy) {
		key = t.legacy
	}
	return []corev1.Taint{{Key: key, Effect: t.effect}}
}

// tolerated reports whether a pod on some node names the key in a toleration.
func tolerated(snapshot *cluster.Snapshot, key string) bool {
	for _, node := range snapshot.Nodes {
		for _, pod := range node.Pods {
			if slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == key }) {
				return true
			}
		}
	}
	return false
}
