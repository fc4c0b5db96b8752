package report

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/whatif"
)

// riskGroup is one list of an Overview's risks, in words.
type riskGroup struct {
	Title string
	Risks []whatif.Risk
	// Grave is true for what is down, or would stay down after one failure.
	Grave bool
	// Waste is true for what costs money, but puts nothing at risk.
	Waste bool
	// NeedsZones is true for what is not looked for in a cluster without zones.
	NeedsZones bool
	// Shifts is true for what moves can make better or worse.
	Shifts bool
	// Command tells more.
	Command string
}

func riskGroupsOf(r *whatif.Risks) []riskGroup {
	const loseEach = "kubectl rebalance whatif --lose-each "
	return []riskGroup{
		{Title: "Workloads with no replica running", Risks: r.Down, Grave: true, Shifts: true},
		{Title: "Nodes that are not Ready", Risks: r.NotReadyNodes, Grave: true},
		{Title: "Zones whose loss would leave a workload short", Risks: r.FatalZones, Grave: true, Shifts: true, NeedsZones: true,
			Command: loseEach + corev1.LabelTopologyZone},
		{Title: "Nodes whose loss would leave a workload short", Risks: r.FatalNodes, Grave: true, Shifts: true, Command: loseEach + corev1.LabelHostname},
		{Title: "Single points of failure", Risks: r.SinglePoints, Shifts: true},
		{Title: "Budgets that never allow a disruption", Risks: r.StuckBudgets},
		{Title: "Cordoned nodes", Risks: r.CordonedNodes, Waste: true},
		{Title: "Empty nodes", Risks: r.EmptyNodes, Waste: true},
	}
}

// RiskGroups returns the lists that are not empty, either those of waste or the others.
func (o *Overview) RiskGroups(waste bool) []riskGroup {
	return slices.DeleteFunc(riskGroupsOf(o.Risks), func(g riskGroup) bool { return len(g.Risks) == 0 || g.Waste != waste })
}

// Alarm says what is down now, or is empty.
func (o *Overview) Alarm() string {
	return strings.Join(counted(
		counter{len(o.Risks.NotReadyNodes), "node", " not Ready"},
		counter{len(o.Risks.Down), "workload", " with no replica running"},
	), ", and ")
}

// risksNotFound names the lists that are empty.
func (o *Overview) risksNotFound() (titles []string) {
	for _, g := range riskGroupsOf(o.Risks) {
		if len(g.Risks) == 0 && (o.zoned || !g.NeedsZones) {
			titles = append(titles, midSentence(g.Title))
		}
	}
	return titles
}

func (g riskGroup) write(out *terminal.Printer) {
	style := terminal.Yellow
	if g.Grave {
		style = terminal.Red
	}
	out.Line()
	out.Line(terminal.Bold.Of(g.Title+": "), style.Sprintf("%d", len(g.Risks)))
	out.Linef("  %s", terminal.Some(g.Risks, 3))
	if g.Command != "" {
		out.Line(terminal.Dim.Of("  $ "), terminal.Green.Of(g.Command))
	}
}

// Examples returns the first risks, and says how many more there are.
func (g riskGroup) Examples() []string { return terminal.FirstFew(g.Risks, 6) }
