package report

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
)

// WorkloadExplanation is what explain prints for a Deployment or a StatefulSet.
type WorkloadExplanation struct {
	WorkloadName
	Before WorkloadState `json:"before"`
	After  WorkloadState `json:"after"`
	Pods   []PodFate     `json:"pods"`
	Advice []string      `json:"advice"`
	Policy Policy        `json:"policy"`
	Background
}

// WorkloadState is a workload at one moment.
type WorkloadState struct {
	Placement
	// Breaks names what it violates of the request's goal.
	Breaks []string `json:"breaks"`
}

// ExplainWorkload presents the part of the plan that concerns one workload's pods. It looks in every namespace if wanted has none.
func (p *Plan) ExplainWorkload(wanted WorkloadName) (*WorkloadExplanation, error) {
	in, made, pods := p.in, p.made, PodsByWorkload(p.in.Snapshot)
	found := slices.DeleteFunc(slices.Collect(maps.Keys(pods)), func(w WorkloadName) bool {
		return w.Kind != wanted.Kind || w.Name != wanted.Name || wanted.Namespace != "" && w.Namespace != wanted.Namespace
	})
	switch {
	case len(found) == 0:
		return nil, fmt.Errorf("no node runs a pod of a %s %q", wanted.Kind, path.Join(wanted.Namespace, wanted.Name))
	case len(found) > 1:
		return nil, fmt.Errorf("%d namespaces have a %s %q; say which is meant with -n", len(found), wanted.Kind, wanted.Name)
	}
	name := found[0]
	e := &WorkloadExplanation{WorkloadName: name, Policy: p.Policy}
	e.Pods = fatesOf(in.Snapshot, made, pods[name])
	guard, err := in.Guard()
	if err != nil {
		return nil, err
	}
	// The plan explains only the pods that its goal objects to. The others get the answer that each would get by itself.
	for i, pod := range pods[name] {
		fate := &e.Pods[i]
		if fate.To == "" && fate.Refusal == nil && !fate.Leaving {
			fate.Refusal = p.Policy.inItsWords(guard.Check(pod))
		}
	}
	slices.SortFunc(e.Pods, func(a, b PodFate) int { return cmp.Compare(a.Pod, b.Pod) })
	var before, after []*cluster.Node
	for _, pod := range e.Pods {
		before, after = append(before, in.Snapshot.Node(pod.Node)), append(after, in.Snapshot.Node(cmp.Or(pod.To, pod.Node)))
	}
	empty := emptyPlacement(in.Snapshot)
	e.Before = WorkloadState{empty.with(before), orEmpty(rulesBroken(in.Snapshot, made.Before.Breaches)[name])}
	e.After = WorkloadState{empty.with(after), orEmpty(rulesBroken(in.Snapshot, made.After.Breaches)[name])}
	e.Advice = adviceFor(e.Pods, &in.Request.Spec)
	return e, e.AddWorkload(in, pods[name])
}

func (e *WorkloadExplanation) summary() string {
	planned, underWay := 0, 0
	for _, pod := range e.Pods {
		if pod.move != nil {
			underWay++
		} else if pod.To != "" {
			planned++
		}
	}
	text := fmt.Sprintf("the plan moves %d of %s", planned, terminal.Count(len(e.Pods), "pod"))
	if underWay > 0 {
		text += fmt.Sprintf(", besides %s under way", terminal.Count(underWay, "move"))
	}
	return text
}

// Write prints the explanation.
func (e *WorkloadExplanation) Write(out *terminal.Printer) {
	var rows [][]terminal.Text
	for _, pod := range e.Pods {
		rows = append(rows, append(terminal.Row(pod.Pod, pod.Node), pod.verdict()))
	}
	e.writeHeadline(out, terminal.Bold.Sprintf("%s in %s: ", e.WorkloadName, e.Namespace), terminal.Plain.Of(e.summary()))
	e.Policy.write(out)
	out.Line()
	header := []string{"", "ZONES", "CAPACITY"}
	if e.Policy.kind.Subject != planner.Nodes { // Such a goal looks at no rule, so it cannot say that none is broken.
		header = append(header, "BREAKS THIS GOAL BY")
	}
	state := func(title string, s WorkloadState) []terminal.Text {
		return terminal.Row(title, counts(s.Zones), counts(s.CapacityTypes), cmp.Or(strings.Join(s.Breaks, ","), "nothing"))[:len(header)]
	}
	out.Table(header, [][]terminal.Text{state("Now", e.Before), state("After the plan", e.After)})
	out.Line()
	out.Table([]string{"POD", "NODE", "PLAN"}, rows)
	e.write(out)
	writeAdvice(out, e.Advice)
}
