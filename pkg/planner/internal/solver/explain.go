package solver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Unhindered reports whether nothing but its protections keeps a pod from moving.
func (s *Solver) Unhindered(pod *cluster.Pod) bool {
	return s.VerdictOn(s.Board.At(pod)) == nil && len(s.trip(pod, nil).targets(1)) > 0
}

// Stays returns why an unprotected pod has no move.
func (s *Solver) Stays(pod *cluster.Pod) *protection.Refusal {
	v := s.VerdictOn(s.Board.At(pod))
	switch {
	case v == nil || v.Refusal == nil:
		return cmp.Or(s.trip(pod, nil).explain(), notWorthIt)
	case v.Culprit == nil || v.Culprit == pod:
		return v.Refusal
	}
	return protection.Refuse(v1alpha1.ReasonDrainBlocked, "a node is drained whole or not at all, and %s", Describe(v.Culprit, v.Refusal))
}

var notWorthIt = protection.Refuse(v1alpha1.ReasonNoBenefit, "moving it would do too little to be worth an eviction")

// Describe names the pod in its refusal, for where the refusal is shown without it.
func Describe(pod *cluster.Pod, r *protection.Refusal) string {
	return fmt.Sprintf("pod %s/%s (%s): %s", pod.Namespace, pod.Name, r.Reason, r.Message)
}

// explain returns why the pod has no target, or nil if it has one.
func (t *trip) explain() *protection.Refusal {
	if refusal := t.grounded(); refusal != nil {
		return refusal
	}
	key, bySize := t.shape()
	if refusal := t.roomless[key]; bySize && refusal != nil {
		return refusal
	}
	if refusal := t.unforeseeable(); refusal != nil {
		return refusal
	}
	pool := t.pool(t.pod)
	objections := map[string]int{
		foreign: pool.Foreign,
		"node(s) are ruled out by its selector, affinity or tolerations": len(t.Board.Nodes) - len(pool.Nodes) - pool.Foreign,
	}
	var closed, unread, unfit int
	var harmful *protection.Refusal
	for _, node := range pool.Nodes {
		switch {
		case node == t.from:
		case t.Request.IsUnread(node):
			unread++
		case !t.open(node):
			closed++
		case t.order(node) == goal.Never:
			unfit++
		default:
			objection := t.objection(node)
			if bySize = false; objection != "" {
				objections[objection]++
			} else if h := t.harm(node); !t.bars(h) {
				return t.strays(node)
			} else if harmful == nil || h.conflict != nil && harmful.Reason != v1alpha1.ReasonConflict {
				harmful = t.refusal(h, node)
			}
		}
	}
	if harmful != nil {
		return harmful
	}
	objections["node(s) are cordoned, not Ready, going away or not selected"] = closed
	objections["node(s) have no fresh reading"] = unread
	objections["node(s) "+cmp.Or(t.price.Unfit, "would not serve the goal")] = unfit
	refusal := protection.Refuse(v1alpha1.ReasonNoTarget, "no node can take it: %s", words(objections))
	if bySize && !t.wouldStay() {
		t.roomless[key] = refusal
	}
	return refusal
}

// strays returns why a pod that has a good target might not get there, or nil.
func (t *trip) strays(target int) (refusal *protection.Refusal) {
	if !t.Steered(t.pod) {
		_, refusal = t.landing(target)
	}
	return refusal
}

// Objections returns the causes that rule out any node, the most frequent first.
func Objections(nodes map[string]int) []string {
	causes := slices.DeleteFunc(slices.Sorted(maps.Keys(nodes)), func(cause string) bool { return nodes[cause] == 0 })
	slices.SortStableFunc(causes, func(a, b string) int { return nodes[b] - nodes[a] })
	return causes
}

// words puts counts of objections as the scheduler does.
func words(nodes map[string]int) string {
	var parts []string
	for _, cause := range Objections(nodes) {
		parts = append(parts, fmt.Sprintf("%d %s", nodes[cause], cause))
	}
	return cmp.Or(strings.Join(parts, ", "), "there is no other node")
}
