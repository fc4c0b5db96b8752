package simulator

import (
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/podindex"
)

// InterPodAffinity and PodTopologySpread scan every pod of every node that they are shown, which at
// 150,000 pods is the whole cost of planning. A node changes their result only if it has a pod that
// the probed pod's rules select, or one whose rules select the probed pod, or if it stands for an
// empty topology domain. This file finds a superset of those nodes. Filter and Score still get the
// candidate node whole, and a property test compares the outcome with the plain framework.

// relevantToFilters is for judging any node, or only one. Anti-affinity by host then needs that host alone.
func (s *Simulator) relevantToFilters(pod *cluster.Pod, only int) (nodes []int) {
	if only == nowhere {
		nodes = s.hosts(hardSelectors(pod, true), s.pods.Repelling(pod.Labels))
	} else {
		nodes = s.hosts(hardSelectors(pod, false), s.pods.RepellingAround(pod.Labels))
		nodes = distinct(append(nodes, s.sameHost(only)...))
	}
	var keys []string
	minDomains, retainted := 0, -1 // Taints do not matter, unless a constraint honours them.
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if isHard(c) {
			keys = append(keys, c.TopologyKey)
			minDomains = max(minDomains, int(ptr.Deref(c.MinDomains, 1)))
			if ptr.Deref(c.NodeTaintsPolicy, "") == corev1.NodeInclusionPolicyHonor {
				retainted = s.retainted
			}
		}
	}
	if len(keys) == 0 {
		return nodes
	}
	// With this many domains shown, one is empty if any is, and minDomains is met if it can be.
	enough := len(nodes) + minDomains + 1
	for _, standIns := range s.domainsOf(pod, keys, retainted) {
		nodes = append(nodes, standIns[:min(len(standIns), enough)]...)
	}
	return distinct(nodes)
}

func (s *Simulator) relevantToScores(pod *cluster.Pod, byDefault labels.Selector) []int {
	var selectors []labels.Selector
	if !byDefault.Empty() {
		selectors = append(selectors, byDefault)
	}
	for _, term := range slices.Concat(pod.Info.PreferredAffinityTerms, pod.Info.PreferredAntiAffinityTerms) {
		selectors = append(selectors, term.Selector)
	}
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if !isHard(c) {
			selectors = append(selectors, spreadSelector(c))
		}
	}
	return s.hosts(selectors, slices.Concat(s.pods.Requiring(pod.Labels), s.pods.Preferring(pod.Labels)))
}

// hosts returns the nodes that may have a pod which matches a selector or is among those given.
func (s *Simulator) hosts(selectors []labels.Selector, selecting []*podindex.Class) []int {
	nodes := slices.Clone(s.expected)
	for _, selector := range selectors {
		pods, narrowed := s.pods.Matching(selector)
		if !narrowed {
			return s.Nodes()
		}
		for _, other := range pods {
			nodes = append(nodes, s.Where(other))
		}
	}
	for _, class := range selecting {
		for _, other := range class.Pods {
			nodes = append(nodes, s.Where(other))
		}
	}
	return distinct(nodes)
}

// sameHost returns the nodes with a node's hostname label. Nothing makes that unique.
func (e *engine) sameHost(node int) []int {
	if e.byHostname == nil {
		e.byHostname = make(map[string][]int, len(e.snapshot.Nodes))
		for i, n := range e.snapshot.Nodes {
			if name, ok := n.Labels[corev1.LabelHostname]; ok {
				e.byHostname[name] = append(e.byHostname[name], i)
			}
		}
	}
	return e.byHostname[e.snapshot.Nodes[node].Labels[corev1.LabelHostname]]
}

func distinct(nodes []int) []int {
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// hardSelectors returns the selectors of a pod's required affinity, anti-affinity and spread, with or
// without anti-affinity by host.
func hardSelectors(pod *cluster.Pod, byHost bool) []labels.Selector {
	var selectors []labels.Selector
	for _, term := range pod.Info.RequiredAffinityTerms {
		selectors = append(selectors, term.Selector)
	}
	for _, term := range pod.Info.RequiredAntiAffinityTerms {
		if byHost || term.TopologyKey != corev1.LabelHostname {
			selectors = append(selectors, term.Selector)
		}
	}
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if isHard(c) {
			selectors = append(selectors, spreadSelector(c))
		}
	}
	return selectors
}

// spreadSelector leaves out matchLabelKeys, which can only narrow it.
func spreadSelector(c corev1.TopologySpreadConstraint) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(c.LabelSelector)
	if err != nil {
		return labels.Everything()
	}
	return selector
}

// Dependent reports whether where a pod may run depends on where other pods do, by its own rules.
func Dependent(pod *cluster.Pod) bool {
	return len(pod.Info.RequiredAffinityTerms)+len(pod.Info.RequiredAntiAffinityTerms) > 0 ||
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, isHard)
}

// Entangled reports whether moving one of the pods could change where the other may run.
func Entangled(a, b *cluster.Pod) bool {
	selects := func(pod, other *cluster.Pod) bool {
		if pod.Namespace != other.Namespace && !reachesAcrossNamespaces(pod) {
			return false
		}
		return slices.ContainsFunc(hardSelectors(pod, true), func(s labels.Selector) bool { return s.Matches(labels.Set(other.Labels)) })
	}
	return selects(a, b) || selects(b, a)
}

func reachesAcrossNamespaces(pod *cluster.Pod) bool {
	for _, term := range slices.Concat(pod.Info.RequiredAffinityTerms, pod.Info.RequiredAntiAffinityTerms) {
		if _, selects := term.NamespaceSelector.Requirements(); selects || len(term.Namespaces) != 1 || !term.Namespaces.Has(pod.Namespace) {
			return true
		}
	}
	return false
}

type domainKey struct {
	placement unique.Handle[string]
	keys      string
	retainted int
}

// domainsOf returns lists of nodes with one node for each value of a topology key. There is a list
// for each key and each way in which a constraint's inclusion policies can tell nodes apart.
func (s *Simulator) domainsOf(pod *cluster.Pod, keys []string, retainted int) [][]int {
	cacheKey := domainKey{pod.Placement, strings.Join(keys, "\x00"), retainted}
	if lists, ok := s.domains[cacheKey]; ok {
		return lists
	}
	const classes = 4
	type domain struct {
		list  int
		value string
	}
	lists, seen := make([][]int, classes*len(keys)), map[domain]bool{}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod.Pod)
	for i, info := range s.nodes {
		node, class := info.Node(), 0
		if slices.ContainsFunc(keys, func(key string) bool { return !labels.Set(node.Labels).Has(key) }) {
			continue
		}
		if matches, _ := affinity.Match(node); matches {
			class++
		}
		if tolerates(pod, node) {
			class += 2
		}
		for k, key := range keys {
			if d := (domain{classes*k + class, node.Labels[key]}); !seen[d] {
				seen[d], lists[d.list] = true, append(lists[d.list], i)
			}
		}
	}
	s.domains[cacheKey] = lists
	return lists
}
