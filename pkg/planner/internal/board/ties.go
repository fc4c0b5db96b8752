package board

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/podindex"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/ties"
)

type claim struct{ namespace, name string }

// Sharers returns the other pods that use a one-node claim of this one, in the order of their names.
func (b *Board) Sharers(pod *cluster.Pod) (sharers []*cluster.Pod) {
	for _, name := range ties.OneNodeClaims(b.Snapshot, pod) {
		for _, other := range b.users()[claim{pod.Namespace, name}] {
			if other != pod && b.At(other) != Nowhere {
				sharers = append(sharers, other)
			}
		}
	}
	return distinct(sharers)
}

func (b *Board) users() map[claim][]*cluster.Pod {
	if b.claims != nil {
		return b.claims
	}
	b.claims = map[claim][]*cluster.Pod{}
	note := func(pods []*cluster.Pod) {
		for _, pod := range pods {
			for i := range pod.Spec.Volumes {
				if source := pod.Spec.Volumes[i].PersistentVolumeClaim; source != nil {
					key := claim{pod.Namespace, source.ClaimName}
					b.claims[key] = append(b.claims[key], pod)
				}
			}
		}
	}
	for _, node := range b.Nodes {
		note(node.Pods)
	}
	note(b.arrivals)
	return b.claims
}

// Pin ties a pod to its domain of a topology, where another pod requires it.
type Pin struct {
	*Topology
	Dependant *cluster.Pod
}

// Pins returns the domains that a pod could not leave without breaking another's required affinity.
func (b *Board) Pins(pod *cluster.Pod) (pins []Pin) {
	if b.At(pod) == Nowhere {
		return nil
	}
	var dependants []*cluster.Pod
	for _, class := range b.classes(b.index.Requiring(pod.Labels)) {
		dependants = append(dependants, class.Pods...)
	}
	for _, other := range dependants {
		terms := other.Info.RequiredAffinityTerms
		if len(terms) == 0 || b.At(other) == Nowhere || !b.Topology(terms[0].TopologyKey).Together(b.At(pod), b.At(other)) && len(terms) == 1 {
			continue
		}
		dependant := ties.Dependant{Placed: b.placed(other), Terms: terms, LabelsOf: b.namespaceLabels}
		providers := b.term(other, terms[0], 1).Pods
		for _, key := range dependant.Pins(b.placed(pod), func(yield func(ties.Placed) bool) {
			for _, provider := range providers {
				if b.At(provider) != Nowhere && !yield(b.placed(provider)) {
					return
				}
			}
		}) {
			pins = append(pins, Pin{b.Topology(key), other})
		}
	}
	slices.SortStableFunc(pins, func(x, y Pin) int { return ByName(x.Dependant, y.Dependant) })
	return pins
}

// arrive notes a pod that no index knows.
func (b *Board) arrive(pod *cluster.Pod) {
	b.arrivals = append(b.arrivals, pod)
	if pod.Spec.Affinity != nil {
		b.arriving = append(b.arriving, &podindex.Class{Terms: pod.Info, Pods: []*cluster.Pod{pod}})
	}
}

// classes returns each of the index's classes once, and one for each arrival that has affinity terms.
func (b *Board) classes(indexed []*podindex.Class) []*podindex.Class {
	slices.SortFunc(indexed, func(x, y *podindex.Class) int { return ByName(x.Pods[0], y.Pods[0]) })
	return append(slices.Compact(indexed), b.arriving...)
}

// holders counts the pods of a class around nodes, for one of its terms.
func (b *Board) holders(class *podindex.Class, term fwk.AffinityTerm, pod *cluster.Pod) Term {
	tally := b.tally(tallyKey{topology: b.Topology(term.TopologyKey), class: class}, slices.Values(class.Pods))
	return Term{Tally: tally, counted: slices.Contains(b.talliesOf[pod], tally)}
}

// around returns the pods that the terms count in a node's domain, but for one.
func (b *Board) around(terms []Term, node int, but *cluster.Pod) (pods []*cluster.Pod) {
	for _, term := range terms {
		if term.At(node) == 0 || term.Others(b.At(but), node) == 0 {
			continue
		}
		among := term.Pods
		if term.PerNode() {
			among = b.residents[node]
		}
		for _, other := range among {
			if other != but && term.Together(b.At(other), node) && slices.Contains(b.talliesOf[other], term.Tally) {
				pods = append(pods, other)
			}
		}
	}
	return pods
}

func (b *Board) placed(pod *cluster.Pod) ties.Placed {
	return ties.Placed{Pod: pod.Pod, Node: b.Nodes[b.At(pod)].Node}
}

// Repelling returns the other pods that required anti-affinity, in either direction, would not have
// around a node together with this pod.
func (b *Board) Repelling(pod *cluster.Pod, node int) []*cluster.Pod {
	return distinct(b.around(b.repellers(pod), node, pod))
}

// Blockers returns a function for the pods that must leave before a pod can run on a node, room aside:
// those that repel it, and those that have its host ports. It returns nil if there can be none.
func (b *Board) Blockers(pod *cluster.Pod) func(node int) []*cluster.Pod {
	terms, ports := b.repellers(pod), fwk.HostPortInfo{}
	for _, port := range schedutil.GetHostPorts(b.Next(pod).Pod) {
		ports.Add(port.HostIP, string(port.Protocol), port.HostPort)
	}
	if len(terms)+len(ports) == 0 {
		return nil
	}
	taken := func(port corev1.ContainerPort) bool {
		return ports.CheckConflict(port.HostIP, string(port.Protocol), port.HostPort)
	}
	return func(node int) []*cluster.Pod {
		blockers := b.around(terms, node, pod)
		for i := 0; len(ports) > 0 && i < len(b.residents[node]); i++ {
			other := b.residents[node][i]
			if slices.ContainsFunc(schedutil.GetHostPorts(other.Pod), taken) {
				blockers = append(blockers, other)
			}
		}
		return distinct(blockers)
	}
}

// repellers returns the terms that count the pods which this one repels, or is repelled by.
func (b *Board) repellers(pod *cluster.Pod) (terms []Term) {
	if len(b.Next(pod).Info.RequiredAntiAffinityTerms) > 0 {
		terms = slices.Clip(b.Rules(pod).Repelled)
	}
	for _, class := range b.classes(b.index.Repelling(pod.Labels)) {
		for _, term := range class.Terms.RequiredAntiAffinityTerms {
			if b.Matches(term, pod) {
				terms = append(terms, b.holders(class, term, pod))
			}
		}
	}
	return terms
}

func distinct(pods []*cluster.Pod) []*cluster.Pod {
	slices.SortFunc(pods, ByName)
	return slices.Compact(pods)
}

// Welcome returns what the preferred affinity and anti-affinity of other pods makes of a pod on each node.
func (b *Board) Welcome(pod *cluster.Pod) func(node int) int {
	var theirs []Term
	note := func(class *podindex.Class, terms []fwk.WeightedAffinityTerm, sign int) {
		for _, term := range terms {
			if b.Matches(term.AffinityTerm, pod) {
				holders := b.holders(class, term.AffinityTerm, pod)
				holders.Weight = sign * int(term.Weight)
				theirs = append(theirs, holders)
			}
		}
	}
	for _, class := range b.classes(b.index.Preferring(pod.Labels)) {
		note(class, class.Terms.PreferredAffinityTerms, 1)
		note(class, class.Terms.PreferredAntiAffinityTerms, -1)
	}
	from := b.At(pod)
	return func(node int) int { return score(theirs, from, node) }
}
