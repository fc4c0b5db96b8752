package goal

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/boot"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// This file has the rule NodeTaints.

// taintPatience is how long a taint must have stood before pods are moved for it. Many are set for only as
// long as something on the node restarts.
const taintPatience = 10 * time.Minute

// untoleratedTaints costs a pod nothing where it is while the taints there are young. On a target, any counts.
func untoleratedTaints(g *repair, b *board.Board, pod *cluster.Pod) func(int) int {
	on := b.At(pod)
	return func(node int) int {
		taints := g.offending(b, pod, node)
		return int(one(len(taints) > 0 && (node != on || tooYoung(b, node, taints) == nil)))
	}
}

// offending returns the taints of a node that the request minds and the pod does not tolerate.
func (g *repair) offending(b *board.Board, pod *cluster.Pod, node int) []corev1.Taint {
	if !g.tainted[node] {
		return nil
	}
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute}
	if g.Spec.Repair.IncludePreferNoSchedule {
		effects = append(effects, corev1.TaintEffectPreferNoSchedule)
	}
	return slices.DeleteFunc(cluster.Untolerated(pod.Pod, b.Nodes[node].Node, effects...), func(t corev1.Taint) bool { return !g.minds(t) })
}

// minds reports whether a taint is a reason to move pods. Unless it is asked for by name, one that tells
// of a node's passing state is not: it lifts by itself, or whoever set it deals with the pods.
func (g *repair) minds(taint corev1.Taint) bool {
	named := func(list []string) bool {
		return slices.Contains(list, taint.Key) || slices.Contains(list, taint.Key+"="+taint.Value)
	}
	goal := g.Spec.Repair
	switch {
	case !slices.Contains(g.rules, v1alpha1.RuleNodeTaints), named(goal.ExcludedTaints):
		return false
	case len(goal.IncludedTaints) > 0:
		return named(goal.IncludedTaints)
	}
	return !boot.Passing(taint)
}

// tooYoung returns a refusal if there are taints and none has stood for long enough. One of unknown age has:
// only the evictor, which knows every taint's, evicts.
func tooYoung(b *board.Board, node int, taints []corev1.Taint) (wait *protection.Refusal) {
	for _, taint := range taints {
		since, known := b.Nodes[node].TaintedSince(taint)
		due := since.Add(taintPatience)
		if !known || !b.Now.Before(due) {
			return nil
		}
		wait = protection.Refuse(v1alpha1.ReasonNodeWaiting, "its node's taint %s may yet be lifted, and counts only from %s",
			taint.Key, due.UTC().Format(time.RFC3339))
	}
	return wait
}

// Caveats warns of a taint for which the evictor may wait, though this plan does not.
func (g *repair) Caveats(b *board.Board) []string {
	for pod, node := range g.subjects(b) {
		for _, taint := range g.offending(b, pod, node) {
			if _, known := b.Nodes[node].TaintedSince(taint); !known {
				return []string{fmt.Sprintf("the taint %s of node %s has no timeAdded; a run moves pods for such a taint "+
					"only once the evictor has seen it for %s", taint.Key, b.Nodes[node].Name, taintPatience)}
			}
		}
	}
	return nil
}
