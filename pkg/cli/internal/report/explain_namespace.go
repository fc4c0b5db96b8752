package report

import (
	"fmt"
	"slices"

	"github.com/kube-rebalancer/rebalancer/pkg/cli/internal/terminal"
	"github.com/kube-rebalancer/rebalancer/pkg/cluster"
	"github.com/kube-rebalancer/rebalancer/pkg/planner"
	"github.com/kube-rebalancer/rebalancer/pkg/protection"
)

// TeamExplanation is what explain prints for somebody with rights in one namespace only. Without the nodes
// there is no plan, so it has what keeps the pods in place and what has moved them.
type TeamExplanation struct {
	// WorkloadName is what was asked about, and may be a pod.
	WorkloadName
	// Refusal is set if a mark keeps every one of Pods in place.
	Refusal *protection.Refusal `json:"refusal,omitempty"`
	Pods    []PodFate           `json:"pods"`
	Background

	seesMoves bool
}

// NewTeamExplanation explains a pod or a workload, from a snapshot of its namespace.
func NewTeamExplanation(in planner.Input, wanted WorkloadName) (*TeamExplanation, error) {
	pods := slices.DeleteFunc(in.Snapshot.PodsIn(wanted.Namespace), func(pod *cluster.Pod) bool {
		if wanted.Kind == "Pod" {
			return pod.Name != wanted.Name
		}
		return WorkloadOf(in.Snapshot, pod) != wanted
	})
	if len(pods) == 0 {
		return nil, fmt.Errorf("namespace %s has no running or Pending pod for %s%s", wanted.Namespace, wanted, Successor(in.Snapshot, wanted))
	}
	guard, err := in.Guard()
	if err != nil {
		return nil, err
	}
	e := &TeamExplanation{WorkloadName: wanted, seesMoves: in.Snapshot.Covers("PodMove")}
	for _, pod := range pods {
		fate := fateOf(in.Snapshot, pod)
		if !fate.Leaving {
			fate.Refusal = guard.CheckMarks(pod)
		}
		e.Pods = append(e.Pods, fate)
	}
	if !slices.ContainsFunc(e.Pods, func(fate PodFate) bool { return fate.Refusal == nil }) {
		e.Refusal = e.Pods[0].Refusal
	}

	e.Unseen = []string{"the nodes and other namespaces, so no plan was made and the other protections were not checked"}
	if !in.Snapshot.Covers("RebalanceRequest") {
		e.Unseen = append(e.Unseen, "the RebalanceRequests, so it is not known which are in force")
	}
	if !e.seesMoves {
		e.Unseen = append(e.Unseen, "the PodMoves, so it is not known what has moved")
	}
	e.Answers = coverage(in, pods)
	return e, e.AddWorkload(in, pods)
}

// coverage says of each request in force whether its scope has any of the pods.
func coverage(in planner.Input, pods []*cluster.Pod) (answers []Answer) {
	for _, request := range in.Snapshot.Requests {
		if !request.InForce() {
			continue
		}
		in.Request = request
		guard, err := in.Guard()
		if err != nil {
			answers = append(answers, Unplanned(request, err))
			continue
		}
		verdict := "it is not in the request's scope"
		if slices.ContainsFunc(pods, guard.InScope) {
			verdict = "it is in the request's scope"
		}
		answers = append(answers, Answer{Request: request.Name, Goal: request.Spec.Goal(), Verdict: verdict, weight: unplanned})
	}
	return answers
}

// Successor ends the error about a pod that is gone with what replaced it, or is "" if no move did.
func Successor(snapshot *cluster.Snapshot, pod WorkloadName) string {
	for _, move := range snapshot.Moves {
		same := pod.Kind == "Pod" && move.Spec.PodName == pod.Name && (pod.Namespace == "" || pod.Namespace == move.Namespace)
		if next := move.Status.Replacement; same && move.Status.EvictedAt != nil && next.Name != "" {
			return fmt.Sprintf("; it was moved, and %s on %s replaced it", next.Name, next.Node)
		}
	}
	return ""
}

// Write prints the explanation.
func (e *TeamExplanation) Write(out *terminal.Printer) {
	const free = "no mark that you can see keeps it in place now"
	verdict := terminal.Plain.Of(free)
	leaving := slices.IndexFunc(e.Pods, func(fate PodFate) bool { return fate.Leaving })
	switch {
	case e.Refusal != nil, leaving >= 0 && e.Kind == "Pod":
		verdict = e.Pods[0].verdict()
	case leaving >= 0:
		verdict = append(terminal.Plain.Of(e.Pods[leaving].Pod+" "), e.Pods[leaving].verdict()...)
	case slices.ContainsFunc(e.Pods, func(fate PodFate) bool { return fate.Refusal != nil }):
		verdict = terminal.Plain.Of("some of its pods have opted out")
	}
	e.writeHeadline(out, terminal.Bold.Sprintf("%s in %s: ", e.WorkloadName, e.Namespace), verdict)

	var rows [][]terminal.Text
	for _, pod := range e.Pods {
		state := "-"
		if pod.Refusal != nil || pod.Leaving {
			state, _, _ = pod.words()
		}
		rows = append(rows, terminal.Row(pod.Pod, pod.Node, state))
	}
	out.Table([]string{"POD", "NODE", "NOW"}, rows)
	if e.seesMoves && len(e.RecentMoves) == 0 {
		out.Line()
		out.Linef("No move of the workload is on record. The evictor keeps each for an hour by default.")
	}
	e.write(out)
}
