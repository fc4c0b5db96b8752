package goal

import (
	"fmt"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/outage"
	"github.com/kube-rebalancer/rebalancer/pkg/planner/internal/board"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
	"github.com/kube-rebalancer/rebalancer/pkg/simulator"
)

// survivalBudget bounds the work of one plan's checks, as outage measures it. Each check places every
// pod of the cluster once for each key, so a large cluster gets through its nodes over several plans.
const survivalBudget = 400_000

// survival is drain.survive. It plays the loss of each domain on the board, and compares the outcome
// with that of the same loss before the plan.
type survival struct {
	board   *board.Board
	domains []outage.Domain
	// start is the cluster before the plan, and gone the nodes that earlier plans have given up.
	start *simulator.Simulator
	gone  []int
	// cameBack are the nodes that were emptied and not removed in time. An autoscaler that is only slow takes them yet.
	cameBack []int

	// today and lostToday are worked out from start when they are first needed.
	census    *outage.Census
	today     *outage.State
	lostToday map[string]*outage.State
	work      int
}

// newSurvival must be called before the board changes.
func newSurvival(b *board.Board, keys []v1alpha1.Key) (*survival, error) {
	s := &survival{board: b, lostToday: map[string]*outage.State{}}
	if len(keys) == 0 {
		return s, nil
	}
	for _, key := range keys {
		domains := outage.Domains(b.Snapshot, string(key))
		if len(domains) == 0 { // A misspelt key would protect nothing.
			return nil, fmt.Errorf("spec.drain.survive: no node has the label %q", key)
		}
		s.domains = append(s.domains, domains...)
	}
	for i, node := range b.Nodes {
		mark := v1alpha1.DrainMarkOf(node.Node)
		if mark.Phase == v1alpha1.DrainDraining || mark.Phase == v1alpha1.DrainEmptied {
			s.gone = append(s.gone, i)
		} else if mark.NotRemovedFrom != "" && removable(b, i) {
			s.cameBack = append(s.cameBack, i)
		}
	}
	s.start = b.Sim.Fork()
	return s, nil
}

// check returns a refusal if, without the nodes that an autoscaler may remove, the loss of a domain would leave
// a workload shorter than it would today.
func (s *survival) check(idle []bool) *protection.Refusal {
	if len(s.domains) == 0 {
		return nil
	}
	if s.work > survivalBudget {
		return protection.Refuse(v1alpha1.ReasonNodeWaiting, "one plan has time to check survive for only so many nodes; this one comes in a later plan")
	}
	if s.census == nil {
		s.census = outage.NewCensus(s.board.Snapshot)
	}
	removed := slices.Clone(s.gone)
	for node := range s.board.Nodes {
		stillEmpty := slices.Contains(s.cameBack, node) && !s.board.InUse(node)
		if s.board.Closed(node) || idle[node] || stillEmpty {
			removed = append(removed, node)
		}
	}
	planned := outage.Settle(s.census, s.board.Sim, outage.Changes{Removed: removed})
	s.work += planned.Work
	for i, domain := range s.domains {
		lost := planned.Lose(domain.Nodes)
		s.work += lost.Work
		if !slices.ContainsFunc(lost.Outcomes(), outage.Outcome.Short) {
			continue
		}
		worse := lost.WorseThan(s.lossToday(domain))
		if len(worse) > 0 {
			s.domains[0], s.domains[i] = domain, s.domains[0] // It is likely to refuse the next node too.
			return protection.Refuse(v1alpha1.ReasonClusterBuffer, "without the node, the loss of %s would leave %s with %d of %d pods: %s",
				domain.Name, worse[0].Name, worse[0].After, worse[0].Wanted, worse[0].Message)
		}
	}
	return nil
}

func (s *survival) lossToday(domain outage.Domain) *outage.State {
	if s.today == nil {
		s.today = outage.Settle(s.census, s.start, outage.Changes{Removed: s.gone})
	}
	if s.lostToday[domain.Name] == nil {
		s.lostToday[domain.Name] = s.today.Lose(domain.Nodes)
	}
	return s.lostToday[domain.Name]
}
