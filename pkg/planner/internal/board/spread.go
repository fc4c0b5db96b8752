package board

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/podindex"
)

// Spread is one of a pod's topology spread constraints, counted as the scheduler counts it.
type Spread struct {
	*Tally
	Key     string
	MaxSkew int
	Hard    bool
	// Counted is true if the pod is among those that the constraint counts.
	Counted bool
	// Holder is set if the constraint is not the pod's own, but that of this pod of another workload.
	Holder   *cluster.Pod
	selector labels.Selector
	// tooFew is true if there are fewer domains than minDomains, so that the lowest count is taken as 0.
	tooFew bool
	// byTaints is true if taints decide which nodes count. Those that a plan adds are not followed.
	byTaints bool
	// staying is set if the domains are hosts.
	staying *stayingTally
}

// Floor returns the count that skew is measured from.
func (s *Spread) Floor() int {
	if s.tooFew {
		return 0
	}
	return s.Least()
}

// Skew returns how far the fullest domain is above the floor.
func (s *Spread) Skew() int { return s.Most() - s.Floor() }

// skews returns the skew before and after the pod moves between two nodes. A host that is going is no domain.
func (s *Spread) skews(from, to int) (before, after int) {
	if !s.Counted {
		return s.Skew(), s.Skew()
	}
	floor := s.Least()
	floorAfter, most := s.RangeAfter(from, to)
	switch {
	case s.tooFew:
		floor, floorAfter = 0, 0
	case s.staying != nil:
		floor, floorAfter = s.staying.floors(from, to)
	}
	return s.Most() - floor, most - floorAfter
}

// Strain is a cost that is 0 within maxSkew, and falls with every move from a fuller domain to a much
// emptier one: the sum, over all pairs of domains, of how far they differ by more than maxSkew. This
// returns what taking the pod off a node adds to it, and a function for what putting it on another then adds.
func (s *Spread) Strain(from int) (leaving int, arriving func(to int) int) {
	// growth is what one more pod adds, in a domain that has count of them, while the other domains are
	// as the tally has them.
	pair := func(count, other int) int {
		return max(0, abs(count+1-other)-s.MaxSkew) - max(0, abs(count-other)-s.MaxSkew)
	}
	growth := func(count, own int) int {
		sum := -pair(count, own)
		for other, domains := range s.Domains {
			sum += domains * pair(count, other)
		}
		if s.tooFew {
			sum += pair(count, 0)
		}
		return sum
	}
	source, counted := s.At(from), s.Domain(from) != Nowhere
	if counted {
		leaving = -growth(source-1, source)
	}
	known := map[int]int{}
	return leaving, func(to int) int {
		if s.Together(from, to) || s.Domain(to) == Nowhere {
			return -leaving // Leaving the topology altogether mends nothing.
		}
		count := s.At(to)
		added, ok := known[count]
		if !ok {
			added = growth(count, count)
			if counted {
				added += pair(count, source-1) - pair(count, source)
			}
			known[count] = added
		}
		return added
	}
}

func abs(n int) int { return max(n, -n) }

// forbids reports whether the scheduler's filter is sure to reject the move.
func (s *Spread) forbids(from, to int) bool {
	if !s.Hard || s.byTaints || !s.Counted {
		return false
	}
	count, floor := s.At(to), s.Floor()
	if s.Together(from, to) {
		count--
	}
	if s.Domain(from) != Nowhere {
		floor = min(floor, s.At(from)-1)
	}
	return count+1-floor > s.MaxSkew
}

func (b *Board) spreadsOf(pod *cluster.Pod) (spreads []Spread) {
	for _, c := range pod.Spec.TopologySpreadConstraints {
		selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector)
		if err != nil {
			continue // The filters refuse the pod.
		}
		for _, key := range c.MatchLabelKeys {
			if value, ok := pod.Labels[key]; ok {
				same, _ := labels.SelectorFromValidatedSet(labels.Set{key: value}).Requirements()
				selector = selector.Add(same...)
			}
		}
		if _, selects := selector.Requirements(); !selects || selector.Empty() {
			continue // The scheduler counts no pod for either.
		}
		key := tallyKey{topology: b.domainsOf(pod, c), selection: pod.Namespace + " " + selector.String()}
		tally := b.tally(key, b.matching(selector, func(other *cluster.Pod) bool { return other.Namespace == pod.Namespace }))
		spreads = append(spreads, Spread{
			Tally: tally, selector: selector, Key: c.TopologyKey, MaxSkew: int(c.MaxSkew), Hard: cluster.IsHard(c),
			Counted: selector.Matches(*pod.LabelSet), tooFew: len(tally.Samples) < int(ptr.Deref(c.MinDomains, 1)),
			byTaints: ptr.Deref(c.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor,
		})
		if c.TopologyKey == corev1.LabelHostname {
			spreads[len(spreads)-1].staying = b.withoutGoing(tally)
		}
	}
	return spreads
}

// spreadsCounting returns the constraints of other workloads that count a pod, but for those that it has too.
func (b *Board) spreadsCounting(pod *cluster.Pod, own []Spread) []Spread {
	all := slices.Clip(own)
	classes := b.index.Spreading(pod)
	slices.SortFunc(classes, func(x, y *podindex.Class) int { return ByName(x.Pods[0], y.Pods[0]) })
	for _, class := range classes {
		holder := class.Pods[0]
		if pod.Owner() != nil && holder.ControllerUID() == pod.ControllerUID() {
			continue
		}
		if b.spreads[class] == nil {
			b.spreads[class] = b.spreadsOf(holder)
		}
		for _, s := range b.spreads[class] {
			if s.selector.Matches(*pod.LabelSet) && !slices.ContainsFunc(all, s.sameAs) {
				s.Counted, s.Holder = true, holder
				all = append(all, s)
			}
		}
	}
	return all[len(own):]
}

func (s *Spread) sameAs(other Spread) bool {
	return s.Tally == other.Tally && s.MaxSkew == other.MaxSkew && s.tooFew == other.tooFew
}

// domainsOf leaves out the nodes that a constraint's policies do, and those that lack the key of any
// of the pod's constraints that are as hard as this one.
func (b *Board) domainsOf(pod *cluster.Pod, c corev1.TopologySpreadConstraint) *Topology {
	var keys []string
	for _, other := range pod.Spec.TopologySpreadConstraints {
		if other.WhenUnsatisfiable == c.WhenUnsatisfiable {
			keys = append(keys, other.TopologyKey)
		}
	}
	byAffinity := ptr.Deref(c.NodeAffinityPolicy, "") != corev1.NodeInclusionPolicyIgnore
	byTaints := ptr.Deref(c.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod.Pod)
	key := topologyKey{c.TopologyKey, fmt.Sprint(keys, byAffinity, byTaints, pod.Placement.Value())}
	return b.topology(key, func(node *corev1.Node) bool {
		matches, _ := affinity.Match(node)
		return (matches || !byAffinity) && (!byTaints || cluster.Tolerates(pod.Pod, node)) &&
			!slices.ContainsFunc(keys, func(key string) bool { return !labels.Set(node.Labels).Has(key) })
	})
}
