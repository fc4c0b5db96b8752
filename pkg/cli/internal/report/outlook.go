package report

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/whatif"
)

// Outlook is the cluster as a set of requests would leave it. plan prints it for several requests, and
// report for those that it recommends and those in force.
type Outlook struct {
	// Requests are by rank, and Moves in the order of their turns.
	Requests []*Part       `json:"requests"`
	Moves    []RequestMove `json:"moves"`
	Before   *Scene        `json:"before"`
	After    *Scene        `json:"after"`
	// RemovedNodes are those that are emptied and that an autoscaler then removes, which brings the savings.
	RemovedNodes   []string `json:"removedNodes"`
	HourlySavings  float64  `json:"hourlySavings"`
	MonthlySavings float64  `json:"monthlySavings"`
	// AtRest is false if pods still moved in the last runs that were played.
	AtRest   bool     `json:"atRest"`
	Warnings []string `json:"warnings"`

	time time.Time
	// unpriced are the removed nodes that have no price, and unremoved counts the emptied ones that stay.
	unpriced  []string
	unremoved int
}

// Part is what one request of a set does.
type Part struct {
	Name string `json:"name"`
	// New is true if report recommends it, and false if the cluster or the files have it.
	New   bool `json:"new"`
	Moves int  `json:"moves"`
	// Mended counts the nodes, workloads or pods that it no longer objects to, and Outcome puts that into words.
	Mended  int    `json:"mended"`
	Outcome string `json:"outcome"`
	// Removed counts the nodes that it empties and that an autoscaler then removes.
	Removed int `json:"removedNodes"`
	// Blocked says why pods stay in its last run.
	Blocked []v1alpha1.BlockedSummary `json:"blocked"`

	request *v1alpha1.RebalanceRequest
}

// RequestMove is a move, and the request that makes it. A replacement goes by the name of the pod that it replaces.
type RequestMove struct {
	Request string `json:"request"`
	v1alpha1.PlannedMove
}

// Scene is the whole cluster at one moment.
type Scene struct {
	Nodes  int             `json:"nodes"`
	Buffer v1alpha1.Buffer `json:"buffer"`
	// Fullest is the highest load of any node, by requests.
	Fullest Load `json:"fullest"`
	// Spend is absent if no node has a price.
	Spend *Spend        `json:"spend,omitempty"`
	Risks *whatif.Risks `json:"risks"`

	names   []string
	states  []NodeState
	pending int
}

// NewScene presents the survey of an input that has no request.
func NewScene(in planner.Input, survey *planner.Survey, risks *whatif.Risks) *Scene {
	s := &Scene{Nodes: len(survey.Nodes), Buffer: survey.Buffer, Spend: spendOf(in), Risks: risks, pending: len(in.Snapshot.Pending)}
	for i, node := range survey.Nodes {
		s.names, s.states = append(s.names, node.Name), append(s.states, stateOf(survey, i))
	}
	s.Fullest = slices.MinFunc(s.states, worstFirst).fullest()
	return s
}

// NewOutlook presents a course. Its scenes are left for the caller to fill in.
func NewOutlook(course *planner.Course) (*Outlook, error) {
	o := &Outlook{Requests: []*Part{}, Moves: []RequestMove{}, RemovedNodes: []string{}, Warnings: []string{}, AtRest: course.AtRest, time: course.End.Now}
	for _, request := range course.Requests {
		o.Requests = append(o.Requests, newPart(request))
	}
	var removed []*corev1.Node
	for i := range course.Turns {
		turn := &course.Turns[i]
		err := o.add(turn)
		if err != nil {
			return nil, fmt.Errorf("request %s: %w", turn.Request.Name, err)
		}
		removed = append(removed, turn.Removed...)
	}
	for _, node := range removed {
		o.RemovedNodes = append(o.RemovedNodes, node.Name)
	}
	saved := price.Saved(removed, course.End.PriceTable)
	o.HourlySavings, o.MonthlySavings, o.unpriced = saved.Hourly, saved.Monthly, saved.Unpriced
	for _, part := range o.Requests {
		part.Outcome = part.outcome(course.Faults[part.Name])
	}
	return o, nil
}

func (o *Outlook) add(turn *planner.Turn) error {
	plan, err := NewPlan(turn.Input, &turn.Report, nil)
	if errors.Is(err, ErrNoNodes) {
		return nil // Its pool may be empty for now, or have been removed by an earlier turn.
	}
	if err != nil {
		return err
	}
	part := o.Part(turn.Request.Name)
	part.Moves += len(plan.Moves)
	part.Mended += plan.Mended()
	part.Removed += len(turn.Removed)
	part.Blocked = orEmpty(planner.Summarize(plan.Blocked))
	for _, move := range plan.Moves {
		o.Moves = append(o.Moves, RequestMove{part.Name, move})
	}
	if plan.Policy.kind.ClosesNodes {
		o.unremoved += max(plan.Mended()-len(turn.Removed), 0)
	}
	o.Warn(plan.Warnings...)
	return nil
}

// AddPassive adds a request that moves nothing by itself, and so changes nothing else in the outlook.
func (o *Outlook) AddPassive(request *v1alpha1.RebalanceRequest) {
	part := newPart(request)
	part.Outcome = part.outcome(nil)
	o.Requests = append(o.Requests, part)
}

func newPart(request *v1alpha1.RebalanceRequest) *Part {
	return &Part{Name: request.Name, Blocked: []v1alpha1.BlockedSummary{}, request: request}
}

// Warn adds the warnings that are not there yet.
func (o *Outlook) Warn(warnings ...string) { o.Warnings = withAll(o.Warnings, warnings) }

func withAll(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Part returns that of the named request, or nil.
func (o *Outlook) Part(name string) *Part {
	i := slices.IndexFunc(o.Requests, func(p *Part) bool { return p.Name == name })
	if i < 0 {
		return nil
	}
	return o.Requests[i]
}

func (p *Part) outcome(fault error) string {
	kind := planner.GoalOf(&p.request.Spec)
	switch {
	case fault != nil:
		return "cannot be planned: " + fault.Error()
	case !p.request.InForce():
		return "is suspended, a dry run or finished"
	case kind.Passive:
		return "starts replacements first in anybody's drain"
	case p.Moves == 0:
		return "has nothing to move"
	case p.Mended == 0:
		return "gets part of the way"
	}
	return effectOf(kind, p.Mended)
}

// Savings says how many nodes go and what they cost, or is empty if none does.
func (o *Outlook) Savings() string {
	if len(o.RemovedNodes) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %s could go", len(o.RemovedNodes), terminal.Count(o.Before.Nodes, "node")) +
		costOf(o.MonthlySavings, len(o.unpriced), len(o.RemovedNodes))
}

// costOf continues a sentence about some nodes with what they cost, as far as that is known.
func costOf(monthly float64, unpriced, nodes int) string {
	switch unpriced {
	case nodes:
		return "; --prices would say what that saves"
	case 0:
		return fmt.Sprintf(", which saves %.2f a month", monthly)
	}
	return fmt.Sprintf(", which saves at least %.2f a month", monthly)
}
