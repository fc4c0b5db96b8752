package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/whatif"
)

// Overview is what report prints.
type Overview struct {
	Nodes   int             `json:"nodes"`
	Pods    int             `json:"pods"`
	Buffer  v1alpha1.Buffer `json:"buffer"`
	Summary Verdict         `json:"summary"`
	// Recommended are the requests to add. Outlook has them, and those in force, at rest.
	Recommended Recommendation `json:"recommended"`
	Outlook     *Outlook       `json:"outlook"`
	Risks       *whatif.Risks  `json:"risks"`
	Findings    []*Finding     `json:"findings"`
	Drains      *DrainRisks    `json:"drains"`
	Warnings    []string       `json:"warnings"`
	// Spend is absent if no node has a price.
	Spend *Spend `json:"spend,omitempty"`
	// Autoscalers says what removes nodes, and how to work with it.
	Autoscalers []string `json:"autoscalers"`

	time time.Time
	// zoned is true if any node is in a zone.
	zoned bool
}

// Verdict is the lines that a report opens with.
type Verdict struct {
	AtRisk []string `json:"atRisk"`
	Wasted string   `json:"wasted"`
	Next   string   `json:"next"`
}

// Complete fills in what follows from the outlook, the findings and the drains. warnings are those of reading the cluster.
func (o *Overview) Complete(in planner.Input, warnings []string) {
	now := o.Outlook.Before
	o.Nodes, o.Buffer, o.Risks, o.Spend, o.time = now.Nodes, now.Buffer, now.Risks, now.Spend, in.Now
	for _, node := range in.Snapshot.Nodes {
		o.Pods += len(node.Pods)
		o.zoned = o.zoned || node.Labels[corev1.LabelTopologyZone] != ""
	}
	o.Warnings = withAll(orEmpty(slices.Clone(warnings)), o.Outlook.Warnings)
	for _, f := range o.Findings {
		if f.plan != nil && f.Moves == 0 { // These warn only of what the input lacks.
			o.Warnings = withAll(o.Warnings, f.plan.Warnings)
		}
	}
	o.Summary = Verdict{o.atRisk(), o.wasted(), o.next()}
}

// atRisk lists what is down, then what the next drain or failure would bring down, and then the other faults.
func (o *Overview) atRisk() []string {
	lines := []string{}
	if o.Alarm() != "" {
		lines = append(lines, o.Alarm())
	}
	if count := len(o.Drains.Workloads); count > 0 {
		lines = append(lines, terminal.Count(count, "workload")+" that a drain would take down or hang on")
	}
	fatal := counted(counter{len(o.Risks.FatalZones), "zone", ""}, counter{len(o.Risks.FatalNodes), "node", ""})
	if len(fatal) > 0 {
		lines = append(lines, strings.Join(fatal, " and ")+" whose loss would leave a workload short")
	}
	var faults []counter
	for _, f := range o.Wrong() {
		faults = append(faults, counter{f.Found, f.Noun, f.Tail})
	}
	if len(faults) > 0 {
		lines = append(lines, strings.Join(counted(faults...), "; "))
	}
	return lines
}

// counter is a number of things, and the words that go with it.
type counter struct {
	count      int
	noun, tail string
}

// counted words the counters that are not zero.
func counted(counters ...counter) (phrases []string) {
	for _, c := range counters {
		if c.count > 0 {
			phrases = append(phrases, terminal.Count(c.count, c.noun)+c.tail)
		}
	}
	return phrases
}

// wasted says what the requests would save or, failing that, what could be saved if something were different.
func (o *Overview) wasted() string {
	if o.Outlook.Savings() != "" && len(o.Risks.EmptyNodes) > 0 {
		return o.Outlook.Savings() + ". That is besides " + terminal.Count(len(o.Risks.EmptyNodes), "empty node")
	}
	if o.Outlook.Savings() != "" {
		return o.Outlook.Savings()
	}
	if len(o.Possible()) == 0 {
		return o.wastedAnyway()
	}
	most := slices.MaxFunc(o.Possible(), func(a, b *Finding) int { return a.best.plan.Mended() - b.best.plan.Mended() })
	could := fmt.Sprintf("%d of %s could be emptied", most.best.plan.Mended(), terminal.Count(o.Nodes, "node"))
	switch {
	case most.best.plan.Mended() == 0:
		return "no node can go without giving something up"
	case most.Request != "" && o.Outlook.unremoved == 0:
		return could + ", but request " + most.Request + " is set to leave them"
	}
	return could + ", but nothing was seen that would then remove a node"
}

// wastedAnyway is wasted for a cluster in which no node is worth emptying.
func (o *Overview) wastedAnyway() string {
	switch {
	case len(o.Risks.EmptyNodes) > 0:
		return terminal.Count(len(o.Risks.EmptyNodes), "empty node")
	case slices.ContainsFunc(o.Findings, func(f *Finding) bool { return f.Optional && f.LeftOut != "" }):
		return "some nodes might go, but emptying them is left out. The notes below say why"
	}
	return "nothing found"
}

// next is the one thing to do.
func (o *Overview) next() string {
	switch count := len(o.Recommended.Requests); {
	case len(o.Risks.NotReadyNodes) > 0 && len(o.Risks.Down) > 0:
		return "first see to " + o.Risks.Down[0].String()
	case count == 1:
		return "apply the new request below. Add -o requests to print it, ready for git" + o.Outlook.drawbacks()
	case count > 1:
		return fmt.Sprintf("apply the %d new requests below. Add -o requests to print them, ready for git", count) + o.Outlook.drawbacks()
	case len(o.Outlook.Moves) > 0:
		return "nothing more to recommend. The requests in force have " + terminal.Count(len(o.Outlook.Moves), "move") + " to go"
	case len(o.atRisk()) > 0:
		return "nothing more to recommend. What is left below needs a change to a workload, more nodes, or your consent"
	}
	return "nothing more to recommend"
}

// Wrong returns the findings that are faults.
func (o *Overview) Wrong() []*Finding { return o.shown(false) }

// Possible returns the findings that would save money.
func (o *Overview) Possible() []*Finding { return o.shown(true) }

func (o *Overview) shown(optional bool) []*Finding {
	return slices.DeleteFunc(slices.Clone(o.Findings), func(f *Finding) bool { return f.Found == 0 || f.LeftOut != "" || f.Optional != optional })
}

// Notes says what was left out, what was looked for in vain, and what could not be.
func (o *Overview) Notes() []string {
	clear := o.risksNotFound()
	var notes, skipped []string
	for _, f := range o.Findings {
		switch title := midSentence(f.Title); {
		case f.Skipped != "":
			skipped = append(skipped, fmt.Sprintf("Not looked for: %s, as %s.", title, f.Skipped))
		case f.Found == 0 && f.LeftOut != "":
			notes = append(notes, fmt.Sprintf("Left out: %s, as %s.", title, f.LeftOut))
		case f.Found == 0:
			clear = append(clear, title)
		case f.LeftOut != "":
			notes = append(notes, fmt.Sprintf("Left out: %s (%d), as %s.", title, f.Found, f.LeftOut))
		}
	}
	if len(o.Drains.Workloads) == 0 {
		clear = append(clear, "workloads that a drain would take down or hang on")
	}
	if len(clear) > 0 {
		notes = append(notes, "None found: "+strings.Join(clear, "; ")+".")
	}
	return append(notes, skipped...)
}

func midSentence(title string) string { return strings.ToLower(title[:1]) + title[1:] }
