package solver

import (
	"cmp"
	"math"
	"slices"

	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/goal"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// siteWork is about what it costs to size up one node.
const siteWork = 20

// site is a node that would be a good target if some pods left.
type site struct {
	node int
	// blockers must all leave, and short is the room that others must free on top of that.
	blockers []*cluster.Pod
	short    []int64
	// least is a lower bound on the pods that must leave, and gap is short as a share of the node.
	least int
	gap   float64
}

// sites returns up to width of the nodes that so many moves might clear, the nearest first.
func (t *trip) sites(helpers, width int) []site {
	pool := t.pool(t.pod)
	if held := t.Board.HeldFor(t.pod); held != board.Nowhere {
		return t.nearest(t.sizeUp([]int{held}, helpers), width)
	}
	if t.from != board.Nowhere || len(pool.Nodes) < largePool {
		return t.nearest(t.sizeUp(pool.Nodes, helpers), width)
	}
	key := t.siteKey(helpers)
	if nodes := t.surveys[key].unchanged(t.Board, width); len(nodes) == width {
		if nearest := t.nearest(t.sizeUp(nodes, helpers), width); len(nearest) == width {
			return nearest
		}
	}
	all := t.sizeUp(pool.Nodes, helpers)
	t.surveys[key] = newSurvey(t.Board, all)
	return t.nearest(all, width)
}

// sizeUp returns the sites among some nodes, the nearest first.
func (t *trip) sizeUp(nodes []int, helpers int) (sites []site) {
	blockable := t.Board.MayBeBlocked(t.pod)
	for _, node := range nodes {
		if !t.open(node) || t.price.Limit == nil && t.order(node) == goal.Never {
			continue
		}
		t.work += siteWork
		if s, ok := t.site(node, blockable); ok && s.least > 0 && s.least <= helpers {
			sites = append(sites, s)
		}
	}
	slices.SortFunc(sites, func(a, b site) int { return cmp.Or(a.least-b.least, cmp.Compare(a.gap, b.gap), a.node-b.node) })
	return sites
}

// nearest returns the first sites that nothing but other pods keeps the pod from.
func (t *trip) nearest(sites []site, width int) (nearest []site) {
	for _, s := range sites {
		if len(nearest) == width {
			break
		}
		if t.prepare(); !t.rules.Skews(t.from, s.node) && !t.filters()[0].Hopeless(s.node) {
			nearest = append(nearest, s)
		}
	}
	return nearest
}

func (t *trip) site(node int, blockable bool) (site, bool) {
	b, purpose := t.Board, cmp.Or(t.helps, t.pod)
	s, limit := site{node: node, short: make([]int64, len(t.asks))}, b.Allocatable(node)[:b.Room]
	if t.price.Limit != nil {
		limit = t.price.Limit(node)
	}
	if blockable {
		t.work += tripWork
		s.blockers = slices.Concat(b.Repelling(t.pod, node), b.HoldingPorts(t.pod, node))
		slices.SortFunc(s.blockers, board.ByName)
		s.blockers = slices.Compact(s.blockers)
	}
	if slices.ContainsFunc(s.blockers, func(pod *cluster.Pod) bool { return !t.mayStepAside(pod, purpose) }) {
		return s, false
	}
	for r := range limit {
		if t.asks[r] > 0 || t.price.Limit != nil {
			s.short[r] = t.asks[r] + b.Taken(node)[r] - limit[r]
		}
		for _, blocker := range s.blockers {
			if b.At(blocker) == node {
				s.short[r] -= b.Has(blocker)[r]
			}
		}
		if s.short[r] = max(s.short[r], 0); s.short[r] == 0 {
			continue
		}
		count, enough := t.offer(node, purpose).fewestHolding(r, s.short[r])
		if !enough {
			return s, false
		}
		s.least, s.gap = max(s.least, count), s.gap+load.Share(s.short[r], b.Allocatable(node)[r])
	}
	s.least += len(s.blockers)
	return s, true
}

// offer is the room of the pods on a node that may step aside, as of a version of the node.
type offer struct {
	version int
	// held has the amounts of each resource, the largest first.
	held [][]int64
}

// offerKey has all that decides which of a node's pods may step aside.
type offerKey struct {
	node     int
	priority int32
	waived   waiver
}

func (s *Solver) offer(node int, purpose *cluster.Pod) *offer {
	key := offerKey{node, math.MaxInt32, s.waived}
	if purpose.Spec.NodeName == "" {
		key.priority = corev1helpers.PodPriority(purpose.Pod)
	}
	if known := s.offers[key]; known != nil && known.version == s.Board.Version(node) {
		return known
	}
	o := &offer{s.Board.Version(node), make([][]int64, len(s.Board.Resources))}
	s.work += 30 * len(s.Board.Residents(node))
	for _, pod := range s.Board.Residents(node) {
		if s.mayStepAside(pod, purpose) {
			for r, amount := range s.Board.Has(pod) {
				o.held[r] = append(o.held[r], amount)
			}
		}
	}
	for _, amounts := range o.held {
		slices.SortFunc(amounts, func(a, b int64) int { return cmp.Compare(b, a) })
	}
	s.offers[key] = o
	return o
}

// fewestHolding returns how many pods must step aside at least to free an amount of one resource.
func (o *offer) fewestHolding(r int, amount int64) (count int, enough bool) {
	for ; amount > 0 && count < len(o.held[r]); count++ {
		amount -= o.held[r][count]
	}
	return count, amount <= 0
}

func (s *Solver) mayStepAside(pod, purpose *cluster.Pod) bool {
	if s.Board.Away(pod) || !s.Request.Member[s.Board.At(pod)] {
		return false
	}
	refusal := s.standsFirm(pod, purpose)
	return refusal == nil || s.waives(refusal)
}

var outranks = protection.Refuse(v1alpha1.ReasonPriority, "its priority is above that of the Pending pod")

// standsFirm returns why a pod does not make way for another, or nil.
func (s *Solver) standsFirm(pod, purpose *cluster.Pod) *protection.Refusal {
	priority := corev1helpers.PodPriority
	if purpose.Spec.NodeName == "" && priority(pod.Pod) > priority(purpose.Pod) && !pod.PartOfNode() {
		return outranks
	}
	return s.Protected(pod)
}

// waiver says which refusals a chain may pass over, to find out what is in the way.
type waiver int

const (
	waiveNone waiver = iota
	waivePassing
	waiveAll
)

func (s *Solver) waives(r *protection.Refusal) bool {
	return s.waived == waivePassing && r.Reason.LiftedByTime() || s.waived == waiveAll && r.Reason != v1alpha1.ReasonDaemonSet
}

// others returns the pods on a site that may step aside, besides its blockers.
func (s *Solver) others(at site, purpose *cluster.Pod) []*cluster.Pod {
	return s.leastMissed(s.Board.Residents(at.node), func(other *cluster.Pod) bool {
		return s.mayStepAside(other, purpose) && !slices.Contains(at.blockers, other)
	})
}
