package report

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/internal/price"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// Pin is a pod that keeps its node from being emptied.
type Pin struct {
	Namespace string          `json:"namespace"`
	Pod       string          `json:"pod"`
	Reason    v1alpha1.Reason `json:"reason"`
}

func (p Pin) String() string { return fmt.Sprintf("%s/%s (%s)", p.Namespace, p.Pod, p.Reason) }

func (p *Plan) addSavings(in planner.Input, made *planner.Report) {
	hasPrice := func(c NodeChange) bool { return c.HourlyPrice != nil }
	p.priced = p.Policy.kind.Empties && (in.PriceTable != nil || slices.ContainsFunc(p.changes, hasPrice))
	var emptied []*corev1.Node
	for _, drain := range made.Drains {
		if drain.Refusal == nil {
			emptied = append(emptied, in.Snapshot.Node(drain.Node).Node)
		}
	}
	saved := price.Saved(emptied, in.PriceTable)
	p.Summary.HourlySavings, p.Summary.MonthlySavings, p.Summary.UnpricedNodes = saved.Hourly, saved.Monthly, orEmpty(saved.Unpriced)
}

// WarnOfPrices adds a warning for the first few nodes whose price cannot be read, if the plan goes by prices.
func (p *Plan) WarnOfPrices() {
	var faults []string
	for _, node := range p.in.Snapshot.Nodes {
		err := price.Fault(node.Node)
		if err != nil && p.Policy.kind.Empties {
			faults = append(faults, err.Error())
		}
	}
	p.Warnings = append(p.Warnings, faults[:min(len(faults), 3)]...)
}

// Savings puts the savings into words, or is empty if no node has a price.
func (p *Plan) Savings() string {
	if !p.priced {
		return ""
	}
	s := p.Summary
	text := fmt.Sprintf("%s an hour, or %s a month, once the emptied nodes are removed",
		price.Format(s.HourlySavings), price.Format(s.MonthlySavings))
	if len(s.UnpricedNodes) > 0 {
		text += "; no price is known for " + terminal.Some(s.UnpricedNodes, 5)
	}
	return text
}

// Spend is what the nodes cost now.
type Spend struct {
	Hourly  float64 `json:"hourly"`
	Monthly float64 `json:"monthly"`
	// UnpricedNodes are left out of the figures.
	UnpricedNodes []string `json:"unpricedNodes"`
}

func spendOf(in planner.Input) *Spend {
	var nodes []*corev1.Node
	for _, node := range in.Snapshot.Nodes {
		nodes = append(nodes, node.Node)
	}
	sum := price.Saved(nodes, in.PriceTable)
	if len(sum.Unpriced) == len(nodes) {
		return nil
	}
	return &Spend{sum.Hourly, sum.Monthly, orEmpty(sum.Unpriced)}
}

func (s *Spend) String() string {
	text := fmt.Sprintf("%s an hour, or %s a month", price.Format(s.Hourly), price.Format(s.Monthly))
	if len(s.UnpricedNodes) > 0 {
		text += "; no price is known for " + terminal.Some(s.UnpricedNodes, 5)
	}
	return text
}

// Kept returns the nodes that cannot be emptied, the dearest first.
func (p *Plan) Kept() []NodeChange {
	kept := slices.DeleteFunc(slices.Clone(p.Nodes), func(c NodeChange) bool { return c.Refusal == nil })
	slices.SortStableFunc(kept, func(a, b NodeChange) int {
		return cmp.Compare(ptr.Deref(b.HourlyPrice, -1), ptr.Deref(a.HourlyPrice, -1))
	})
	return kept
}

// Cost returns the node's price per hour and per month.
func (c NodeChange) Cost() []string {
	if c.HourlyPrice == nil {
		return []string{"?", "?"}
	}
	return []string{price.Format(*c.HourlyPrice), fmt.Sprintf("%.2f", *c.HourlyPrice*price.HoursPerMonth)}
}

func (p *Plan) writeRefusals(out *terminal.Printer, wide bool) {
	header, kept, few := []string{"NOT DRAINED", "REASON", "DETAIL"}, p.Kept(), 3
	if len(kept) == 0 {
		return
	}
	shown := kept[:min(len(kept), brief)]
	if wide {
		shown, few = kept, len(p.Blocked)
	}
	var rows [][]terminal.Text
	for _, node := range shown {
		row := terminal.Row(node.Name, string(node.Refusal.Reason), node.Refusal.Message)
		if p.priced {
			header = []string{"NOT DRAINED", "PER HOUR", "PER MONTH", "KEPT BY"}
			why := cmp.Or(terminal.Some(node.PinnedBy, few), fmt.Sprintf("%s: %s", node.Refusal.Reason, node.Refusal.Message))
			row = terminal.Row(slices.Concat([]string{node.Name}, node.Cost(), []string{why})...)
		}
		rows = append(rows, row)
	}
	out.Line()
	out.Table(header, rows)
	writeOmitted(out, len(kept)-len(shown), "more node")
}
