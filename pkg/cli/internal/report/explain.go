package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kube-rebalancer/rebalancer/pkg/apis/v1alpha1"
	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// PodFate is what a plan does with one pod.
type PodFate struct {
	Namespace string              `json:"namespace"`
	Pod       string              `json:"pod"`
	Node      string              `json:"node"`
	Requests  corev1.ResourceList `json:"requests"`
	// To is where the pod moves, and Refusal why it stays. Neither is set for a
	// pod that is already Leaving, or that need not move.
	To      string              `json:"to,omitempty"`
	Refusal *protection.Refusal `json:"refusal,omitempty"`
	Leaving bool                `json:"leaving,omitempty"`

	// move is the one that is under way, if any.
	move *v1alpha1.PodMove
}

// fateOf returns a pod's fate as it is before any plan.
func fateOf(snapshot *cluster.Snapshot, pod *cluster.Pod) PodFate {
	f := PodFate{Namespace: pod.Namespace, Pod: pod.Name, Node: pod.Spec.NodeName, Requests: corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(pod.Requests.GetMilliCPU(), resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(pod.Requests.GetMemory(), resource.BinarySI),
	}}
	for _, move := range snapshot.Moves {
		if move.Status.Subject.UID == pod.UID && !move.Finished() {
			f.move = move
		}
	}
	f.Leaving = f.move != nil || pod.DeletionTimestamp != nil
	return f
}

// words returns the verdict, its style, and what follows it in plain text.
func (f *PodFate) words() (verdict string, style terminal.Style, detail string) {
	switch {
	case f.move != nil:
		by := "PodMove " + f.move.Name
		if request := f.move.Status.Request.Name; request != "" {
			by = "request " + request
		}
		return "is being moved to " + cmp.Or(f.move.Spec.TargetNode, "another node"), terminal.Green,
			fmt.Sprintf(", by %s (%s)", by, f.move.Status.Phase)
	case f.Leaving:
		return "is terminating", terminal.Plain, ""
	case f.To != "":
		return "moves to " + f.To, terminal.Green, ""
	case f.Refusal != nil:
		return fmt.Sprintf("stays (%s)", f.Refusal.Reason), terminal.Yellow, ": " + f.Refusal.Message
	}
	return "stays", terminal.Plain, ""
}

func (f *PodFate) verdict() terminal.Text {
	verdict, style, detail := f.words()
	return append(style.Of(verdict), terminal.Plain.Of(detail)...)
}

// PodExplanation is what explain prints for a pod.
type PodExplanation struct {
	PodFate
	Scheduler string `json:"scheduler"`
	Steered   bool   `json:"steered"`
	// Order is how it would move, and OrderCause is why, if the request asks for the other.
	Order      v1alpha1.Order `json:"order"`
	OrderCause string         `json:"orderCause,omitempty"`
	// Downtime is true if the move takes its workload's only Ready pod.
	Downtime bool `json:"downtime,omitempty"`
	// Feasible counts the other nodes that pass the scheduler's filters now.
	Feasible   int                 `json:"feasibleNodes"`
	Objections []planner.Objection `json:"objections"`
	Advice     []string            `json:"advice"`
	Policy     Policy              `json:"policy"`
	Background

	node NodeState
}

// NewPodExplanation presents the planner's explanation.
func NewPodExplanation(in planner.Input, survey *planner.Survey, pod *cluster.Pod, why *planner.Explanation) (*PodExplanation, error) {
	nodes, err := members(in)
	if err != nil {
		return nil, err
	}
	e := &PodExplanation{
		PodFate: fateOf(in.Snapshot, pod), Scheduler: pod.Spec.SchedulerName, Steered: why.Steered, Feasible: why.Feasible, Objections: orEmpty(why.Objections),
		Order: why.Order, OrderCause: why.OrderCause,
		Advice: []string{}, Policy: policyOf(in, statesOf(survey, nodes)),
		node: stateOf(survey, slices.Index(in.Snapshot.Nodes, in.Snapshot.Node(pod.Spec.NodeName))),
	}
	if e.Leaving {
		return e, nil
	}
	e.To, e.Refusal = why.To, why.Refusal
	switch needless := e.Refusal != nil && e.Refusal.Reason == v1alpha1.ReasonNoBenefit; {
	case needless && !slices.Contains(nodes, slices.Index(in.Snapshot.Nodes, in.Snapshot.Node(e.Node))):
		e.Refusal = protection.Refuse(v1alpha1.ReasonNoBenefit, "its node is %s", outsideSelector)
	case needless && e.Policy.kind.Passive:
		e.Refusal = protection.Refuse(v1alpha1.ReasonNoBenefit, "%s; its replacement would then start first", onlyWhenAsked)
	case e.Refusal != nil && e.Policy.kind.Passive:
		e.Refusal, e.Order, e.OrderCause = e.Policy.inItsWords(e.Refusal), v1alpha1.OrderEvictFirst, ""
	}
	e.Downtime = why.To != "" && why.Order == v1alpha1.OrderEvictFirst && in.Snapshot.OnlyReady(pod)
	if why.Refusal != nil {
		e.Advice = podAdvice(in, pod, why.Refusal)
	}
	return e, nil
}

func podAdvice(in planner.Input, pod *cluster.Pod, refusal *protection.Refusal) []string {
	blocked := v1alpha1.BlockedPod{Namespace: pod.Namespace, Pod: pod.Name, Reason: refusal.Reason}
	remedy := cmp.Or(scratchRemedy(in, []v1alpha1.BlockedPod{blocked}), remedyFor(refusal.Reason, &in.Request.Spec))
	if remedy != "" {
		return []string{strings.ToUpper(remedy[:1]) + remedy[1:]}
	}
	return []string{}
}

// Write prints the explanation.
func (e *PodExplanation) Write(out *terminal.Printer) {
	e.writeHeadline(out, terminal.Bold.Sprintf("%s/%s ", e.Namespace, e.Pod), e.verdict())
	e.Policy.write(out)
	var loads []string
	for _, load := range e.node.Load {
		loads = append(loads, fmt.Sprint(load.Resource, " ", load))
	}
	if e.node.Unmet && e.Policy.kind.HasLine {
		loads = append(loads, e.Policy.kind.Unmet)
	}
	out.Linef("Node:    %s (%s)", e.Node, strings.Join(loads, ", "))
	steering := "not steered"
	if e.Steered {
		steering = "steered"
	}
	out.Linef("Pod:     requests cpu %s, memory %s; placed by %s (%s)", e.Requests.Cpu(), e.Requests.Memory(), e.Scheduler, steering)
	if e.OrderCause != "" {
		out.Linef("Order:   it is evicted first, because %s", e.OrderCause)
	} else if e.Order == v1alpha1.OrderStartFirst {
		out.Linef("Order:   its replacement starts first")
	}
	if e.Downtime {
		out.Linef("Note:    %s", downtimeNote)
	}
	writeObjections(out, e.Feasible, e.Objections, "other node")
	e.write(out)
	writeAdvice(out, e.Advice)
}

func writeObjections(out *terminal.Printer, feasible int, objections []planner.Objection, noun string) {
	others := feasible
	var rows [][]terminal.Text
	for _, o := range objections {
		others += o.Nodes
		rows = append(rows, terminal.Row(fmt.Sprint(o.Nodes), o.Cause))
	}
	if others > 0 {
		out.Line()
		out.Linef("As the cluster is now, the scheduler's filters let it onto %d of %s.", feasible, terminal.Count(others, noun))
	}
	if len(rows) > 0 {
		out.Table([]string{"NODES", "OBJECTION"}, rows)
	}
}

// NodeExplanation is what explain prints for a node.
type NodeExplanation struct {
	NodeChange
	Status []string `json:"status"`
	// Pods are those on the node, and then those that come to it.
	Pods   []PodFate `json:"pods"`
	Advice []string  `json:"advice"`
	Policy Policy    `json:"policy"`
	Background
}

const outsideSelector = "outside the node selector"

// ExplainNode presents the part of the plan that concerns one node.
func (p *Plan) ExplainNode(name string) (*NodeExplanation, error) {
	node := p.in.Snapshot.Node(name)
	if node == nil {
		return nil, fmt.Errorf("there is no node %q", name)
	}
	index, pods := slices.Index(p.in.Snapshot.Nodes, node), slices.Clone(node.Pods)
	for _, move := range p.made.Moves {
		if move.To == node.Name {
			pods = append(pods, move.Pod)
		}
	}
	e := &NodeExplanation{NodeChange: p.changes[index], Status: orEmpty(conditionsOf(node.Node)), Pods: fatesOf(p.in.Snapshot, p.made, pods), Policy: p.Policy}
	if !slices.Contains(p.members, index) {
		e.Outcome = outsideSelector
	}
	if p.made.Before.Nodes[index].Unread {
		e.Outcome = "has no fresh reading, so it neither gives nor takes"
	}
	e.Outcome = cmp.Or(e.Outcome, "meets the goal as it is")
	e.Advice = adviceFor(e.Pods, p.Policy.Spec)
	return e, nil
}

func adviceFor(pods []PodFate, spec *v1alpha1.RebalanceRequestSpec) []string {
	advice := []string{}
	for _, pod := range pods {
		if pod.Refusal == nil {
			continue
		}
		remedy := remedyFor(pod.Refusal.Reason, spec)
		line := fmt.Sprintf("%s: %s", pod.Refusal.Reason, remedy)
		if remedy != "" && !slices.Contains(advice, line) {
			advice = append(advice, line)
		}
	}
	return advice
}

func fatesOf(snapshot *cluster.Snapshot, made *planner.Report, pods []*cluster.Pod) []PodFate {
	fates := make([]PodFate, len(pods))
	byName := map[[2]string]*PodFate{}
	for i, pod := range pods {
		fates[i] = fateOf(snapshot, pod)
		byName[[2]string{pod.Namespace, pod.Name}] = &fates[i]
	}
	for _, blocked := range made.Blocked {
		if fate := byName[[2]string{blocked.Namespace, blocked.Pod}]; fate != nil {
			fate.Refusal = &protection.Refusal{Reason: blocked.Reason, Message: blocked.Message}
		}
	}
	for _, move := range made.Moves {
		if fate := byName[[2]string{move.Pod.Namespace, move.Pod.Name}]; fate != nil {
			fate.To = move.To
		}
	}
	return fates
}

// Write prints the explanation.
func (e *NodeExplanation) Write(out *terminal.Printer) {
	verdict := e.outcomeStyle().Of(strings.Join(append([]string{e.Outcome}, e.Status...), ", "))
	if e.Refusal != nil {
		verdict = append(verdict, terminal.Plain.Of(": "+e.Refusal.Message)...)
	}
	e.writeHeadline(out, terminal.Bold.Of(e.Name+": "), verdict)
	e.Policy.write(out)

	if e.HourlyPrice != nil {
		out.Linef("Price:   %s an hour, or %s a month", e.Cost()[0], e.Cost()[1])
	}

	var loads, pods [][]terminal.Text
	for r, load := range e.Before.Load {
		loads = append(loads, append(terminal.Row(string(load.Resource)), load.bar(), e.After.Load[r].bar()))
	}
	out.Line()
	out.Table([]string{"RESOURCE", "NOW", "AFTER THE PLAN"}, loads)
	for _, pod := range e.Pods {
		verdict := pod.verdict()
		if pod.Node != e.Name {
			verdict = terminal.Green.Of("comes from " + pod.Node)
		}
		pods = append(pods, append(terminal.Row(pod.Namespace+"/"+pod.Pod, pod.Requests.Cpu().String(), pod.Requests.Memory().String()), verdict))
	}
	if len(pods) > 0 {
		out.Line()
		out.Table([]string{"POD", "CPU", "MEMORY", "PLAN"}, pods)
	}
	writeAdvice(out, e.Advice)
}
