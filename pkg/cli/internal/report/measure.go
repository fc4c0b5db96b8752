package report

import (
	"fmt"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Measure is the figure that a plan is judged by, before and after.
type Measure struct {
	Title, Before, After, Of string
	// aside is true if Of is a remark, and not the whole of which the figure is a part.
	aside bool
}

// Measure returns the figure that the plan's goal lowers.
func (p *Plan) Measure() Measure {
	s, kind := p.Summary, p.Policy.kind
	switch {
	case kind.Packs:
		return Measure{kind.Figure, fmt.Sprint(s.InUseBefore), fmt.Sprint(s.InUseAfter), fmt.Sprint("of ", s.Nodes), false}
	case kind.Subject == planner.PendingPods:
		return Measure{kind.Figure, fmt.Sprint(s.MisplacedBefore), fmt.Sprint(s.MisplacedAfter), "on " + terminal.Count(s.Nodes, "node"), true}
	case kind.Subject != planner.Nodes:
		return Measure{kind.Figure, fmt.Sprint(s.MisplacedBefore), fmt.Sprint(s.MisplacedAfter), "among " + terminal.Count(s.PodsInScope, "pod"), true}
	case kind.CountsPods && len(p.Policy.Spec.NodeTargets) == 0:
		return Measure{"Pods in scope per node", countRange(p.before), countRange(p.after), "where " + evenShare(p.before) + " would be even", true}
	}
	return Measure{kind.UnmetNodes, fmt.Sprint(s.UnmetBefore), fmt.Sprint(s.UnmetAfter), fmt.Sprint("of ", s.Nodes), false}
}

func misplaced(in planner.Input, survey *planner.Survey) int {
	if planner.GoalOf(&in.Request.Spec).Subject != planner.Workloads {
		return len(survey.Breaches)
	}
	return len(rulesBroken(in.Snapshot, survey.Breaches))
}

func usableCounts(states []NodeState) (counts []int) {
	for _, s := range states {
		if s.Usable {
			counts = append(counts, s.inScope)
		}
	}
	return counts
}

func countRange(states []NodeState) string {
	counts := usableCounts(states)
	if len(counts) == 0 {
		return "0"
	}
	return span(slices.Min(counts), "to", slices.Max(counts))
}

func evenShare(states []NodeState) string {
	counts, pods := usableCounts(states), 0
	for _, count := range counts {
		pods += count
	}
	nodes := max(len(counts), 1)
	return span(pods/nodes, "or", (pods+nodes-1)/nodes)
}

func span(low int, word string, high int) string {
	if low == high {
		return fmt.Sprint(low)
	}
	return fmt.Sprintf("%d %s %d", low, word, high)
}

func (p *Plan) headline() string {
	m := p.Measure()
	if p.Policy.kind.Passive {
		return "Nothing moves until somebody drains a node. report names the workloads that a drain would take down."
	}
	if len(p.Moves) > 0 {
		return fmt.Sprintf("%s. %s: %s -> %s, %s.", terminal.Count(len(p.Moves), "move"), m.Title, m.Before, m.After, m.Of)
	}
	if m.aside {
		m.Before += ","
	}
	return fmt.Sprintf("Nothing moves. %s: %s %s.", m.Title, m.Before, m.Of)
}
