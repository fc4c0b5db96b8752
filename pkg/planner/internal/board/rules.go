package board

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
)

// Rules is what a pod says of where it runs, in a form that prices a node without looking at any pod.
type Rules struct {
	Spreads []Spread
	// Repelled are the terms of its required anti-affinity, and Preferred those of its preferred
	// affinity and anti-affinity.
	Repelled, Preferred []Term
	// Required are the terms of its required affinity.
	Required []Term
	// Nodes and Zones count its workload.
	Nodes, Zones *Tally

	// counting are the spread constraints of other workloads that count the pod. No filter checks them when it moves.
	counting []Spread
	likes    *likes
}

// Term counts the pods that an affinity term matches.
type Term struct {
	*Tally
	// Weight is negative for anti-affinity.
	Weight  int
	counted bool // the pod matches its own term
}

// Others returns how many other pods the term matches around a node, for a pod that is now on from.
func (t *Term) Others(from, node int) int {
	if t.counted && t.Together(from, node) {
		return t.At(node) - 1
	}
	return t.At(node)
}

// Lonely reports whether the term wants company that a node does not offer. As for the scheduler, the
// first of a group that wants only its own kind may be anywhere.
func (t *Term) Lonely(from, node int) bool {
	first := t.counted && t.Total <= 1
	return t.Others(from, node) == 0 && !first
}

// Rules returns the rules of a pod's replacement.
func (b *Board) Rules(pod *cluster.Pod) *Rules {
	key := pod.Class()
	if r := b.rules[key]; r != nil {
		return r
	}
	pod = b.Next(pod)
	r := &Rules{
		Spreads: b.spreadsOf(pod), likes: b.likesOf(pod), Nodes: b.Siblings(pod.ControllerUID(), b.ByNode),
		Zones: b.Siblings(pod.ControllerUID(), b.Topology(corev1.LabelTopologyZone)),
	}
	r.counting = b.spreadsCounting(pod, r.Spreads)
	for _, term := range pod.Info.RequiredAntiAffinityTerms {
		r.Repelled = append(r.Repelled, b.term(pod, term, -1))
	}
	for _, term := range pod.Info.RequiredAffinityTerms {
		r.Required = append(r.Required, b.term(pod, term, 1))
	}
	for _, term := range pod.Info.PreferredAffinityTerms {
		r.Preferred = append(r.Preferred, b.term(pod, term.AffinityTerm, int(term.Weight)))
	}
	for _, term := range pod.Info.PreferredAntiAffinityTerms {
		r.Preferred = append(r.Preferred, b.term(pod, term.AffinityTerm, -int(term.Weight)))
	}
	b.rules[key] = r
	return r
}

func (b *Board) term(pod *cluster.Pod, term fwk.AffinityTerm, weight int) Term {
	_, selects := term.Selector.Requirements()
	_, selectsNamespaces := term.NamespaceSelector.Requirements()
	selection := fmt.Sprint(sets.List(term.Namespaces), selectsNamespaces, term.NamespaceSelector.String(), selects, term.Selector.String())
	matches := func(other *cluster.Pod) bool { return b.Matches(term, other) }
	key := tallyKey{topology: b.Topology(term.TopologyKey), selection: selection}
	return Term{b.tally(key, b.matching(term.Selector, matches)), weight, matches(pod)}
}

// Matches reports whether an affinity term selects a pod.
func (b *Board) Matches(term fwk.AffinityTerm, pod *cluster.Pod) bool {
	return term.Matches(pod.Pod, b.namespaceLabels(pod.Namespace))
}

func (b *Board) namespaceLabels(name string) labels.Set {
	if namespace, ok := b.Snapshot.Object("Namespace", "", name).(*corev1.Namespace); ok {
		return namespace.Labels
	}
	return nil
}

// Forbid reports whether a required rule is sure to reject a move, which saves asking the filters.
func (r *Rules) Forbid(from, to int) bool {
	for i := range r.Repelled {
		if r.Repelled[i].Others(from, to) > 0 {
			return true
		}
	}
	return r.Skews(from, to)
}

// RepelsByNode reports whether Forbid is the same for every sibling: it keeps each off the nodes of the others.
func (r *Rules) RepelsByNode() bool {
	return !slices.ContainsFunc(r.Spreads, func(s Spread) bool { return s.Hard }) &&
		!slices.ContainsFunc(r.Repelled, func(t Term) bool { return !t.counted || !t.PerNode() })
}

// Skews reports whether a hard spread constraint is sure to reject a move.
func (r *Rules) Skews(from, to int) bool {
	for i := range r.Spreads {
		if r.Spreads[i].forbids(from, to) {
			return true
		}
	}
	return false
}

// KnowsSpread reports whether Skews and Outside give the verdict of the scheduler's filter on all of a
// pod's spread constraints.
func (b *Board) KnowsSpread(pod *cluster.Pod) bool {
	spreads := b.Rules(pod).Spreads
	if slices.ContainsFunc(spreads, func(s Spread) bool { return s.Hard && (s.byTaints || !s.Counted) }) {
		return false
	}
	// The scheduler also counts the pods that have been promised a node, and no tally has those.
	return len(spreads) == len(b.Next(pod).Spec.TopologySpreadConstraints) && !b.promised[pod.Namespace]
}

// Outside reports whether a node lacks the key of a hard spread constraint.
func (r *Rules) Outside(node int) bool {
	return slices.ContainsFunc(r.Spreads, func(s Spread) bool { return s.Hard && s.Domain(node) == Nowhere })
}

// Loss is a way in which a move leaves a workload less spread out.
type Loss struct {
	// Skewed is the constraint that it takes past its maxSkew, or further past it.
	Skewed *Spread
	// allowed is the skew that Skewed may have.
	allowed int
	// OneNode and OneZone are true if it gathers a workload that was on several.
	OneNode, OneZone bool
}

// Loses returns what a move costs in spread, which is zero if nothing. The tallies that excused accepts
// are left out of account.
func (r *Rules) Loses(from, to int, excused func(*Tally) bool) Loss {
	gathers := func(t *Tally) bool {
		return t.Occupied() == 2 && t.At(from) == 1 && t.At(to) > 0 && !t.Together(from, to) && !excused(t)
	}
	loss := Loss{OneNode: gathers(r.Nodes), OneZone: gathers(r.Zones)}
	for _, spreads := range [...][]Spread{r.counting, r.Spreads} {
		for i := range spreads {
			s := &spreads[i]
			before, after := s.skews(from, to)
			if allowed := max(s.MaxSkew, before); after > allowed && !excused(s.Tally) {
				loss.Skewed, loss.allowed = s, allowed
			}
		}
	}
	return loss
}

// String completes "it would ...".
func (l Loss) String() string {
	switch {
	case l.Skewed != nil:
		whose := "its spread"
		if l.Skewed.Holder != nil {
			whose = "the spread of pod " + l.Skewed.Holder.Name + ", which counts it,"
		}
		return fmt.Sprintf("take %s over %s past a skew of %d", whose, l.Skewed.Key, l.allowed)
	case l.OneNode:
		return "leave its whole workload on one node"
	}
	return "leave its whole workload in one zone"
}

// likes is what a pod makes of each node by the node alone. Either list is nil if it would be all zeros.
type likes struct {
	weights, taints []int
	best            int
}

func (b *Board) likesOf(pod *cluster.Pod) *likes {
	preferred := preferredNodes(&pod.Spec)
	text, _ := json.Marshal(preferred) // Strings and numbers always encode.
	key := string(text) + pod.Placement.Value()
	if l := b.likes[key]; l != nil {
		return l
	}
	l := &likes{}
	if terms, err := nodeaffinity.NewPreferredSchedulingTerms(preferred); err == nil && len(preferred) > 0 {
		for _, node := range b.Nodes {
			l.weights = append(l.weights, int(terms.Score(node.Node)))
		}
		l.best = slices.Max(l.weights)
	}
	for i, node := range b.Nodes {
		count := len(cluster.Untolerated(pod.Pod, node.Node, corev1.TaintEffectPreferNoSchedule))
		if count > 0 {
			if l.taints == nil {
				l.taints = make([]int, len(b.Nodes))
			}
			l.taints[i] = count
		}
	}
	b.likes[key] = l
	return l
}

func preferredNodes(spec *corev1.PodSpec) []corev1.PreferredSchedulingTerm {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return nil
	}
	return spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
}

// Admits reports whether a pod's selector, required node affinity and tolerations let it use a node.
func Admits(node *corev1.Node, pod *cluster.Pod) bool {
	matches, _ := nodeaffinity.GetRequiredNodeAffinity(pod.Pod).Match(node)
	return matches && cluster.Tolerates(pod.Pod, node)
}

// SoftTaints counts a node's PreferNoSchedule taints that the pod does not tolerate.
func (r *Rules) SoftTaints(node int) int {
	if r.likes.taints == nil {
		return 0
	}
	return r.likes.taints[node]
}

// Regret returns how much less weight of preferred node affinity a node has than the best has.
func (r *Rules) Regret(node int) int {
	if r.likes.weights == nil {
		return 0
	}
	return r.likes.best - r.likes.weights[node]
}

// Company returns what a node scores on preferred pod affinity and anti-affinity, for a pod now on from.
func (r *Rules) Company(from, node int) int { return score(r.Preferred, from, node) }

func score(terms []Term, from, node int) (sum int) {
	for i := range terms {
		sum += terms[i].Weight * terms[i].Others(from, node)
	}
	return sum
}

// Attracted reports whether Company can be above zero.
func (r *Rules) Attracted() bool {
	return slices.ContainsFunc(r.Preferred, func(t Term) bool { return t.Weight > 0 })
}
