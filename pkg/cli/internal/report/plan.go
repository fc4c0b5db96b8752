package report

import (
	"cmp"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// Plan is what plan prints.
type Plan struct {
	Summary Summary `json:"summary"`
	// Moves are in execution order.
	Moves   []v1alpha1.PlannedMove `json:"moves"`
	Blocked []v1alpha1.BlockedPod  `json:"blocked"`
	// Placed are the Pending pods that get room.
	Placed []Placed `json:"placed"`
	// Nodes are those that give or take a pod, or whose goal is unmet.
	Nodes    []NodeChange `json:"nodes"`
	Advice   []string     `json:"advice"`
	Warnings []string     `json:"warnings"`
	Policy   Policy       `json:"policy"`

	in            planner.Input
	made          *planner.Report
	members       []int        // the request's nodes
	changes       []NodeChange // of all nodes
	priced        bool         // any node
	before, after []NodeState  // of all the request's nodes
}

// Summary is a plan's totals.
type Summary struct {
	Nodes       int `json:"nodes"`
	PodsInScope int `json:"podsInScope"`
	UnmetBefore int `json:"unmetNodesBefore"`
	UnmetAfter  int `json:"unmetNodesAfter"`
	// MisplacedBefore and MisplacedAfter count workloads for repair and share, and pods for recycle and makeRoom.
	MisplacedBefore int             `json:"misplacedBefore"`
	MisplacedAfter  int             `json:"misplacedAfter"`
	InUseBefore     int             `json:"nodesInUseBefore"`
	InUseAfter      int             `json:"nodesInUseAfter"`
	BufferBefore    v1alpha1.Buffer `json:"bufferBefore"`
	BufferAfter     v1alpha1.Buffer `json:"bufferAfter"`
	// The savings come once the emptied nodes are removed. They leave out UnpricedNodes.
	HourlySavings  float64  `json:"hourlySavings"`
	MonthlySavings float64  `json:"monthlySavings"`
	UnpricedNodes  []string `json:"unpricedNodes"`
}

// NodeChange is what a plan does to one node.
type NodeChange struct {
	Name   string    `json:"name"`
	Before NodeState `json:"before"`
	After  NodeState `json:"after"`
	Gives  int       `json:"gives"`
	Takes  int       `json:"takes"`
	// Outcome is the change in a word or two.
	Outcome string `json:"outcome"`
	// Refusal is why a drain leaves the node as it is.
	Refusal *protection.Refusal `json:"refusal,omitempty"`
	// PinnedBy lists the pods whose own reasons keep such a node in use.
	PinnedBy    []Pin    `json:"pinnedBy,omitempty"`
	HourlyPrice *float64 `json:"hourlyPrice,omitempty"`
}

// NewPlan presents a plan. warnings are those of reading the cluster.
func NewPlan(in planner.Input, made *planner.Report, warnings []string) (*Plan, error) {
	nodes, err := members(in)
	if err != nil {
		return nil, err
	}
	p := &Plan{
		Summary: Summary{Nodes: len(nodes), PodsInScope: made.InScope, UnmetAfter: made.Unmet, BufferBefore: made.Before.Buffer, BufferAfter: made.After.Buffer},
		Moves:   []v1alpha1.PlannedMove{}, Blocked: orEmpty(made.Blocked), Placed: []Placed{}, Nodes: []NodeChange{},
		Warnings: orEmpty(slices.Concat(warnings, made.Warnings)),
		in:       in, made: made, members: nodes, changes: changesOf(in, made),
		before: statesOf(&made.Before, nodes), after: statesOf(&made.After, nodes),
	}
	p.Summary.MisplacedBefore, p.Summary.MisplacedAfter = misplaced(in, &made.Before), misplaced(in, &made.After)
	for _, node := range nodes {
		if made.Before.Nodes[node].InUse {
			p.Summary.InUseBefore++
		}
		if made.After.Nodes[node].InUse {
			p.Summary.InUseAfter++
		}
	}
	p.Policy = policyOf(in, p.before)
	for _, move := range made.Moves {
		p.Moves = append(p.Moves, move.Summary())
	}
	for _, change := range p.changes {
		if change.Before.Unmet {
			p.Summary.UnmetBefore++
		}
		if change.Outcome != "" {
			p.Nodes = append(p.Nodes, change)
		}
	}
	slices.SortStableFunc(p.Nodes, func(a, b NodeChange) int { return worstFirst(a.Before, b.Before) })
	for _, placement := range made.Pending {
		if placement.Refusal == nil {
			p.Placed = append(p.Placed, Placed{placement.Pod.Namespace, placement.Pod.Name, placement.Node})
		}
	}
	p.addSavings(in, made)
	p.Advice = orEmpty(append(p.advise(), p.pendingAdvice()...))
	return p, nil
}

// changesOf returns a change for each node of the snapshot, in its order.
func changesOf(in planner.Input, made *planner.Report) []NodeChange {
	changes, byName := make([]NodeChange, len(made.Before.Nodes)), map[string]*NodeChange{}
	for i, node := range made.Before.Nodes {
		changes[i] = NodeChange{Name: node.Name, Before: stateOf(&made.Before, i), After: stateOf(&made.After, i)}
		if hourly, known := price.Of(in.Snapshot.Nodes[i].Node, in.PriceTable); known {
			changes[i].HourlyPrice = &hourly
		}
		byName[node.Name] = &changes[i]
	}
	for _, move := range made.Moves {
		byName[move.Pod.Spec.NodeName].Gives++
		byName[move.To].Takes++
	}
	words := planner.GoalOf(&in.Request.Spec).Words
	drains := map[string]planner.Drain{}
	for _, drain := range made.Drains {
		drains[drain.Node] = drain
		byName[drain.Node].Refusal = drain.Refusal
		if drain.Refusal == nil {
			byName[drain.Node].Outcome = words.Met // also if it has no pod to give
		}
	}
	for _, pod := range made.Blocked {
		if drains[pod.Node].PinnedBy(pod) {
			c := byName[pod.Node]
			c.PinnedBy = append(c.PinnedBy, Pin{pod.Namespace, pod.Pod, pod.Reason})
		}
	}
	for _, c := range byName {
		switch {
		case c.After.Unmet:
			c.Outcome = words.Unmet
		case c.Gives > c.Takes, c.Gives > 0 && c.Before.Unmet:
			c.Outcome = words.Met
		case c.Takes > 0:
			c.Outcome = "takes " + terminal.Count(c.Takes, "pod")
		case c.Before.Unmet:
			c.Outcome = cmp.Or(c.Outcome, "no longer to change")
		}
	}
	return changes
}

func (c *NodeChange) touched() bool { return c.Gives+c.Takes > 0 }
