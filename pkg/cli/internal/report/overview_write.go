package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
)

// Write prints the verdict, then the requests and the cluster that they leave, and then the evidence.
func (o *Overview) Write(out *terminal.Printer) {
	o.writeVerdict(out)
	if len(o.Outlook.Requests) > 0 {
		out.Line()
		o.Outlook.writeTotals(out)
	}
	o.Drains.write(out)
	for _, waste := range []bool{false, true} {
		for _, g := range o.RiskGroups(waste) {
			g.write(out)
		}
		for _, f := range o.shown(waste) {
			f.write(out)
		}
	}
	out.Line()
	for _, note := range slices.Concat(o.Outlook.Caveats(), o.Autoscalers, o.Notes()) {
		out.Linef("%s", note)
	}
}

// Size says how large and how full the cluster is. The buffer's word, such as Healthy, speaks only of free
// room, so it is left out while something is down.
func (o *Overview) Size() string {
	text := fmt.Sprintf("%s and %s. ", terminal.Count(o.Nodes, "node"), terminal.Count(o.Pods, "pod"))
	if o.Alarm() != "" {
		return text + fmt.Sprintf("The nodes in service have %d%% of CPU and %d%% of memory free.", o.Buffer.CPU, o.Buffer.Memory)
	}
	return text + "Buffer: " + describeBuffer(o.Buffer)
}

func (o *Overview) writeVerdict(out *terminal.Printer) {
	out.Linef("%s", o.Size())
	if o.Spend != nil {
		out.Linef("Spend: %s.", o.Spend)
	}
	out.Line()
	label := "At risk: "
	for _, risk := range o.Summary.AtRisk {
		out.Line(terminal.Bold.Of(label), terminal.Red.Of(risk+"."))
		label = "         "
	}
	if len(o.Summary.AtRisk) == 0 {
		out.Line(terminal.Bold.Of(label), terminal.Plain.Of("nothing found."))
	}
	out.Line(terminal.Bold.Of("Wasted:  "), terminal.Plain.Of(o.Summary.Wasted+"."))
	out.Line(terminal.Bold.Of("Next:    "), terminal.Green.Of(o.Summary.Next+"."))
}

func (f *Finding) write(out *terminal.Printer) {
	style := terminal.Red
	if f.Optional {
		style = terminal.Yellow
	}
	out.Line()
	out.Line(terminal.Bold.Of(f.Title+": "), style.Sprintf("%d", f.Found))
	out.Linef("  %s", terminal.Some(f.Names, 3))
	out.Linef("  %s", f.Outcome())
	if f.Obstacles() != "" {
		out.Linef("  Pods that stay: %s.", f.Obstacles())
	}
	for _, trade := range f.Trades() {
		out.Linef("  %s", trade)
	}
}

// WriteHTML writes one page that loads nothing and runs no script.
func (o *Overview) WriteHTML(w io.Writer) error {
	requests, err := o.Recommended.YAML()
	if err != nil {
		return err
	}
	return writePage(w, "overview.html", struct {
		*Overview
		stamp
		RequestsYAML string
	}{o, stampOf("Cluster report", o.time), requests})
}
