package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/load"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Nodes is what nodes prints.
type Nodes struct {
	// Nodes are the overloaded ones first, and the fullest first.
	Nodes      []Node          `json:"nodes"`
	Overloaded int             `json:"overloaded"`
	Buffer     v1alpha1.Buffer `json:"buffer"`

	resources []corev1.ResourceName
	line      string
	// source is what the bars show, and beside the title of the figure next to them, if there is one.
	source, beside string
}

// Node is one row of Nodes.
type Node struct {
	Name string `json:"name"`
	NodeState
	// Status tells whether it is overloaded, and why it takes no pods.
	Status []string `json:"status"`
}

// NewNodes presents the nodes that shown selects, under a request with a load goal.
func NewNodes(in planner.Input, survey *planner.Survey, shown labels.Selector) (*Nodes, error) {
	picked, err := members(in)
	if err != nil {
		return nil, err
	}
	picked = slices.DeleteFunc(picked, func(i int) bool { return !shown.Matches(labels.Set(in.Snapshot.Nodes[i].Labels)) })
	if len(picked) == 0 {
		return nil, fmt.Errorf("no node matches %s", shown)
	}
	states := statesOf(survey, picked)
	n := &Nodes{Buffer: survey.Buffer, resources: survey.Resources, line: describeLine(states) + planner.GoalOf(&in.Request.Spec).Line(&in.Request.Spec)}
	n.source = describeSource(in)
	for i, state := range states {
		node := in.Snapshot.Nodes[picked[i]].Node
		row := Node{Name: node.Name, NodeState: state, Status: orEmpty(conditionsOf(node))}
		if in.Usage != nil {
			n.compare(in, in.Snapshot.Nodes[picked[i]], &row)
		}
		if state.Load[0].Unknown {
			row.Status = append(row.Status, "NoReading")
		}
		if state.Unmet {
			n.Overloaded++
			row.Status = slices.Insert(row.Status, 0, "Overloaded")
		}
		n.Nodes = append(n.Nodes, row)
	}
	slices.SortStableFunc(n.Nodes, func(a, b Node) int { return worstFirst(a.NodeState, b.NodeState) })
	return n, nil
}

// compare gives a node's CPU and memory both ways, if its use is known. Just after a move that is a range,
// whose lower end, by which the node gives pods, would make it look idle.
func (n *Nodes) compare(in planner.Input, node *cluster.Node, row *Node) {
	use, known := in.Usage.Nodes[node.Name]
	for r := range row.Load {
		l := &row.Load[r]
		if amount, measured := use.Most.Of(l.Resource); known && measured {
			l.Requested = new(percent(load.Of(node.Info, l.Resource)))
			l.Used = new(percent(load.Share(amount, load.Allocatable(node.Info, l.Resource))))
			n.beside = usedTitle
			if in.Request.Spec.ByUsage() {
				n.beside, l.Percent = "REQUESTED", *l.Used
			}
		}
	}
}

const usedTitle = "USED"

// columns returns a node's cells for one resource.
func (n *Nodes) columns(node *Node, l Load) []terminal.Text {
	_, measured := load.Use{}.Of(l.Resource)
	other := l.Requested
	if n.beside == usedTitle {
		other = l.Used
	}
	switch {
	case l.Resource == corev1.ResourcePods:
		return []terminal.Text{l.style().Sprintf("%d (%s)", node.Pods, l)}
	case !measured || n.beside == "":
		return []terminal.Text{l.bar()}
	case other == nil:
		return []terminal.Text{l.bar(), terminal.Dim.Of("?")}
	}
	return []terminal.Text{l.bar(), terminal.Plain.Sprintf("%.0f%%", math.Round(*other))}
}

func conditionsOf(node *corev1.Node) (conditions []string) {
	if _, ready := cluster.ReadySince(node); !ready {
		conditions = append(conditions, "NotReady")
	}
	if node.Spec.Unschedulable {
		conditions = append(conditions, "Cordoned")
	}
	if cluster.Departing(node) {
		conditions = append(conditions, "Departing")
	}
	return conditions
}

// Write prints up to limit nodes, or all for 0. If that leaves some out, a
// histogram stands in for them.
func (n *Nodes) Write(out *terminal.Printer, limit int) {
	shown := n.Nodes
	if limit > 0 && limit < len(shown) {
		shown = shown[:limit]
	}
	var rows [][]terminal.Text
	for _, node := range shown {
		row := terminal.Row(node.Name)
		for _, l := range node.Load {
			row = append(row, n.columns(&node, l)...)
		}
		style := terminal.Yellow
		if node.Unmet {
			style = terminal.Red
		}
		rows = append(rows, append(row, style.Of(strings.Join(node.Status, ","))))
	}
	titles := resourceTitles(n.resources)
	if n.beside != "" {
		titles = slices.Concat([]string{titles[0], n.beside, titles[1], n.beside}, titles[2:])
	}
	out.Table(slices.Concat([]string{"NODE"}, titles, []string{"STATUS"}), rows)
	if omitted := len(n.Nodes) - len(shown); omitted > 0 {
		out.Line(terminal.Dim.Sprintf("... and %s; --limit 0 lists them.", terminal.Count(omitted, "more node")))
		out.Line()
		n.writeHistogram(out)
	}
	out.Line()
	out.Line(terminal.Bold.Sprintf("Overloaded nodes: %d of %d.", n.Overloaded, len(n.Nodes)))
	out.Linef("Line:   %s", n.line)
	out.Linef("Load:   %s", n.source)
	out.Linef("Buffer: %s", describeBuffer(n.Buffer))
}

func (n *Nodes) writeHistogram(out *terminal.Printer) {
	const bands, width = 10, 40
	var all, overloaded [bands]int
	for _, node := range n.Nodes {
		band := min(max(int(math.Ceil(node.fullest().Percent/10))-1, 0), bands-1)
		all[band]++
		if node.Unmet {
			overloaded[band]++
		}
	}
	most := slices.Max(all[:])
	cells := func(count int) int { return (count*width + most - 1) / most }
	var rows [][]terminal.Text
	for band := bands - 1; band >= 0; band-- {
		title := fmt.Sprintf("%d%% to %d%%", 10*band, 10*band+10)
		if band == bands-1 {
			title = "over 90%"
		}
		red := cells(overloaded[band])
		bar := append(terminal.Red.Of(strings.Repeat("█", red)), terminal.Green.Of(strings.Repeat("█", cells(all[band])-red))...)
		rows = append(rows, append(terminal.Row(title, fmt.Sprint(all[band]), fmt.Sprint(overloaded[band])), bar))
	}
	out.Table([]string{"FULLEST RESOURCE", "NODES", "OVERLOADED", ""}, rows)
}
