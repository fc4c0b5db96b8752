package board

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	schedutil "k8s.io/kubernetes/pkg/scheduler/util"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/ties"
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
	slices.SortFunc(sharers, ByName)
	return slices.Compact(sharers)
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
	for _, other := range slices.Concat(b.index.Requiring(pod.Labels), b.arrivals) {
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

func (b *Board) placed(pod *cluster.Pod) ties.Placed {
	return ties.Placed{Pod: pod.Pod, Node: b.Nodes[b.At(pod)].Node}
}

// Repelling returns the other pods that required anti-affinity, in either direction, would not have
// around a node together with this pod.
func (b *Board) Repelling(pod *cluster.Pod, node int) (others []*cluster.Pod) {
	var terms []Term
	if len(b.Next(pod).Info.RequiredAntiAffinityTerms) > 0 {
		terms = b.Rules(pod).Repelled
	}
	for _, term := range terms {
		if term.Others(b.At(pod), node) == 0 {
			continue
		}
		for _, other := range term.Pods {
			if other != pod && term.Together(b.At(other), node) {
				others = append(others, other)
			}
		}
	}
	for _, other := range slices.Concat(b.index.Repelling(pod.Labels), b.arrivals) {
		if other != pod && slices.ContainsFunc(other.Info.RequiredAntiAffinityTerms, func(term fwk.AffinityTerm) bool {
			return b.Topology(term.TopologyKey).Together(b.At(other), node) && b.Matches(term, pod)
		}) {
			others = append(others, other)
		}
	}
	slices.SortFunc(others, ByName)
	return slices.Compact(others)
}

// HoldingPorts returns a node's residents that use a host port which a pod needs.
func (b *Board) HoldingPorts(pod *cluster.Pod, node int) []*cluster.Pod {
	needed := fwk.HostPortInfo{}
	for _, port := range schedutil.GetHostPorts(b.Next(pod).Pod) {
		needed.Add(port.HostIP, string(port.Protocol), port.HostPort)
	}
	if len(needed) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(b.residents[node]), func(other *cluster.Pod) bool {
		return !slices.ContainsFunc(schedutil.GetHostPorts(other.Pod), func(port corev1.ContainerPort) bool {
			return needed.CheckConflict(port.HostIP, string(port.Protocol), port.HostPort)
		})
	})
}

// Welcome returns what the preferred affinity and anti-affinity of other pods makes of a pod on each node.
func (b *Board) Welcome(pod *cluster.Pod) func(node int) int {
	type place struct {
		topology *Topology
		domain   int
	}
	var topologies []*Topology
	weights := map[place]int{}
	note := func(other *cluster.Pod, terms []fwk.WeightedAffinityTerm, sign int) {
		for _, term := range terms {
			t := b.Topology(term.TopologyKey)
			if domain := t.Domain(b.At(other)); domain != Nowhere && b.Matches(term.AffinityTerm, pod) {
				if weights[place{t, domain}] += sign * int(term.Weight); !slices.Contains(topologies, t) {
					topologies = append(topologies, t)
				}
			}
		}
	}
	seen := map[*cluster.Pod]bool{pod: true}
	for _, other := range slices.Concat(b.index.Preferring(pod.Labels), b.arrivals) {
		if !seen[other] {
			seen[other] = true
			note(other, other.Info.PreferredAffinityTerms, 1)
			note(other, other.Info.PreferredAntiAffinityTerms, -1)
		}
	}
	return func(node int) (sum int) {
		for _, t := range topologies {
			sum += weights[place{t, t.Domain(node)}]
		}
		return sum
	}
}
