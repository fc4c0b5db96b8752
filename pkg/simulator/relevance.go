package simulator

import (
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster/podindex"
)

// InterPodAffinity and PodTopologySpread scan every pod of every node that they are shown, which at
// 150,000 pods is the whole cost of planning. A node changes their result only if it has a pod that
// the probed pod's rules select, or one whose rules select the probed pod, or if it stands for an
// empty topology domain. This file finds a superset of those nodes. Filter and Score still get the
// candidate node whole, and a property test compares the outcome with the plain framework.

// relevantToFilters is for judging any node, or only one. Anti-affinity by host then needs that host alone.
// Most nodes are shown with only the pods that the probed pod's rules may select.
func (p *Probe) relevantToFilters(only int) []fwk.NodeInfo {
	s, pod := p.sim, p.original
	selected, narrowed := s.selected(hardSelectors(pod, only == nowhere))
	if !narrowed {
		return p.infos(s.Nodes())
	}
	whole := s.expecting(func(other *cluster.Pod) bool { return Entangled(pod, other) })
	repelling := s.pods.Repelling
	if only != nowhere {
		whole, repelling = append(whole, s.sameHost(only)...), s.pods.RepellingAround
	}
	whole = distinct(whole)
	nodes := s.withStandIns(pod, s.hosts(whole, selected, repelling(pod.Labels)))
	shown, parts := p.infos(nodes), make([]withPods, len(nodes))
	for i, node := range nodes {
		if _, found := slices.BinarySearch(whole, node); !found {
			parts[i].NodeInfo = p.node(node)
			shown[i] = &parts[i]
		}
	}
	for _, other := range selected {
		i, _ := slices.BinarySearch(nodes, other.node)
		// It may have been taken off its node, or match two selectors.
		if part := &parts[i]; part.NodeInfo != nil && slices.Contains(part.Pods, other.info) &&
			!slices.Contains(part.pods, other.info) {
			part.pods = append(part.pods, other.info)
		}
	}
	return shown
}

// withPods is a node that lists only some of its pods.
type withPods struct {
	*framework.NodeInfo
	pods []fwk.PodInfo
}

func (n *withPods) GetPods() []fwk.PodInfo { return n.pods }

// withStandIns adds nodes that stand for the empty domains of a pod's hard spread.
func (s *Simulator) withStandIns(pod *cluster.Pod, nodes []int) []int {
	var keys []string
	minDomains, retainted := 0, -1 // Taints do not matter, unless a constraint honours them.
	for _, c := range pod.Spec.TopologySpreadConstraints {
		if cluster.IsHard(c) {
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
		if !cluster.IsHard(c) {
			selectors = append(selectors, spreadSelector(c))
		}
	}
	selected, narrowed := s.selected(selectors)
	if !narrowed {
		return s.Nodes()
	}
	expecting := s.expecting(func(*cluster.Pod) bool { return true })
	return s.hosts(expecting, selected, slices.Concat(s.pods.Requiring(pod.Labels), s.pods.Preferring(pod.Labels)))
}

// expecting returns the nodes of the arrivals that matter.
func (s *Simulator) expecting(matters func(*cluster.Pod) bool) (nodes []int) {
	for _, a := range s.expected {
		if matters(a.pod) {
			nodes = append(nodes, a.node)
		}
	}
	return nodes
}

// selected returns the places of the pods that may match a selector, or false if that could be any pod.
func (s *Simulator) selected(selectors []labels.Selector) (places []place, narrowed bool) {
	if s.NoShortcuts {
		return nil, false
	}
	for _, selector := range selectors {
		pods, narrowed := s.pods.Matching(selector)
		if !narrowed {
			return nil, false
		}
		for _, pod := range pods {
			places = s.appendPlaces(places, pod)
		}
	}
	return places, true
}

// hosts returns the given nodes and those of the given pods, in order.
func (s *Simulator) hosts(nodes []int, selected []place, selecting []*podindex.Class) []int {
	nodes = slices.Clone(nodes)
	for _, other := range selected {
		nodes = append(nodes, other.node)
	}
	var places []place
	for _, class := range selecting {
		for _, other := range class.Pods {
			places = s.appendPlaces(places[:0], other)
			for _, at := range places {
				nodes = append(nodes, at.node)
			}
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
		if cluster.IsHard(c) {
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
		slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, cluster.IsHard)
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
		if cluster.Tolerates(pod.Pod, node) {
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
