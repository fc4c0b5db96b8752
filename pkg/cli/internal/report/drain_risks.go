package report

import (
	"fmt"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
)

// DrainEffect is what somebody else's drain would do about a workload.
type DrainEffect string

// A drain takes a workload down if it leaves none of its pods Ready, and hangs if it may not evict one.
const (
	DrainTakesDown DrainEffect = "Down"
	DrainHangs     DrainEffect = "Hangs"
)

// DrainRisks has the workloads that a drain would take down or hang on.
type DrainRisks struct {
	Workloads []DrainRisk `json:"workloads"`
	// Command makes the surge request, if that would help any.
	Command string `json:"command,omitempty"`
}

// DrainRisk is one such workload.
type DrainRisk struct {
	WorkloadName
	Effect DrainEffect `json:"effect"`
	Cause  string      `json:"cause"`
	// SurgeRefusal is why a surge request would not cover it, if so.
	SurgeRefusal string `json:"surgeRefusal,omitempty"`
}

// Title names the topic.
func (*DrainRisks) Title() string { return "Workloads that a drain would take down or hang on" }

// Helped counts those that a surge request would cover.
func (r *DrainRisks) Helped() (count int) {
	for _, w := range r.Workloads {
		if w.SurgeRefusal == "" {
			count++
		}
	}
	return count
}

// Outcome says what a surge request would do.
func (r *DrainRisks) Outcome() string {
	if r.Helped() == 0 {
		return "A surge request would help none."
	}
	return fmt.Sprintf("Under a surge request, anybody's drain starts the replacement first for %d.", r.Helped())
}

// Text is the workload's line in a report.
func (w DrainRisk) Text() string {
	text := fmt.Sprintf("%s/%s: down, as %s", w.Namespace, w.Name, w.Cause)
	if w.Effect == DrainHangs {
		text = fmt.Sprintf("%s/%s: the drain hangs, as %s", w.Namespace, w.Name, w.Cause)
	}
	if w.SurgeRefusal != "" {
		text += "; no surge, as " + w.SurgeRefusal
	}
	return text
}

func (r *DrainRisks) write(out *terminal.Printer) {
	if len(r.Workloads) == 0 {
		return
	}
	out.Line()
	out.Line(terminal.Bold.Of(r.Title()+": "), terminal.Red.Sprintf("%d", len(r.Workloads)))
	shown := r.Workloads[:min(len(r.Workloads), 3)]
	for _, w := range shown {
		out.Linef("  %s", w.Text())
	}
	if more := len(r.Workloads) - len(shown); more > 0 {
		out.Line(terminal.Dim.Sprintf("  ... and %d more; -o json and -o html list them.", more))
	}
	out.Linef("  %s", r.Outcome())
}
